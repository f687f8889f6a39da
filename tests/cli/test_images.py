"""`volwarden images`, against a real registry."""

import base64
import contextlib
import gzip
import http.server
import json
import os
import select
import socket
import ssl
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from lab import certs, image
from lab.image import Image, Layer
from lab.process import run
from lab.tools import tool

START = '#!/bin/sh\nif [ "$(id -u)" = 0 ]; then exec gosu db "$0" "$@"; fi\nexec "$@"\n'
TOKEN = "open('/var/run/secrets/kubernetes.io/serviceaccount/token')"
PASSWORD = "correct horse"


@pytest.fixture
def images(binary, registry, tmp_path):
    """Runs the command as a user with an empty home, on a machine without CAs."""

    def command(*arguments, wrapper=(), **variables):
        env = {"HOME": str(tmp_path), "SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": os.devnull, **variables}
        authority = [] if "--registry-ca" in arguments else ["--registry-ca", registry.ca]
        return run(*wrapper, binary, "images", *authority, *arguments, env=env, check=False)

    return command


@pytest.fixture(scope="module")
def database(registry):
    programs = {path: Path("/bin/true") for path in ("/bin/sh", "/usr/bin/gosu", "/usr/bin/id", "/usr/bin/db")}
    files = {**programs, "/start": START, "/app/lib.jar": {"zip": {"Login.class": TOKEN}}}
    layers = [image.accounts({"db": [999, 70]}), image.files(files)]
    return registry.push("images/db:1", Image(layers, entrypoint=["/start"], cmd=["db"]))


def described(result):
    assert result.returncode == 0, result.stderr
    [only] = json.loads(result.stdout)["images"]
    return only


