"""volwarden on a cluster with as many namespaces, accounts and bindings as the largest have."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benches import load
from lab import reviews, usage, webhook
from lab.cluster import Cluster, control_plane, manifest
from lab.process import eventually

NAMESPACES, ACCOUNTS_EACH = 5000, 4


@dataclass(frozen=True)
class Result:
    ready_seconds: float
    small: load.Sample
    large: load.Sample
    peak_mb: float
    """From the start, through the load and a relist."""


def populate(cluster: Cluster) -> None:
    def fill(index: int) -> None:
        namespace = f"team-{index}"
        cluster.api.create(manifest("v1", "Namespace", namespace)).check()
        for account in (f"service-{number}" for number in range(ACCOUNTS_EACH)):
            cluster.api.create(manifest("v1", "ServiceAccount", account), namespace).check()
            subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
            role = {"kind": "ClusterRole", "name": "view"}
            binding = manifest("rbac.authorization.k8s.io/v1", "RoleBinding", account, subjects=subjects, roleRef=role)
            cluster.api.create(binding, namespace).check()

    fill(0)  # Alone, so that the client learns the API's paths once.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fill, range(1, NAMESPACES)))


def holds_everything(server: webhook.Server) -> bool:
    bindings = sum(usage.metric(server, "cache_objects", resource="rolebindings"))
    return usage.in_sync(server) and bindings >= NAMESPACES * ACCOUNTS_EACH


def measure(small_cluster: Cluster, binary: Path, rounds: int, seconds: int) -> Result:
    program = *load.ON_SERVER_CORE, binary
    with control_plane() as cluster:
        populate(cluster)
        start = time.monotonic()
        with webhook.serve(cluster, reviews.FORCED, program=program) as large:
            ready = time.monotonic() - start
            assert holds_everything(large)
            with webhook.serve(small_cluster, reviews.FORCED, program=program) as small:
                targets = [load.Target(server.daemon, f"{server.url}/mutate/safe") for server in (small, large)]
                turns = [[load.measure(t, reviews.EXAMPLE, seconds) for t in targets] for _ in range(rounds)]

            cluster.stop_api_server()
            eventually(lambda: not holds_everything(large), "the caches to go stale")
            cluster.start_api_server()
            eventually(lambda: holds_everything(large), "a relist")
            on_small, on_large = (load.median(samples) for samples in zip(*turns, strict=True))
            return Result(ready, on_small, on_large, usage.memory_mb(large.daemon))
