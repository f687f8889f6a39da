"""A certificate in files, as cert-manager or the user provides it, seen through real handshakes."""

import tempfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from lab import ROOT, certs
from lab.process import eventually, run
from lab.webhook import serve


def publish(folder, chain, key):
    """Update a Secret volume as the kubelet does: a new folder, and one symlink swapped."""
    data = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, content in ("tls.crt", chain), ("tls.key", key):
        (data / name).write_bytes(content)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    (folder / "..next").symlink_to(data.name)
    (folder / "..next").replace(folder / "..data")


def serve_from(cluster, folder):
    return serve(cluster, certificate=False, arguments=[f"--tls-cert={folder}/tls.crt", f"--tls-key={folder}/tls.key"])


def test_follows_the_files_and_keeps_the_old_certificate_while_they_are_unusable(cluster, tmp_path):
    root = certs.issue()
    intermediate = certs.issue(issuer=root)
    first = certs.issue("127.0.0.1", issuer=root)
    second = certs.issue("127.0.0.1", issuer=intermediate, key=rsa.generate_private_key(65537, 2048))
    publish(tmp_path, first.pem, first.key_pem)

    with serve_from(cluster, tmp_path) as server:
        address = "127.0.0.1", server.port
        assert certs.presented(address, root.pem) == first.certificate

        publish(tmp_path, second.pem, first.key_pem)
        eventually(lambda: "keeping the old certificate" in server.daemon.output(), "the mismatch to be noticed")
        assert certs.presented(address, root.pem) == first.certificate
        assert server.ready()

        publish(tmp_path, (second.pem + intermediate.pem).replace(b"\n", b"\r\n"), second.key_pem)
        eventually(lambda: certs.presented(address, root.pem) == second.certificate, "the RSA chain to be served")
        expiry = int(second.certificate.not_valid_after_utc.timestamp())
        assert f'timestamp_seconds{{certificate="serving"}} {expiry}' in server.get("/metrics")[1]


ONE, OTHER = certs.issue("127.0.0.1"), certs.issue("127.0.0.1")


@pytest.mark.parametrize(
    ("chain", "key", "cause"),
    [
        pytest.param(b"", ONE.key_pem, "there is no PEM certificate", id="empty"),
        pytest.param(ONE.pem, ONE.pem, "there is no unencrypted PEM private key", id="no-key"),
        pytest.param(ONE.pem, OTHER.key_pem, "does not belong to the first certificate", id="other-key"),
    ],
)
def test_refuses_to_start_with_unusable_files(cluster, tmp_path, chain, key, cause):
    publish(tmp_path, chain, key)
    with (
        pytest.raises(RuntimeError, match=f"(?s)cannot use {tmp_path}/tls.crt.*{cause}"),
        serve_from(cluster, tmp_path),
    ):
        pass


def test_serves_what_the_script_in_certs_makes_and_renews(cluster, tmp_path):
    run(ROOT / "certs/generate.sh", tmp_path, "localhost", "127.0.0.1")
    authority = (tmp_path / "ca.crt").read_bytes()
    with serve_from(cluster, tmp_path) as server:
        address = "127.0.0.1", server.port
        first = certs.presented(address, authority, "localhost")
        run(ROOT / "certs/generate.sh", tmp_path, "127.0.0.1")
        eventually(lambda: certs.presented(address, authority) != first, "the renewed certificate")
