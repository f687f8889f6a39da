"""Times `check` and weighs `audit`, through the command line. `make bench-cli` prints the tables for docs/cli.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL

import yaml

from lab import ROOT, Json
from lab.cluster import control_plane, manifest
from lab.process import run
from lab.tools import tool
from lab.webhook import BINARY

EXAMPLE = ROOT / "examples/envoy-sidecar.yaml"
WORKLOADS, PACKAGES = 20_000, 200
PODS, NAMESPACES = 10_000, 20
# A child starts with its parent's peak memory, so a small interpreter stands between this one and the program.
WEIGH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)

Layout = Callable[[Path, Sequence[str]], None]


def one_file(path: Path, documents: Sequence[str]) -> None:
    path.write_text("\n---\n".join(documents))


def many_files(path: Path, documents: Sequence[str]) -> None:
    for index, document in enumerate(documents):
        (path / str(index // 100)).mkdir(parents=True, exist_ok=True)
        (path / str(index // 100) / f"{index}.yaml").write_text(document)


def yaml_list(path: Path, documents: Sequence[str]) -> None:
    items = {text: yaml.safe_dump([yaml.safe_load(text)]) for text in set(documents)}
    path.write_text(f"apiVersion: v1\nitems:\n{''.join(items[text] for text in documents)}kind: List\n")


def json_list(path: Path, documents: Sequence[str]) -> None:
    items = {text: yaml.safe_load(text) for text in set(documents)}
    whole = {"apiVersion": "v1", "items": [items[text] for text in documents], "kind": "List"}
    path.write_text(json.dumps(whole, indent=4))


def seconds(*arguments: str | Path, stdin: Path | None = None, rounds: int = 3) -> float:
    """The median time from start to exit."""
    times = []
    piped = stdin.read_bytes() if stdin else b""
    for _ in range(rounds):
        start = time.perf_counter()
        result = subprocess.run(
            [BINARY, "check", "--fail-on=advice", *arguments], input=piped, stdout=DEVNULL, stderr=DEVNULL
        )
        times.append(time.perf_counter() - start)
        assert result.returncode == 1, "every input has findings, and no errors"
    return statistics.median(times)


def workloads_in(folder: Path) -> list[str]:
    """The documents that are a workload, as they were written."""
    texts = (text for path in sorted(folder.rglob("*.yaml")) for text in path.read_text().split("\n---"))
    texts = (text.partition("\n")[2] if text.startswith((" ", "---")) else text for text in texts)
    checked = ((text, run(BINARY, "check", "-", stdin=text, check=False)) for text in texts if "containers:" in text)
    return [text for text, result in checked if result.returncode < 2 and "Checked 1 workload " in result.stdout]


def piped_from_helm(path: Path, documents: Sequence[str]) -> None:
    path.write_text("".join(f"---\n# Source: shop/templates/web.yaml\n{document}\n" for document in documents))


def measure_check(manifests: Path | None, large: int) -> None:
    envoy = [EXAMPLE.read_text()]
    diff = ["--level=strict", "--unsafe-fixes", "--diff"]
    cases: list[tuple[str, list[str], Layout, list[str]]] = [
        ("One file", envoy, one_file, []),
        ("One file, `--level strict`", envoy, one_file, ["--level=strict"]),
        ("One file, `--output json`", envoy, one_file, ["--output=json"]),
        ("One file, `--output sarif`", envoy, one_file, ["--output=sarif"]),
        ("One file, `--diff`", envoy, one_file, diff),
        ("Standard input, as from `helm template`", envoy, piped_from_helm, ["-"]),
        ("A file for each workload", envoy, many_files, []),
        ("A file for each workload, `--diff`", envoy, many_files, diff),
        ("One List, as from `kubectl get -o yaml`", envoy, yaml_list, []),
        ("The same, `--diff`", envoy, yaml_list, diff),
        ("One List, as from `kubectl get -o json`", envoy, json_list, []),
    ]
    if manifests:
        others = workloads_in(manifests)
        cases.append((f"{len(others)} workloads of other projects, repeated in one file", others, one_file, []))
    print(f"| Input | Workloads a second, of {large:,} | Time, against {large // 10:,} |\n| --- | --- | --- |")
    for name, documents, layout, flags in cases:
        times = []
        for count in large // 10, large:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "input"
                layout(path, [documents[index % len(documents)] for index in range(count)])
                times.append(seconds("-", stdin=path) if flags == ["-"] else seconds(*flags, path))
        print(f"| {name} | {round(large / times[1], -2):,.0f} | {times[1] / times[0]:.1f}x |", flush=True)
    print(f"\nOne small file takes {seconds(EXAMPLE, rounds=100) * 1e3:.1f} ms from start to exit.", flush=True)


def monorepo(root: Path, packages: int) -> list[list[str | Path]]:
    """Half charts, and half overlays, two to a base. Returns the command that renders each."""
    workload = EXAMPLE.read_text()
    item = yaml.safe_load(workload)
    name = item["metadata"]["name"]
    patch = {key: item[key] for key in ("apiVersion", "kind", "metadata")} | {"spec": {"replicas": 3}}
    files: dict[str, str] = {}
    commands: list[list[str | Path]] = []
    for index in range(packages // 2):
        chart, base, overlay = f"charts/{index}", f"apps/{index // 2}/base", f"apps/{index // 2}/{index}"
        files |= {
            f"{chart}/Chart.yaml": f"{{apiVersion: v2, name: chart-{index}, version: 1.0.0}}",
            f"{chart}/values.yaml": f"name: {name}",
            f"{chart}/templates/web.yaml": workload.replace(f"name: {name}\n", "name: {{ .Values.name }}\n"),
            f"{base}/web.yaml": workload,
            f"{base}/kustomization.yaml": "resources: [web.yaml]",
            f"{overlay}/patch.yaml": yaml.safe_dump(patch),
            f"{overlay}/kustomization.yaml": "{resources: [../base], namePrefix: a-, patches: [{path: patch.yaml}]}",
        }
        commands += [[tool("helm"), "template", root / chart], [tool("kustomize"), "build", root / overlay]]
    for file, text in files.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    return commands


def measure_monorepo(packages: int) -> None:
    """The peer is the same renderers with nothing after them, one on each core."""
    cores = len(os.sched_getaffinity(0))
    os.environ["PATH"] = os.pathsep.join([str(tool("helm").parent), str(tool("kustomize").parent), os.environ["PATH"]])
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        commands = monorepo(Path(folder), packages)
        for _ in range(2):
            start = time.perf_counter()
            list(pool.map(lambda command: subprocess.run(command, stdout=DEVNULL, check=True), commands))
            theirs.append(time.perf_counter() - start)
            ours.append(seconds(folder, rounds=1))
    took = f"{min(ours):.1f} s: {min(ours) / min(theirs):.2f} times what helm and kustomize take alone"
    print(f"{packages} charts and overlays take {took}, on {cores} cores.", flush=True)


def measure_audit(pods: int) -> None:
    """Every Pod is its own workload and has findings, which is the most that `audit` has to keep."""
    spec: Json = yaml.safe_load(EXAMPLE.read_text())["spec"]["template"]["spec"]
    with control_plane() as cluster:
        spaces = [cluster.namespace() for _ in range(NAMESPACES)]

        def create(index: int) -> None:
            cluster.api.create(manifest("v1", "Pod", f"shop-{index}", spec=spec), spaces[index % NAMESPACES]).check()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(create, range(pods)))
        start = time.perf_counter()
        result = run(sys.executable, "-S", "-c", WEIGH, BINARY, "audit", "-A", env=cluster.env())
        took = time.perf_counter() - start
    assert f"Checked {pods} workloads" in result.stdout, result.stderr
    print(f"`audit -A` covers {pods:,} Pods in {took:.1f} s and {int(result.stderr) * 1024 / 1e6:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifests", type=Path, help="a folder whose workloads are measured too")
    parser.add_argument("--only", choices=["check", "monorepo", "audit"])
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this, to try the benchmark itself")
    options = parser.parse_args()
    if options.only in (None, "check"):
        measure_check(options.manifests, WORKLOADS // options.shrink)
    if options.only in (None, "monorepo"):
        measure_monorepo(PACKAGES // options.shrink)
    if options.only in (None, "audit"):
        measure_audit(PODS // options.shrink)


if __name__ == "__main__":
    main()
