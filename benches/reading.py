"""What knowing many images, and reading a large one, cost the server and its other reviews."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benches import layers, load
from benches.catalog import Catalog
from lab import reviews, usage, webhook
from lab.cluster import Cluster
from lab.process import eventually, run


@dataclass(frozen=True)
class Result:
    images: int
    megabytes: int
    known_mb: float
    """Resident, once that many images are known."""
    peak_mb: float
    """From the start, through the reading of the large image."""
    idle_p99_ms: float
    reading_p99_ms: float


def count(server: webhook.Server, state: str) -> float:
    return sum(usage.metric(server, "images", state=state))


def measure(cluster: Cluster, binary: Path, shop: Catalog, images: int, megabytes: int) -> Result:
    with ThreadPoolExecutor(8) as pool:
        small = list(pool.map(shop.push_app, (f"app-{number}:1" for number in range(images))))
    programs = layers.joined(layers.of_packages(layers.PROGRAMS))
    large = shop.push_app("large:1", *layers.variants(programs, math.ceil(megabytes / layers.megabytes([programs]))))

    program = *load.ON_SERVER_CORE, binary
    with webhook.serve(cluster, shop.policy, program=program, arguments=shop.arguments) as server:
        shop.warm(server)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda review: reviews.ask(server, "/mutate/safe", review), small))
        eventually(lambda: count(server, "reading") == 0, "the images to be read")
        known, known_mb = count(server, "known"), usage.memory_mb(server.daemon, "VmRSS")
        assert known >= images, f"only {known} images are known"
        shop.warm(server)

        # The registry stands for another machine, so it must delay neither the server nor wrk.
        registry = str(shop.registry.daemon.process.pid)
        run("taskset", "--all-tasks", "--cpu-list", "--pid", str(load.LOAD_CORE), registry)
        run("chrt", "--all-tasks", "--idle", "--pid", "0", registry)

        def p99() -> float:
            target = load.Target(server.daemon, f"{server.url}/mutate/safe")
            return load.measure(target, reviews.EXAMPLE, 1, connections=4, paced=True).p99_ms

        idle = [p99() for _ in range(5)]
        reviews.ask(server, "/mutate/safe?timeout=1s", large)
        busy = []
        while count(server, "known") == known:
            assert not count(server, "unreadable"), server.daemon.output()
            busy.append(p99())
        # The reading ended during the last turn.
        assert len(busy) > 1, "the image was read too soon to measure: make it larger"
        peak_mb = usage.memory_mb(server.daemon)
        return Result(images, megabytes, known_mb, peak_mb, statistics.median(idle), statistics.median(busy[:-1]))
