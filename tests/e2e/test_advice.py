"""Each Pod fails as its finding about a disk or a program says, and works once the advice is followed."""

import json
from pathlib import Path

import pytest

from lab import cases, pods
from lab.process import run

FILES = [Path(__file__).with_name(name) for name in ("advice.yaml", "keys.yaml")]
PODS = [(file, item["metadata"]["name"]) for file in FILES for item in cases.load(file, "") if item["kind"] == "Pod"]
RULES = (
    "key-mode",
    "volume-write",
    "claim-use",
    "mount-spec",
    "sub-path",
    "hidden-directory",
    "empty-dir",
    "path-collision",
)


def each_pod(test):
    return pytest.mark.parametrize(("file", "name"), PODS, ids=[name for _, name in PODS])(test)


@pytest.fixture(scope="module")
def trials(cluster, zoo):
    with cases.running(cluster, *[("ignore", file) for file in FILES]) as started:
        yield {file: (trial, trial.wrong()) for file, trial in zip(FILES, started, strict=True)}


@pytest.fixture(scope="module")
def findings(binary, zoo):
    """Each Pod's findings of these rules, by its name."""
    objects = "\n".join(json.dumps(item) for file in FILES for item in cases.load(file, "lab"))
    flags = "--level=strict", "--images", f"--registry-ca={zoo.ca}", "--output=json", "--fail-on=never"
    found = {name: [] for _, name in PODS}
    for finding in json.loads(run(binary, "check", *flags, "-", stdin=objects).stdout)["findings"]:
        if finding["rule"] in RULES:
            found[finding["name"]].append(finding)
    return found


@each_pod
def test_the_pod_fares_as_the_rule_says(cluster, trials, file, name):
    trial, wrong = trials[file]
    assert wrong.get(name) is None
    pod = trial.pods()[name]
    if words := pod["metadata"]["annotations"].get("advice/says"):
        assert words in json.dumps(pod["status"]) + pods.log(cluster, pod)


@each_pod
def test_the_rule_speaks_only_of_the_pod_that_fails(findings, file, name):
    [pod] = [item for item in cases.load(file, "lab") if item["kind"] == "Pod" and item["metadata"]["name"] == name]
    expected = set(pod["metadata"]["annotations"].get("advice/finds", "").split())
    assert {finding["rule" if finding["rule"] in expected else "code"] for finding in findings[name]} == expected
