"""Real image registries, over TLS."""

import contextlib
import http.client
import json
import ssl
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lab import Json, certs
from lab.image import Image, digest
from lab.process import Daemon, free_port
from lab.tools import tool

_OCI = "application/vnd.oci.image"


@dataclass(frozen=True)
class Registry:
    """`address` is its host and port, `ca` the file for --registry-ca, and `daemon` logs every request."""

    address: str
    ca: Path
    daemon: Daemon
    _homes: dict[str, str] = field(default_factory=dict, repr=False)

    def push(self, name: str, image: Image) -> str:
        """Push as `repository:tag`, which may move the tag. Returns the reference that a Pod would have."""
        repository, tag = name.split(":")
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_OCI}.manifest.v1+json",
            "config": self._upload(repository, image.config(), "config.v1+json"),
            "layers": [self._upload(repository, layer.blob, "layer.v1.tar+gzip") for layer in image.layers],
        }
        self._send(
            "PUT", f"/v2/{repository}/manifests/{tag}", json.dumps(manifest).encode(), f"{_OCI}.manifest.v1+json"
        )
        return f"{self.address}/{name}"

    def wait_until_ready(self) -> None:
        self.daemon.wait_until(lambda: self._send("GET", "/v2/"))

    def _upload(self, repository: str, blob: bytes, kind: str) -> Json:
        name = digest(blob)
        mount = f"?mount={name}&from={self._homes[name]}" if name in self._homes else ""
        answer = self._send("POST", f"/v2/{repository}/blobs/uploads/{mount}")
        if answer.status == http.HTTPStatus.ACCEPTED:
            location = answer.headers["Location"]
            self._send("PUT", f"{location}{'&' if '?' in location else '?'}digest={name}", blob)
        self._homes[name] = repository
        return {"mediaType": f"{_OCI}.{kind}", "digest": name, "size": len(blob)}

    def _send(
        self, method: str, path: str, body: bytes = b"", media_type: str = "application/octet-stream"
    ) -> http.client.HTTPResponse:
        tls = ssl.create_default_context(cafile=self.ca)
        with contextlib.closing(http.client.HTTPSConnection(self.address, context=tls, timeout=120)) as connection:
            connection.request(method, path, body, {"Content-Type": media_type})
            answer = connection.getresponse()
            text = answer.read()
        assert answer.status < 400, f"{method} {path}: HTTP {answer.status}: {text!r}"
        return answer


@contextlib.contextmanager
def _folder_with_certificates(host: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="volwarden-registry-") as name:
        folder, authority = Path(name), certs.issue()
        (folder / "ca.crt").write_bytes(authority.pem)
        certs.issue(host, issuer=authority).write(folder)
        yield folder


@contextlib.contextmanager
def on_loopback() -> Iterator[Registry]:
    """crane's registry on a free port, which needs no root. It speaks only HTTP, so socat stands before it."""
    crane, socat = tool("crane"), tool("socat")
    plain, port = f"127.0.0.1:{free_port()}", free_port()
    listen = (
        f"OPENSSL-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,nodelay,backlog=128,verify=0,cert=tls.crt,key=tls.key"
    )
    with (
        _folder_with_certificates("127.0.0.1") as folder,
        Daemon([crane, "registry", "serve", f"--address={plain}"], folder / "crane.log") as daemon,
        Daemon([socat, "-b", "262144", listen, f"TCP:{plain},nodelay"], folder / "socat.log"),
    ):
        registry = Registry(f"127.0.0.1:{port}", folder / "ca.crt", daemon)
        registry.wait_until_ready()
        yield registry


@contextlib.contextmanager
def distribution(address: str, storage: Path | None = None) -> Iterator[Registry]:
    """Debian's docker-registry, the program behind most real registries."""
    with _folder_with_certificates(address.partition(":")[0]) as folder:
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(storage or folder / "storage")}},
            "http": {"addr": address, "tls": {"certificate": "tls.crt", "key": "tls.key"}},
        }
        (folder / "settings.json").write_text(json.dumps(settings))
        with Daemon(["docker-registry", "serve", "settings.json"], folder / "registry.log") as daemon:
            registry = Registry(address, folder / "ca.crt", daemon)
            registry.wait_until_ready()
            yield registry