@contextlib.contextmanager
def serving(handler, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_says_what_it_learns_and_why(images, database):
    result = images(database)
    assert result.returncode == 0, result.stderr
    for line in "Starts as  user 0, group 0", "ends in group 70 as user 999, by gosu", "in /app/lib.jar":
        assert line in result.stdout
    found = described(images(database, "--output=json"))
    assert (found["becomes"]["group"], found["token"], found["tokenFiles"]) == (70, "named", ["/app/lib.jar"])


def test_an_image_that_cannot_be_read_fails_the_command_and_the_others_are_shown(images, registry, database):
    absent = f"{registry.address}/images/absent:1"
    result = images(absent, "Not A Name", database, "--output=json")
    assert result.returncode == 2
    assert f"error: cannot read {absent}: its registry does not have it" in result.stderr
    errors = [entry["error"] for entry in json.loads(result.stdout)["images"]]
    assert errors == ["its registry does not have it", "it is not a valid image reference", None]


def test_what_an_image_wrote_cannot_drive_the_terminal(images, registry):
    hostile = Image([image.files({"/\x1b[2J": TOKEN})], user="\x1b[2J", cmd=["\x1b[2J"])
    result = images(registry.push("images/escapes:1", hostile))
    assert "[2J" in result.stdout and "\x1b" not in result.stdout


def test_a_second_run_downloads_nothing(images, registry, database, tmp_path):
    cache = tmp_path / "elsewhere"
    first = described(images(database, "-ojson", XDG_CACHE_HOME=str(cache)))
    downloads = registry.daemon.output().count("GET /v2/images/db/")
    assert described(images(database, "-ojson", f"--image-cache={cache / 'volwarden'}")) == first
    assert registry.daemon.output().count("GET /v2/images/db/") == downloads > 0


def test_reads_the_docker_manifests_and_the_index_that_crane_writes(images, registry, tmp_path):
    def crane(*arguments):
        run(tool("crane"), *arguments, env={"HOME": str(tmp_path), "SSL_CERT_FILE": str(registry.ca)})

    name = f"{registry.address}/images/multi"
    (tmp_path / "layer.tgz").write_bytes(image.accounts({"app": [1200, 1300]}).blob)
    crane("append", "--new_layer", tmp_path / "layer.tgz", "--new_tag", f"{name}:base")
    for platform in "amd64", "arm64":
        crane("mutate", f"{name}:base", "--user=app", f"--set-platform=linux/{platform}", f"--tag={name}:{platform}")
    crane("index", "append", "--docker-empty-base", "-m", f"{name}:arm64", "-m", f"{name}:amd64", "-t", f"{name}:1")
    found = described(images(f"{name}:1", "-ojson"))
    assert (found["architecture"], found["start"]["group"]) == (image.ARCHITECTURE, 1300)


def test_logs_in_with_dockers_credential_helper(images, registry, database, tmp_path):
    class Gate(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            welcome = self.headers["Authorization"] == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
            self.send_response(307 if welcome else 401)
            self.send_header("WWW-Authenticate", "Basic")
            self.send_header("Location", f"https://{registry.address}{self.path}")
            self.end_headers()

        do_HEAD = do_GET

    authority, tls = certs.issue(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certs.issue("127.0.0.1", issuer=authority).write(tmp_path))
    (tmp_path / "both.pem").write_bytes(authority.pem + registry.ca.read_bytes())
    (tmp_path / ".docker").mkdir()
    helper = tmp_path / "docker-credential-vault"
    helper.touch(0o755)
    with serving(Gate, tls) as gate:
        (tmp_path / ".docker/config.json").write_text(json.dumps({"credHelpers": {gate: "vault"}}))
        arguments = database.replace(registry.address, gate), "-ojson", "--registry-ca", tmp_path / "both.pem"
        answer = json.dumps({"Username": "me", "Secret": PASSWORD})

        helper.write_text(f"#!/bin/sh\nread host\necho '{answer}'\nexit 1\n")
        refused = images(*arguments, PATH=str(tmp_path))
        assert "wants a login (docker-credential-vault gave no login)" in refused.stderr
        assert PASSWORD not in refused.stdout + refused.stderr

        helper.write_text(f"#!/bin/sh\nread host\n[ \"$host\" = {gate} ] && echo '{answer}'\n")
        assert described(images(*arguments, PATH=str(tmp_path)))["becomes"]["group"] == 70


def test_goes_through_the_proxy_unless_told_not_to(images, registry, database):
    tunnels = []

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            tunnels.append(self.path)
            host, port = registry.address.split(":")
            with socket.create_connection((host, int(port))) as far, contextlib.suppress(OSError):
                self.send_response(200)
                self.end_headers()
                other = {far: self.connection, self.connection: far}
                while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    with serving(Proxy) as proxy:
        address = f"http://{proxy.replace('127.0.0.1', 'localhost')}"
        described(images(database, "-ojson", HTTPS_PROXY=address, NO_PROXY="127.0.0.1"))
        assert not tunnels
        described(images(database, "-ojson", HTTPS_PROXY=address))
        assert set(tunnels) == {registry.address}


def test_a_ca_file_without_a_certificate_is_an_error(images, database):
    result = images(database, "--registry-ca", __file__)
    assert (result.returncode, result.stdout) == (2, "")
    assert "it holds no certificate" in result.stderr


def test_hostile_layers_together_stay_within_the_charts_memory(images, registry):
    def announced(kind, size, name="file"):
        header = tarfile.TarInfo(name)
        header.type, header.size = kind, size
        return header.tobuf(tarfile.GNU_FORMAT)

    gibibyte = gzip.compress(b"a" * (16 << 20)) * 64
    bombs = [gzip.compress(announced(kind, 1 << 30)) + gibibyte for kind in (tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE)]
    bombs.append(gzip.compress(announced(tarfile.REGTYPE, 1 << 40)) + gibibyte)
    # Each of these has more names than a summary may hold.
    names = b"".join(announced(tarfile.REGTYPE, 0, f"{index}{'n' * 4000}") for index in range(12_000))
    bombs += [gzip.compress(names, 1) + gzip.compress(b"\0" * copy) for copy in range(4)]
    references = [registry.push(f"images/bomb:{index}", Image([Layer(bomb, "")])) for index, bomb in enumerate(bombs)]
    # A child starts with its parent's peak, so a small interpreter stands between.
    weigh = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    result = images(*references, wrapper=[sys.executable, "-S", "-c", weigh])
    assert result.stderr.count("error: cannot read") == len(bombs), result.stderr
    assert int(result.stdout) < 160 << 10
