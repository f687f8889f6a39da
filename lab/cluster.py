"""A throwaway control plane: etcd and kube-apiserver on free loopback ports, with no root and no controllers."""

import base64
import contextlib
import json
import os
import secrets
import ssl
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import Json, certs
from lab.api import Api
from lab.process import Argument, Daemon, Result, free_port, interrupt_on_termination, run
from lab.tools import KUBERNETES, tool

SERVICE_NETWORK = "10.96.0.0/24"


@dataclass(frozen=True)
class Cluster:
    folder: Path
    api: Api
    api_server: Daemon

    @property
    def kubeconfig(self) -> Path:
        """The administrator's."""
        return self.folder / "kubeconfig"

    def env(self, kubeconfig: Path | None = None) -> dict[str, str]:
        """The environment for a program that must reach this cluster, and never the user's own."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("KUBE", "HELM_"))}
        env = {k: v for k, v in env.items() if not k.lower().endswith("_proxy")}
        homes = {f"HELM_{kind}_HOME": str(self.folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
        own = {"KUBECACHEDIR": str(self.folder / "cache"), "KUBERC": "off"}
        return {**env, **homes, **own, "KUBECONFIG": str(kubeconfig or self.kubeconfig)}

    def kubectl(self, *arguments: Argument, stdin: str = "", check: bool = True) -> Result:
        return run(tool("kubectl"), *arguments, stdin=stdin, check=check, env=self.env())

    def helm(self, *arguments: Argument, stdin: str = "", check: bool = True) -> Result:
        return run(tool("helm"), *arguments, stdin=stdin, check=check, env=self.env())

    def namespace(self, level: str | None = None, name: str | None = None) -> str:
        """Create a namespace, labelled with `level` if given, and its default ServiceAccount. Returns its name."""
        name = name or f"lab-{secrets.token_hex(4)}"
        labels = {"volwarden/level": level} if level else {}
        self.api.create(manifest("v1", "Namespace", name, labels=labels)).check()
        created = self.api.create(manifest("v1", "ServiceAccount", "default"), name)
        assert created.ok or created.status == 409, created.text  # With a node, the controller may be quicker.
        return name

    def kubeconfig_for(self, namespace: str, account: str) -> Path:
        """A kubeconfig with the rights of an existing ServiceAccount, and its namespace as the default."""
        path = self.api.path("ServiceAccount", f"{account}/token", namespace)
        token = self.api.request("POST", path, {"spec": {"expirationSeconds": 86400}}).check()["status"]["token"]
        kubeconfig = self.folder / f"kubeconfig-{namespace}-{account}"
        _write_kubeconfig(kubeconfig, self.api.port, token, namespace)
        return kubeconfig

    def stop_api_server(self) -> None:
        self.api_server.stop()

    def start_api_server(self) -> None:
        """Start it again, on the same port and with the same data."""
        self.api_server.start()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        self.api_server.wait_until(lambda: self.api.request("GET", "/readyz").ok)
        self.api_server.wait_until(lambda: self.api.get("Namespace", "default").ok)


def manifest(api_version: str, kind: str, name: str, labels: dict[str, str] | None = None, **fields: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **fields}


def _write_kubeconfig(path: Path, port: int, token: str, namespace: str) -> None:
    authority = base64.b64encode(path.with_name("ca.crt").read_bytes()).decode()
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": server}],
        "users": [{"name": "lab", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab", "namespace": namespace}}],
        "current-context": "lab",
    }
    path.touch(0o600)
    path.write_text(json.dumps(config))


def flags(values: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items()]


def _etcd_command(url: str) -> list[Argument]:
    peer = f"http://127.0.0.1:{free_port()}"
    options: dict[str, object] = {
        "data-dir": "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": url,
        "advertise-client-urls": url,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    return [tool("etcd"), *flags(options)]


def _api_server_command(port: int, etcd: str, node_address: str | None, authorization: str) -> list[Argument]:
    options: dict[str, object] = {
        "etcd-servers": etcd,
        "secure-port": port,
        "bind-address": "0.0.0.0" if node_address else "127.0.0.1",
        "advertise-address": node_address or "127.0.0.1",
        "endpoint-reconciler-type": "lease" if node_address else "none",  # Endpoints cannot be on loopback.
        "service-cluster-ip-range": SERVICE_NETWORK,
        "tls-cert-file": "tls.crt",
        "tls-private-key-file": "tls.key",
        "token-auth-file": "tokens.csv",
        "authorization-mode": authorization,
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": "tls.crt",
        "service-account-signing-key-file": "tls.key",
        "allow-privileged": "true",
        "kubelet-preferred-address-types": "InternalIP",
    }
    if KUBERNETES.startswith("1.34."):
        # Beta in 1.34, and switched on so that it can be measured as a peer.
        options["feature-gates"] = "MutatingAdmissionPolicy=true"
        options["runtime-config"] = "admissionregistration.k8s.io/v1beta1=true"
    return [tool("kube-apiserver"), *flags(options)]


@contextlib.contextmanager
def control_plane(
    *, api_server_flags: Sequence[str] = (), node_address: str | None = None, authorization: str = "Node,RBAC"
) -> Iterator[Cluster]:
    """Run a cluster for the length of a `with` block. Ctrl-C and SIGTERM also end it and remove its folder."""
    interrupt_on_termination()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="volwarden-lab-")))
        authority, token = certs.issue(), secrets.token_hex(16)
        (folder / "ca.crt").write_bytes(authority.pem)
        certs.issue("127.0.0.1", "10.96.0.1", "kubernetes.default.svc", issuer=authority).write(folder)
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        for program in "etcd", "kube-apiserver":
            tool(program)  # Fetch first: a free port does not stay reserved for long.

        etcd, port = f"http://127.0.0.1:{free_port()}", free_port()
        _write_kubeconfig(folder / "kubeconfig", port, token, "default")
        stack.enter_context(Daemon(_etcd_command(etcd), folder / "etcd.log", env={}))
        command = [*_api_server_command(port, etcd, node_address, authorization), *api_server_flags]
        api_server = stack.enter_context(Daemon(command, folder / "kube-apiserver.log", env={}))

        api = Api(port, ssl.create_default_context(cafile=folder / "ca.crt"), (("Authorization", f"Bearer {token}"),))
        cluster = Cluster(folder, api, api_server)
        cluster.wait_until_ready()
        api.create(manifest("v1", "ServiceAccount", "default"), "default").check()
        yield cluster
