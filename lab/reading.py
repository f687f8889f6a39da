"""The objects in manifest files, as volwarden and as kubectl read them."""

import json
from pathlib import Path

from lab import ROOT, Json
from lab.process import run
from lab.tools import tool

AS_JSON = ROOT / "target/debug/examples/as-json"


def read(*paths: Path) -> list[Json]:
    assert AS_JSON.exists(), f"{AS_JSON} is missing: run `cargo build --example as-json`"
    return [_without_empty_labels(json.loads(line)) for line in run(AS_JSON, *paths).stdout.split("\n") if line]


def read_by_kubectl(*paths: Path) -> list[Json]:
    # Removing a label that no object has is the way to make kubectl print objects unchanged, without a server.
    files = (f"--filename={path}" for path in paths)
    text = run(tool("kubectl"), "label", "--local", "--kubeconfig=/dev/null", "--output=json", *files, "absent-").stdout
    items, decoder, end = [], json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        item, end = decoder.raw_decode(text, start)
        items.append(_without_empty_labels(item))
    return items


def _without_empty_labels(item: Json) -> Json:
    """`kubectl label` adds and drops these."""
    metadata = {key: value for key, value in item["metadata"].items() if value or key != "labels"}
    return {**item, "metadata": metadata}
