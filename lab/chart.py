"""Rendering the Helm chart."""

import json

import yaml

from lab import ROOT, Json
from lab.process import run
from lab.tools import KUBERNETES, tool

CHART = ROOT / "charts/volwarden"


def render(
    values: Json | None = None, *options: str, release: str = "volwarden", namespace: str = "volwarden"
) -> list[Json]:
    """The objects that `helm template` gives for these values."""
    where = f"--namespace={namespace}", f"--kube-version={KUBERNETES}"
    output = run(
        tool("helm"), "template", release, CHART, *where, "--values=-", *options, stdin=json.dumps(values or {})
    )
    return [item for item in yaml.safe_load_all(output.stdout) if item]
