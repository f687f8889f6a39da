"""The time that admission adds to a Pod's creation, through a real API server."""

import contextlib
import http.client
import json
import random
import select
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benches import peers, work
from lab import Json, reviews, webhook
from lab.api import Api
from lab.cluster import Cluster
from lab.process import Argument, eventually

# Each has the namespace of its name, volwarden that of its level. They take turns, so that all meet the same noise.
CONTENDERS = "safe", "floor", "cel"
# The floor with volwarden's own answer: the API server takes time over each change and each warning.
ECHO = "echo"


@dataclass(frozen=True)
class Group:
    """Pods, and the client that creates them. Only a single Pod has one answer that a floor can repeat."""

    pods: Sequence[Json]
    client: Api


def added_microseconds(
    cluster: Cluster, floor_program: Path, groups: dict[str, Group], creations: int
) -> dict[str, dict[str, float]]:
    """For each group of Pods, each contender's median addition, and under "none" the time without any."""
    for name in "none", *CONTENDERS, ECHO:
        cluster.namespace("safe" if name == "safe" else "ignore", name)
    peers.install_cel(cluster, "cel")
    with webhook.volwarden(cluster, reviews.FORCED) as server, _floor(cluster, server, "floor", [floor_program]):
        for name in CONTENDERS:
            _await_patches(cluster, name)

        def measure(group: Group) -> dict[str, float]:
            if len(group.pods) > 1:
                return _measure(cluster, CONTENDERS, group, creations)
            [review] = work.record(cluster, group.pods, group.client)
            answer = reviews.ask(server, "/mutate/safe", review)
            del answer["uid"]
            with _floor(cluster, server, ECHO, ["env", f"FLOOR_ANSWER={json.dumps(answer)}", floor_program]):
                return _measure(cluster, [*CONTENDERS, ECHO], group, creations)

        return {name: measure(group) for name, group in groups.items()}


@contextlib.contextmanager
def _floor(cluster: Cluster, beside: webhook.Server, name: str, program: list[Argument]) -> Iterator[None]:
    rule = {"apiGroups": [""], "resources": ["pods"]}
    with (
        peers.floor(program, beside.folder) as floor,
        webhook.register(cluster, work.configuration(name, floor.url, beside.authority, rule)),
    ):
        yield


def _await_patches(cluster: Cluster, namespace: str) -> None:
    def patched() -> bool:
        pod = cluster.api.create(work.envoy_pod(), namespace, dry_run=True).check()
        return pod["spec"].get("automountServiceAccountToken") is False

    eventually(patched, f"{namespace} to patch a Pod")


def _measure(cluster: Cluster, contenders: Sequence[str], group: Group, creations: int) -> dict[str, float]:
    names = ["none", *contenders]
    accepted = [pod for pod in group.pods if all(work.submit(cluster, name, pod, group.client) for name in names)]
    bodies = [json.dumps(pod).encode() for pod in accepted]
    times: dict[str, list[float]] = {name: [] for name in names}
    shuffle = random.Random(0).shuffle
    connection = http.client.HTTPSConnection("127.0.0.1", cluster.api.port, context=cluster.api.tls)
    for turn in range(creations):
        shuffle(names)
        for name in names:
            times[name].append(_create(group.client, connection, name, bodies[turn % len(bodies)]))
    connection.close()
    plain = times["none"]
    added = {name: statistics.median(a - b for a, b in zip(times[name], plain, strict=True)) for name in contenders}
    return {"none": statistics.median(plain), **added}


def _create(api: Api, connection: http.client.HTTPSConnection, namespace: str, pod: bytes) -> float:
    """Microseconds until the answer arrives. Python's time to parse it, and its warnings, is no part of that."""
    path = f"{api.path('Pod', '', namespace)}?dryRun=All"
    start = time.perf_counter()
    connection.request("POST", path, pod, {**dict(api.headers), "Content-Type": "application/json"})
    select.select([connection.sock], [], [])
    took = time.perf_counter() - start
    answer = connection.getresponse()
    text = answer.read()
    assert answer.status == 201, text
    return took * 1e6
