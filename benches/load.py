"""Putting a server under load, and reading what that cost it."""

import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lab.process import Daemon, run
from lab.tools import tool
from lab.usage import cpu_seconds

SCRIPT = Path(__file__).resolve().with_name("reviews.lua")
CONNECTIONS = 16
# A server gets one core, and the load another.
SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
ON_SERVER_CORE = ("taskset", "--cpu-list", str(SERVER_CORE))


@dataclass(frozen=True)
class Target:
    """A running server, and where to post to it."""

    daemon: Daemon
    url: str


@dataclass(frozen=True)
class Sample:
    answers: int
    per_second: float
    p99_ms: float
    cpu_us: float
    """The server's processor time for each review."""


def measure(
    target: Target, reviews: Path, seconds: int, connections: int = CONNECTIONS, expect: str = "", paced: bool = False
) -> Sample:
    """Post the file's lines over HTTP/1.1 with wrk. A lost or failed answer is an error.

    With `paced`, each connection rests for a millisecond between calls, which leaves the server time for other work.
    """
    options = "--threads=1", f"--connections={connections}", f"--duration={seconds}s", "--timeout=10s"
    script = (
        f"--script={SCRIPT}",
        target.url,
        "--",
        str(reviews),
        "paced" if paced else "flat-out",
        *([expect] if expect else []),
    )
    before = cpu_seconds(target.daemon)
    output = run("taskset", "--cpu-list", str(LOAD_CORE), tool("wrk"), *options, *script, timeout=seconds + 60).stdout
    used = cpu_seconds(target.daemon) - before
    result = json.loads(output.splitlines()[-1])
    answers = result["answers"]
    assert answers and not result["failed"], f"{target.url} failed on {reviews.name}:\n{output}"
    return Sample(answers, answers / result["microseconds"] * 1e6, result["p99"] / 1e3, used / answers * 1e6)


def median(samples: Sequence[Sample]) -> Sample:
    return Sample(
        sum(sample.answers for sample in samples),
        statistics.median(sample.per_second for sample in samples),
        statistics.median(sample.p99_ms for sample in samples),
        statistics.median(sample.cpu_us for sample in samples),
    )
