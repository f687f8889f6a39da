"""Times `explain` of a Pod and of a Deployment in a large cluster, beside kubectl's `describe` of the same Pod."""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import yaml

from lab import ROOT, Json
from lab.cluster import Cluster, control_plane, manifest
from lab.process import Argument, run
from lab.tools import tool
from lab.webhook import BINARY

DEPLOYMENT: Json = yaml.safe_load((ROOT / "examples/envoy-sidecar.yaml").read_text())
NAME, TEMPLATE = DEPLOYMENT["metadata"]["name"], DEPLOYMENT["spec"]["template"]
NAMESPACES, ROUNDS = 20, 21


def populate(cluster: Cluster, spaces: list[str], numbers: range) -> None:
    """Pods of other workloads, each with an event."""

    def create(number: int) -> None:
        namespace, name = spaces[number % len(spaces)], f"other-{number}"
        pod = cluster.api.create(manifest("v1", "Pod", name, {"app": name}, spec=TEMPLATE["spec"]), namespace).check()
        about = {"kind": "Pod", "namespace": namespace, "name": name, "uid": pod["metadata"]["uid"]}
        cluster.api.create(manifest("v1", "Event", name, involvedObject=about, reason="Scheduled"), namespace).check()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, numbers))


def seconds(cluster: Cluster, expected: str, *command: Argument) -> float:
    """The median time from start to exit."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        result = run(*command, env=cluster.env())
        times.append(time.perf_counter() - start)
        assert expected in result.stdout, result.stdout
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=10_000)
    most = parser.parse_args().pods
    print("| Pods | `explain pod/NAME` | `explain deployment/NAME` | `kubectl describe pod` |\n|---|---|---|---|")
    with control_plane() as cluster:
        spaces = [cluster.namespace() for _ in range(NAMESPACES)]
        own = manifest("v1", "Pod", "failing", TEMPLATE["metadata"]["labels"], spec=TEMPLATE["spec"])
        for item in {**DEPLOYMENT, "metadata": {"name": NAME}}, own:
            cluster.api.create(item, spaces[0]).check()
        for numbers in range(most // 10), range(most // 10, most):
            populate(cluster, spaces, numbers)
            times = [
                seconds(cluster, "cause: ", BINARY, "explain", "-n", spaces[0], "pod/failing"),
                seconds(cluster, "cause: ", BINARY, "explain", "-n", spaces[0], f"deployment/{NAME}"),
                seconds(cluster, "Volumes:", tool("kubectl"), "describe", "-n", spaces[0], "pod/failing"),
            ]
            print(f"| {numbers.stop:,} | {' | '.join(f'{one:.3f} s' for one in times)} |", flush=True)


if __name__ == "__main__":
    main()
