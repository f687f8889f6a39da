"""Writes link/server.ld, which has the linker put side by side the functions that `serve` runs. `make layout` runs it.

Linux maps a program 64 KiB at a time. Among all the others, these functions would take twice the memory, and a lone
review would find more of its pages cold.
"""

import argparse
import re
import signal
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benches import throughput, work
from lab import ROOT, chart, reviews, webhook
from lab.cluster import Cluster, control_plane, manifest
from lab.process import run
from lab.workloads import pod_of

SCRIPT = ROOT / "link/server.ld"
HEADING = "/* Written by `make layout`. It only orders the code: a name that is missing or stale costs some memory. */"
# Only this project's manifests, so that other projects' stay a fair test.
FOLDERS = "examples", "lab", "tests"
CONFIGURATION = "layout"
OWN_CA = ["--ca-secret=layout", "--tls-name=127.0.0.1", f"--webhook-configuration={CONFIGURATION}"]
HASH = re.compile(r"17h[0-9a-f]{16}E.*")
CALL = re.compile(r"^cfn=([^'\n]+).*\ncalls=(\d+)", re.MULTILINE)
OFTEN = 100
LONGEST_NAME = 64
# The bytes of idle code that a name may bring with it.
SLACK = 2048


def by_name(symbol: str) -> str:
    """A pattern without the hash, which changes with the compiler and with any dependency."""
    return f"*.{HASH.sub('', symbol)[:LONGEST_NAME]}*"


def by_hash(symbol: str) -> str:
    found = HASH.search(symbol)
    return f"*{found[0]}" if found else f"*.{symbol}"


def exercise(cluster: Cluster, server: webhook.Server, lines: Sequence[bytes]) -> None:
    for line in lines:
        for path in throughput.PATHS:
            reviews.ask(server, f"{path}?timeout=10s", line)
    home = cluster.namespace()
    grant = {"subjects": [{"kind": "ServiceAccount", "name": "a"}], "roleRef": {"kind": "Role", "name": "a"}}
    for item in (
        manifest("v1", "ServiceAccount", "a"),
        manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "a", None, **grant),
    ):
        cluster.api.create(item, home).check()
        cluster.api.delete(item["kind"], "a", home).check()
    reviews.ask(server, "/mutate/strict", reviews.example(home))
    assert server.get("/metrics")[0] == server.get("/healthz")[0] == 200


def stop(server: webhook.Server) -> Counter[str]:
    """Returns how often it has called each symbol."""
    assert server.daemon.stop(signal.SIGINT) == 0, server.daemon.output()
    calls: Counter[str] = Counter()
    for symbol, count in CALL.findall((server.folder / "calls").read_text()):
        calls[symbol] += int(count)
    return calls


def trace(binary: Path) -> Counter[str]:
    """The calls with a policy and a certificate from files, and with a CA of its own as in the chart."""
    items = [item for folder in FOLDERS for item in work.manifests(ROOT / folder)]
    with control_plane() as cluster:
        lines = work.record(cluster, [*items, *(pod_of(item, "pod") for item in items)], cluster.api)
        lines.append(reviews.EXAMPLE.read_bytes())
        for item in chart.render({"policy": {"level": "ignore"}}):
            if item["kind"] in chart.CONFIGURATION_KINDS:
                cluster.api.create({**item, "metadata": {"name": CONFIGURATION}}).check()
        options = "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--callgrind-out-file=calls"
        program = "valgrind", *options, binary
        with webhook.serve(cluster, reviews.FORCED, program=program) as server:
            exercise(cluster, server, lines)
            calls = stop(server)
        with webhook.serve(cluster, arguments=OWN_CA, program=program, certificate=False) as server:
            return calls + stop(server)


def patterns(binary: Path, calls: Counter[str]) -> list[set[str]]:
    """For the functions of a review; for the others that ran; and for any of them whose hash has changed since.

    All instances of a generic function have one name, so the few that ran are told apart by their hashes.
    """
    idle: Counter[str] = Counter()
    used = []
    for line in run("nm", "--defined-only", "--format=posix", "--size-sort", binary).stdout.splitlines():
        symbol, kind, _, size = line.split()
        if symbol in calls:
            used.append(symbol)
        elif kind in "tT":
            idle[by_name(symbol)] += int(size, 16)
    shared = {name for name, size in idle.items() if size > SLACK}
    exact = {symbol: by_hash(symbol) if by_name(symbol) in shared else by_name(symbol) for symbol in used}
    often = {exact[symbol] for symbol in used if calls[symbol] >= OFTEN}
    return [often, set(exact.values()) - often, shared & set(map(by_name, used))]


def sections(patterns: set[str]) -> str:
    return "*(\n" + "".join(f".text{pattern}\n" for pattern in sorted(patterns)) + ")\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the release build, with its symbols")
    binary = parser.parse_args().binary.resolve()
    body = "".join(map(sections, patterns(binary, trace(binary))))
    SCRIPT.write_text(f"{HEADING}\nSECTIONS {{ .text.server : {{\n{body}}} }} INSERT BEFORE .text;\n")


if __name__ == "__main__":
    main()
