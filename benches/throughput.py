"""Reviews a second on one core, and how the cost grows with the Pod."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benches import load, peers
from benches.catalog import Catalog
from benches.load import Sample, Target
from lab import reviews, usage, webhook
from lab.cluster import Cluster

PATHS = [f"/{phase}/{level}" for phase in ("mutate", "validate") for level in ("safe", "audit", "strict")]
SIZES = 10, 100, 1000, 10000


@dataclass(frozen=True)
class Row:
    """One set of reviews. The peers have one path, and volwarden one for each phase and level."""

    work: str
    volwarden: dict[str, Sample]
    with_images: Sample | None
    """At the first path. Only the Envoy Pod's images are in the registry."""
    floor: Sample
    opa: Sample


@dataclass(frozen=True)
class Turns:
    paths: Sequence[str]
    rounds: int
    seconds: int


def _file(folder: Path, lines: Sequence[bytes]) -> Path:
    (folder / "reviews").write_bytes(b"\n".join(lines))
    return folder / "reviews"


def compare(
    cluster: Cluster, binary: Path, floor_program: Path, shop: Catalog, work: dict[str, list[bytes]], turns: Turns
) -> tuple[list[Row], dict[str, float]]:
    """The rows, and each server's peak memory over all of them. The servers take turns, and the median round counts."""
    program = *load.ON_SERVER_CORE, binary
    with (
        webhook.serve(cluster, reviews.FORCED, program=program) as server,
        webhook.serve(cluster, shop.policy, program=program, arguments=shop.arguments) as reader,
        peers.floor([*load.ON_SERVER_CORE, floor_program], server.folder) as floor,
        peers.opa(server.folder) as opa,
    ):
        shop.warm(reader)
        assert reviews.takes_token(server, level="safe"), "volwarden does less than its peers"
        rows = []
        for name, lines in work.items():
            targets = {"floor": floor, "opa": opa}
            targets |= {path: Target(server.daemon, f"{server.url}{path}?timeout=10s") for path in turns.paths}
            if name.startswith("Envoy"):
                targets["images"] = Target(reader.daemon, f"{reader.url}{turns.paths[0]}?timeout=10s")
            file = _file(server.folder, lines)
            rounds = [
                {key: load.measure(target, file, turns.seconds) for key, target in targets.items()}
                for _ in range(turns.rounds)
            ]
            medians = {key: load.median([samples[key] for samples in rounds]) for key in targets}
            ours = {path: medians[path] for path in turns.paths}
            rows.append(Row(name, ours, medians.get("images"), medians["floor"], medians["opa"]))
        assert sum(usage.metric(reader, "image_lookups_total", result="known")) > 0, "no review used an image"
        daemons = {"volwarden": server.daemon, "floor": floor.daemon, "opa": opa.daemon}
        return rows, {name: usage.memory_mb(daemon) for name, daemon in daemons.items()}


def growth(cluster: Cluster, binary: Path, rounds: int) -> dict[str, list[float]]:
    """Processor microseconds for one review at `safe`, for each of SIZES in each dimension."""
    with webhook.serve(cluster, reviews.FORCED, program=[*load.ON_SERVER_CORE, binary]) as server:
        target = Target(server.daemon, f"{server.url}/mutate/safe")

        def cost(review: bytes) -> float:
            return load.measure(target, _file(server.folder, [review]), 1, connections=1).cpu_us

        def costs(dimension: str) -> list[float]:
            """The sizes take turns, so that all meet the same noise."""
            grown = [reviews.grown(dimension, size) for size in SIZES]
            turns = [[cost(review) for review in grown] for _ in range(rounds)]
            return [statistics.median(of_one_size) for of_one_size in zip(*turns, strict=True)]

        return {name: costs(name) for name in ("volumes", "containers", "kilobytes")}
