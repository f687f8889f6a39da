"""A release of the chart on a real node, and a stream of Pods to send through it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from cryptography import x509

from lab import Json, certs, chart
from lab.cluster import Cluster
from lab.process import Result, eventually, throughout

HOST = "volwarden.volwarden.svc"
# It is never scheduled: only its admission counts.
SPEC: Json = {
    "schedulingGates": [{"name": "lab.test/never"}],
    "securityContext": {"runAsUser": 101},
    "containers": [
        {
            "name": "app",
            "image": "app",
            "securityContext": {"allowPrivilegeEscalation": False},
            "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
        }
    ],
    "volumes": [{"name": "tls", "secret": {"secretName": "tls"}}],
}
POD: Json = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "probe-"}, "spec": SPEC}


class Release:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.api = cluster, cluster.api
        self.strict, self.safe = cluster.namespace("strict"), cluster.namespace("safe")

    def helm(
        self, verb: str, values: Json | None = None, *options: str, check: bool = True, source: Path = chart.CHART
    ) -> Result:
        arguments = verb, "volwarden", str(source), "-n", "volwarden", "--wait", "--values=-", *options
        return self.cluster.helm(*arguments, stdin=json.dumps(values or {}), check=check)

    def kubectl(self, *arguments: str) -> Result:
        return self.cluster.kubectl("-n", "volwarden", *arguments)

    def roll_back(self) -> None:
        self.cluster.helm("rollback", "volwarden", "-n", "volwarden", "--wait")

    def uninstall(self) -> None:
        self.cluster.helm("uninstall", "volwarden", "-n", "volwarden", "--wait", "--ignore-not-found")

    def mode(self, namespace: str, pod: Json = POD) -> int:
        """Create a Pod, and return the mode that its secret volume ended up with."""
        created = self.api.create(pod, namespace).check()
        self.api.delete("Pod", created["metadata"]["name"], namespace).check()
        return int(created["spec"]["volumes"][0]["secret"]["defaultMode"])

    def leaf(self) -> x509.Certificate:
        """The API server reuses its connections, so only a handshake of our own shows what a new one would meet."""
        address = self.api.get("Service", "volwarden", "volwarden").check()["spec"]["clusterIP"], 443
        return certs.presented(address, chart.bundles(self.cluster)[0], HOST)

    def pods(self) -> list[Json]:
        return self.api.list("Pod", "volwarden", labelSelector="app.kubernetes.io/component=webhook")

    def wait_until_settled(self) -> None:
        self.kubectl("rollout", "status", "deployment/volwarden", "--timeout=120s")
        eventually(lambda: len(self.pods()) == 2, "the old replicas to end")

    @contextlib.contextmanager
    def steady_creation(self) -> Iterator[None]:
        """Fails if any Pod at `strict` is refused or goes unpatched, or any handshake fails."""
        modes = []

        def create() -> None:
            modes.append(self.mode(self.strict))
            assert modes[-1] & 0o007 == 0

        with throughout(create), throughout(create), throughout(self.leaf, pause=0.1):
            yield
        print(f"{len(modes)} Pods were created and patched")
