"""What volwarden is measured against: OPA, the floor and Kubernetes' own CEL policies."""

import contextlib
import socket
from collections.abc import Iterator
from pathlib import Path

import yaml

from benches.load import ON_SERVER_CORE, Target
from benches.work import only_namespace
from lab.cluster import Cluster
from lab.process import Argument, Daemon, free_port
from lab.tools import tool

POLICIES = Path(__file__).resolve().with_name("policies")


@contextlib.contextmanager
def _listening(command: list[Argument], log: Path, port: int) -> Iterator[Target]:
    def accepts() -> bool:
        with socket.create_connection(("127.0.0.1", port)):
            return True

    with Daemon(command, log, env={}) as daemon:
        daemon.wait_until(accepts)
        yield Target(daemon, f"https://127.0.0.1:{port}/")


def opa(folder: Path) -> contextlib.AbstractContextManager[Target]:
    """`folder` holds tls.crt and tls.key. OPA's default of two log lines a request is off, which favours it."""
    port = free_port()
    options = f"--addr=127.0.0.1:{port}", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key"
    quiet = "--log-level=error", "--skip-version-check"
    command: list[Argument] = [*ON_SERVER_CORE, tool("opa"), "run", "--server", *options, *quiet]
    return _listening([*command, POLICIES / "opa.rego"], folder / "opa.log", port)


def floor(program: list[Argument], folder: Path) -> contextlib.AbstractContextManager[Target]:
    port = free_port()
    return _listening([*program, f"127.0.0.1:{port}", "tls.crt", "tls.key"], folder / "floor.log", port)


def install_cel(cluster: Cluster, namespace: str) -> None:
    for item in yaml.safe_load_all((POLICIES / "cel.yaml").read_text()):
        if "matchConstraints" in item["spec"]:
            item["spec"]["matchConstraints"]["namespaceSelector"] = only_namespace(namespace)
        cluster.kubectl("create", "--filename=-", stdin=yaml.safe_dump(item))
