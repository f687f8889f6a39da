"""Reviews a second on one core, and how the cost grows with the Pod."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benches import load, peers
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
    floor: Sample
    opa: Sample


def _file(folder: Path, lines: Sequence[bytes]) -> Path:
    (folder / "reviews").write_bytes(b"\n".join(lines))
    return folder / "reviews"


def compare(
    cluster: Cluster, binary: Path, floor_program: Path, work: dict[str, list[bytes]], rounds: int, seconds: int
) -> tuple[list[Row], dict[str, float]]:
    """The rows, and each server's peak memory over all of them. The servers take turns, and the median round counts."""
    with (
        webhook.serve(cluster, program=[*load.ON_SERVER_CORE, binary]) as server,
        peers.floor([*load.ON_SERVER_CORE, floor_program], server.folder) as floor,
        peers.opa(server.folder) as opa,
    ):
        targets = [floor, opa, *(Target(server.daemon, f"{server.url}{path}?timeout=10s") for path in PATHS)]
        rows = []
        for name, lines in work.items():
            file = _file(server.folder, lines)
            turns = [[load.measure(target, file, seconds) for target in targets] for _ in range(rounds)]
            on_floor, on_opa, *ours = (load.median(samples) for samples in zip(*turns, strict=True))
            rows.append(Row(name, dict(zip(PATHS, ours, strict=True)), on_floor, on_opa))
        assert usage.metric(server, "reviews_total", outcome="patched", level="safe", phase="mutate") > [0]
        daemons = {"volwarden": server.daemon, "floor": floor.daemon, "opa": opa.daemon}
        return rows, {name: usage.memory_mb(daemon) for name, daemon in daemons.items()}


def growth(cluster: Cluster, binary: Path) -> dict[str, list[float]]:
    """Processor microseconds for one review at `safe`, for each of SIZES in each dimension."""
    with webhook.serve(cluster, program=[*load.ON_SERVER_CORE, binary]) as server:
        target = Target(server.daemon, f"{server.url}/mutate/safe")

        def cost(dimension: str, size: int) -> float:
            return load.measure(target, _file(server.folder, [reviews.grown(dimension, size)]), 1, connections=1).cpu_us

        return {name: [cost(name, size) for size in SIZES] for name in ("volumes", "containers", "kilobytes")}
