"""Whoever follows a help text of secret-mode, fs-group or key-mode gets a working Pod and no finding."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from lab import author, cases, zoo
from lab.author import Draft
from lab.cluster import manifest
from lab.process import run

PODS, IMAGES = (Path(__file__).with_name(name) for name in ("help.yaml", "help.images.yaml"))
RULES = "secret-mode", "fs-group", "key-mode"
# One step may show the next, as when volwarden is told about an image and then says what to write.
MOST_ROUNDS = 4


def first_drafts(registry):
    for item in cases.load(PODS, "default"):
        for image in zoo.recipes(IMAGES) if item["kind"] == "Pod" else []:
            for reads_images in False, True:
                draft = Draft(json.loads(json.dumps(item["spec"])), reads_images)
                draft.followed = (f"{item['metadata']['name']} of {image}, {'read' if reads_images else 'unread'}",)
                for container in draft.containers:
                    container["image"] = f"{registry.address}/{image}"
                    if not image.endswith("root-switches"):
                        container["command"] = container.pop("args")
                yield draft


@pytest.fixture
def check(binary, registry, tmp_path):
    """Gives each draft with its findings, from one call for all that are looked at in the same way."""
    images = "--images", f"--registry-ca={registry.ca}", f"--image-cache={tmp_path / 'images'}"
    policy = tmp_path / "policy.json"

    def check(drafts):
        groups = defaultdict(list)
        for draft in drafts:
            groups[draft.reads_images, json.dumps({"fsGroup": {"images": draft.known_images}})].append(draft)
        for (reads_images, text), group in groups.items():
            policy.write_text(text)
            pods = [manifest("v1", "Pod", str(index), spec=draft.spec) for index, draft in enumerate(group)]
            command = binary, "check", "--fail-on=never", "-ojson", f"--policy={policy}", *(images * reads_images), "-"
            findings = json.loads(run(*command, stdin="\n".join(map(json.dumps, pods))).stdout)["findings"]
            for index, draft in enumerate(group):
                yield draft, [found for found in findings if found["name"] == str(index) and found["rule"] in RULES]

    return check


def test_every_help_text_leads_to_a_working_pod_and_no_finding(cluster, registry, check):
    zoo.push(registry, IMAGES)
    drafts, finished, codes = list(first_drafts(registry)), {}, set()
    for _ in range(MOST_ROUNDS + 1):
        unfinished, drafts = drafts, []
        for draft, findings in check(unfinished):
            codes |= {finding["code"] for finding in findings}
            ways = [draft] if findings else []
            for finding in findings:
                ways = [result for way in ways for result in author.follow(way, finding)]
            drafts += ways
            if not findings and len(draft.followed) > 1:
                finished.setdefault(json.dumps(draft.spec, sort_keys=True), draft)
    for draft in drafts:
        print("still has findings:", draft.followed)
    assert codes >= {"secret-mode/open", "key-mode/refused"} | {
        f"fs-group/{case}" for case in ("needed", "unreadable", "script", "opens-key")
    }

    with cases.prepared(cluster, "ignore", PODS) as trial:
        steps = {f"followed-{index}": draft for index, draft in enumerate(finished.values())}
        for name, draft in steps.items():
            trial.cases[name] = manifest("v1", "Pod", name, spec=draft.spec)
            trial.cases[name]["metadata"]["annotations"] = {"case/ignore": "works"}
        trial.send()
        broken = {steps[name].followed: why for name, why in trial.wrong().items()}
    print(f"{len(steps)} Pods ran", *broken.items(), sep="\n")
    assert (drafts, broken) == ([], {})
