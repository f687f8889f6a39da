"""Running `volwarden serve` beside a lab cluster, and registering webhooks with it."""

import base64
import contextlib
import http.client
import json
import os
import secrets
import ssl
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import ROOT, Json, certs, chart
from lab.cluster import Cluster, manifest
from lab.process import Argument, Daemon, eventually, free_port

BINARY = Path(os.environ.get("VOLWARDEN_BINARY") or ROOT / "target/debug/volwarden").resolve()


@dataclass(frozen=True)
class Server:
    """A running `volwarden serve`. Its folder holds tls.crt and tls.key, which `authority` signed."""

    daemon: Daemon
    folder: Path
    port: int
    metrics_port: int
    authority: certs.Identity
    policy: Json

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.authority.pem.decode())

    def post(self, path: str, body: Json | bytes) -> tuple[int, str]:
        """Send a review straight to the server."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls(), timeout=30)
        return _exchange(connection, "POST", path, data)

    def get(self, path: str) -> tuple[int, str]:
        """Ask for /healthz, /readyz or /metrics."""
        return _exchange(http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=30), "GET", path, None)

    def ready(self) -> bool:
        return self.get("/readyz")[0] == 200


def _exchange(connection: http.client.HTTPConnection, method: str, path: str, body: bytes | None) -> tuple[int, str]:
    with contextlib.closing(connection):
        connection.request(method, path, body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


@contextlib.contextmanager
def serve(
    cluster: Cluster,
    policy: Json | None = None,
    *,
    arguments: Sequence[str] = (),
    program: Sequence[Argument] = (BINARY,),
    kubeconfig: Path | None = None,
    certificate: bool = True,
    wait: bool = True,
) -> Iterator[Server]:
    """Run the server on free loopback ports and, with `wait`, wait for /readyz. It is not registered."""
    folder, authority = Path(tempfile.mkdtemp(prefix="serve-", dir=cluster.folder)), certs.issue()
    port, metrics_port = free_port(), free_port()
    command = [*program, "serve", f"--listen=127.0.0.1:{port}", f"--metrics-listen=127.0.0.1:{metrics_port}"]
    if certificate:
        chain, key = certs.issue("127.0.0.1", issuer=authority).write(folder)
        command += [f"--tls-cert={chain}", f"--tls-key={key}"]
    if policy:
        (folder / "policy.json").write_text(json.dumps(policy))
        command.append(f"--policy={folder / 'policy.json'}")
    env = {**cluster.env(kubeconfig), "XDG_CACHE_HOME": str(folder / "cache"), "DOCKER_CONFIG": str(folder / "docker")}
    with Daemon([*command, *arguments], folder / "volwarden.log", env) as daemon:
        server = Server(daemon, folder, port, metrics_port, authority, policy or {})
        if wait:
            daemon.wait_until(server.ready)
        yield server


def configurations(url: str, authority: certs.Identity, values: Json | None = None) -> list[Json]:
    """The chart's own webhook configurations for these values, calling `url` instead of the chart's Service."""
    found = [item for item in chart.render(values) if item["kind"] in chart.CONFIGURATION_KINDS]
    for hook in (hook for item in found for hook in item.get("webhooks") or []):
        path = hook["clientConfig"]["service"]["path"]
        hook["clientConfig"] = {"url": url + path, "caBundle": base64.b64encode(authority.pem).decode()}
    return found


@contextlib.contextmanager
def register(cluster: Cluster, *items: Json) -> Iterator[None]:
    """Keep webhook configurations in force for the length of a `with` block, and not a moment less or longer."""
    with contextlib.ExitStack() as stack:
        for item in items:
            stack.enter_context(_in_force(cluster, item))
        yield


@contextlib.contextmanager
def _in_force(cluster: Cluster, configuration: Json) -> Iterator[None]:
    # The API server learns of a configuration through a watch, a little later. To see when, add an entry that refuses
    # one marked ConfigMap. Its match condition fails to evaluate, so nothing is ever called.
    mark = {"lab.test/probe": secrets.token_hex(4)}
    probe = {
        "name": "probe.lab.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "default", "name": "never-called"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        "objectSelector": {"matchLabels": mark},
        "matchConditions": [{"name": "fails", "expression": "object.data.absent == ''"}],
    }

    def refused() -> bool:
        return not cluster.api.create(manifest("v1", "ConfigMap", "probe", labels=mark), dry_run=True).ok

    kind, name = configuration["kind"], configuration["metadata"]["name"]
    cluster.api.create({**configuration, "webhooks": [*(configuration.get("webhooks") or []), probe]}).check()
    try:
        eventually(refused, f"{kind} {name} to come into force")
        yield
    finally:
        with contextlib.suppress(OSError):  # Ctrl-C ends the API server too.
            cluster.api.delete(kind, name)
            eventually(lambda: cluster.api_server.process.poll() is not None or not refused(), f"{name} to go")


@contextlib.contextmanager
def volwarden(
    cluster: Cluster, policy: Json | None = None, *, values: Json | None = None, arguments: Sequence[str] = ()
) -> Iterator[Server]:
    """Run the server with this policy, registered as the chart would register it given that policy and `values`."""
    with serve(cluster, policy, arguments=arguments) as server:
        with register(
            cluster, *configurations(server.url, server.authority, {**(values or {}), "policy": server.policy})
        ):
            yield server
