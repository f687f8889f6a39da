"""Other projects' Pods are admitted with volwarden wherever they are without it."""

import re
from collections import Counter

import pytest
import yaml

from lab import reviews
from lab.cluster import manifest
from lab.process import eventually
from lab.workloads import pod_of, template_of


@pytest.fixture(scope="module")
def pods(shared):
    items = (item for path in sorted(shared.glob("corpus/*/*.yaml")) for item in yaml.safe_load_all(path.read_text()))
    return [pod_of(item, "a") for item in items if item and template_of(item)]


def test_safe_admits_them_all_and_strict_makes_none_invalid(cluster, api, webhook, pods):
    homes = {level: cluster.namespace(level) for level in ("ignore", "safe", "strict")}
    accounts = {pod["spec"].get("serviceAccountName") or pod["spec"].get("serviceAccount") for pod in pods}
    for home in homes.values():
        for name in accounts - {None, "", "default"}:
            api.create(manifest("v1", "ServiceAccount", name), home).check()
    # Watch events come in order, so an account that is made last shows that all have arrived.
    last = cluster.namespace()
    eventually(lambda: reviews.takes_token(webhook, last))

    accepted = [pod for pod in pods if api.create(pod, homes["ignore"], dry_run=True).ok]
    assert len(accepted) > 200
    for level in "safe", "strict":
        outcomes, lines = Counter(), Counter()
        for pod in accepted:
            answer = api.create(pod, homes[level], dry_run=True)
            assert answer.ok or level == "strict" and answer.status == 403 and "volwarden" in answer.message, (
                answer.text
            )
            own = [warning for warning in answer.warnings if re.match("[a-z-]+: ", warning)]
            changed = answer.ok and "volwarden/changed" in answer.body["metadata"].get("annotations", {})
            outcomes["denied" if not answer.ok else "changed" if changed else "only warned" if own else "clean"] += 1
            lines.update(
                re.sub(r'"(\\.|[^"])*"|\d+', "_", line)[:110] for line in [*own, *answer.message.split("\n")] if line
            )
        print(f"\n{level}: of {len(pods)} Pods, {len(accepted)} valid: {dict(outcomes)}")
        print(*(f"{count:5} {line}" for line, count in lines.most_common()), sep="\n")
        assert outcomes["changed"] > {"safe": 20, "strict": 100}[level]
