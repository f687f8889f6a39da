"""Measures volwarden beside its peers, and writes the results into docs/performance.md. `make bench` runs it."""

import argparse
import os
import re
from pathlib import Path

from benches import latency, report, scale, throughput, work
from lab import ROOT, Json, reviews, webhook
from lab.cluster import control_plane
from lab.tools import KUBERNETES, tool
from lab.workloads import pod_of

PAGE = ROOT / "docs/performance.md"
START, END = "<!-- make bench writes from here -->", "<!-- to here -->"


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine})"
    return f"{cores}, with Kubernetes {KUBERNETES} and {tool('opa').parents[1].name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("floor", type=Path, help="the floor's program")
    parser.add_argument("--manifests", type=Path, help="a folder whose Pods and workloads are measured too")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each server takes")
    parser.add_argument("--seconds", type=int, default=1, help="the length of a turn")
    parser.add_argument("--creations", type=int, default=3000, help="Pods created for each contender")
    options = parser.parse_args()
    floor, binary = options.floor.resolve(), webhook.BINARY

    pods: dict[str, list[Json]] = {"Envoy Pod": [work.envoy_pod()], "Pod that needs no change": [work.clean_pod()]}
    workloads = {"Envoy Deployment": [work.envoy_deployment()]}
    if options.manifests:
        found = work.manifests(options.manifests)
        pods["Other projects' Pods"] = [pod_of(item, "pod") for item in found]
        workloads["Other projects' workloads"] = [item for item in found if item["kind"] != "Pod"]

    with control_plane() as cluster:
        print("Recording reviews")
        recorded = work.record(cluster, {**pods, **workloads})
        recorded["Envoy Pod"] = [reviews.EXAMPLE.read_bytes().strip()]
        recorded = {
            f"{name} ({len(lines)})" if len(lines) > 1 else name: lines for name, lines in recorded.items() if lines
        }
        print("Measuring on one core")
        rows, peak_mb = throughput.compare(cluster, binary, floor, recorded, options.rounds, options.seconds)
        growth = throughput.growth(cluster, binary)
        print("Measuring through the API server")
        added = latency.added_microseconds(cluster, floor, pods, options.creations)
        print("Measuring on a large cluster")
        at_scale = scale.measure(cluster, binary, options.rounds, options.seconds)

    tables = report.markdown(report.Results(machine(), rows, peak_mb, added, at_scale, growth))
    print(tables)
    page = PAGE.read_text()
    PAGE.write_text(f"{page[: page.index(START)]}{START}\n\n{tables}\n\n{page[page.index(END) :]}")
    PAGE.with_suffix(".svg").write_text(report.chart(rows))


if __name__ == "__main__":
    main()
