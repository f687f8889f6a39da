"""Measures volwarden beside its peers, and writes the results into docs/performance.md. `make bench` runs it."""

import argparse
import os
import re
import time
from pathlib import Path

from benches import catalog, latency, reading, report, scale, throughput, work
from benches.latency import Group
from lab import ROOT, reviews, webhook
from lab.cluster import control_plane
from lab.tools import KUBERNETES, tool
from lab.workloads import pod_of

PAGE = ROOT / "docs/performance.md"
START, END = "<!-- make bench writes from here -->", "<!-- to here -->"


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine})"
    return f"{cores}, with Kubernetes {KUBERNETES} and {tool('opa').parents[1].name}"


def progress(step: str) -> None:
    print(f"{time.strftime('%X')} {step}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("floor", type=Path, help="the floor's program")
    parser.add_argument("--manifests", type=Path, help="a folder whose Pods and workloads are measured too")
    parser.add_argument("--short", action="store_true", help="every figure, from fewer paths and creations")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each server takes")
    parser.add_argument("--seconds", type=int, default=1, help="the length of a turn")
    parser.add_argument("--creations", type=int, help="Pods created for each contender (3000; with --short, 1000)")
    parser.add_argument("--images", type=int, default=2000, help="images that the server comes to know")
    parser.add_argument("--megabytes", type=int, default=2000, help="the large image's size in the registry")
    options = parser.parse_args()
    floor, binary = options.floor.resolve(), webhook.BINARY
    paths = ["/mutate/safe", "/validate/strict"] if options.short else throughput.PATHS
    turns = throughput.Turns(paths, options.rounds, options.seconds)
    creations = options.creations or (1000 if options.short else 3000)

    with control_plane() as cluster, catalog.serve() as shop:
        progress("Recording reviews")
        pods = {
            "Envoy Pod": Group([work.controlled_pod()], work.controller(cluster)),
            "Envoy Pod, made by hand": Group([work.envoy_pod()], cluster.api),
            "Pod that needs no change": Group([work.clean_pod()], cluster.api),
        }
        recorded = {
            "Envoy Pod": [reviews.EXAMPLE.read_bytes().strip()],
            "Envoy Deployment": work.record(cluster, [work.envoy_deployment()], cluster.api),
            "Pod that needs no change": work.record(cluster, [work.clean_pod()], cluster.api),
        }
        if options.manifests:
            found = work.manifests(options.manifests)
            others = pods["Other projects' Pods"] = Group([pod_of(item, "pod") for item in found], cluster.api)
            for name, items in ("Pods", others.pods), ("workloads", [item for item in found if item["kind"] != "Pod"]):
                if lines := work.record(cluster, items, cluster.api):
                    recorded[f"Other projects' {name} ({len(lines)})"] = lines
        progress("Measuring on one core")
        rows, peak_mb = throughput.compare(cluster, binary, floor, shop, recorded, turns)
        growth = throughput.growth(cluster, binary, 1 if options.short else options.rounds)
        progress("Measuring through the API server")
        added = latency.added_microseconds(cluster, floor, pods, creations)
        progress("Measuring with many images, and a large one")
        images = reading.measure(cluster, binary, shop, options.images, options.megabytes)
        progress("Measuring on a large cluster")
        at_scale = scale.measure(cluster, binary, options.rounds, options.seconds)

    progress("Done")
    tables = report.markdown(report.Results(machine(), rows, peak_mb, added, images, at_scale, growth))
    print(tables)
    page = PAGE.read_text()
    PAGE.write_text(f"{page[: page.index(START)]}{START}\n\n{tables}\n\n{page[page.index(END) :]}")
    PAGE.with_suffix(".svg").write_text(report.chart(rows))


if __name__ == "__main__":
    main()
