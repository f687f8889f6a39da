"""`check` on other projects' manifests, beside kubectl, the API server and the webhook."""

import copy
import json
import re
import shutil
from collections import Counter

import pytest

from lab import reviews
from lab.cluster import manifest
from lab.process import eventually, run
from lab.reading import read, read_by_kubectl
from lab.workloads import pod_of, template_of

SAID_BY_THE_API = {"mount-spec/no-volume"}
FIX = "--level=strict", "--fix", "--unsafe-fixes"


def findings(binary, *arguments, items=(), env=None):
    text = "\n".join(map(json.dumps, items))
    result = run(binary, "check", "--output=json", *arguments, stdin=text, check=False, env=env)
    assert result.returncode < 2, result.stderr
    return json.loads(result.stdout)["findings"]


def accept(api, item, namespace):
    """What the API server would store, or None. A few old examples are for versions that are gone."""
    item = {**item, "metadata": {**item["metadata"], "namespace": namespace}}
    answer = api.create(item, dry_run=True)
    return answer.body if answer.ok else None


@pytest.fixture(scope="module")
def files(shared):
    return sorted(shared.glob("corpus/*/*.yaml"))


@pytest.fixture(scope="module")
def workloads(files):
    found = [item for item in read(*files) if template_of(item)]
    assert len(found) > 200
    return found


def with_accounts(cluster, workloads, level):
    """A namespace that has each workload's ServiceAccount, and those accounts."""
    namespace = cluster.namespace(level)
    specs = [template_of(item)["spec"] for item in workloads]
    names = {spec.get("serviceAccountName") or spec.get("serviceAccount") or "default" for spec in specs}
    accounts = [manifest("v1", "ServiceAccount", name) for name in sorted(names - {"default"})]
    return namespace, [cluster.api.create(account, namespace).check() for account in accounts]


def test_every_value_is_read_as_kubectl_reads_it(files):
    ours = read(*files)
    assert len(ours) > len(files)
    assert ours == read_by_kubectl(*files)


@pytest.mark.parametrize("level", ["safe", "strict"])
def test_the_api_servers_defaults_change_no_finding(cluster, binary, workloads, level):
    namespace, _ = with_accounts(cluster, workloads, "ignore")
    pairs = [(item, stored) for item in workloads if (stored := accept(cluster.api, item, namespace))]
    assert len(pairs) > 180

    def found(items):
        return [
            (finding["name"], finding["code"], finding["action"], finding["message"])
            for finding in findings(binary, "-l", level, "-", items=items)
        ]

    written, stored = zip(*pairs, strict=True)
    assert found(written) == found(stored)


def test_fix_changes_only_templates_and_keeps_comments_and_settles(cluster, binary, shared, files, tmp_path):
    folder = shutil.copytree(shared / "corpus", tmp_path / "corpus", copy_function=shutil.copyfile)
    for path in folder, *folder.glob("*/"):
        path.chmod(0o755)
    copies = [folder / path.relative_to(shared / "corpus") for path in files]
    first = run(binary, "check", *FIX, folder, check=False)
    assert first.returncode == 1, first.stderr
    fixed = [path.read_bytes() for path in copies]

    for path, text in zip(files, fixed, strict=True):
        assert re.findall(rb"#.*", text) == re.findall(rb"#.*", path.read_bytes()), path
    changed = [(old, new) for old, new in zip(read(*files), read_by_kubectl(*copies), strict=True) if template_of(old)]
    changed = [(old, new) for old, new in changed if template_of(old)["spec"] != template_of(new)["spec"]]
    assert len(changed) > 100

    def outside_templates(items):
        items = copy.deepcopy(items)
        for template in filter(None, map(template_of, items)):
            del template["spec"]
        return items

    assert outside_templates(read(*copies)) == outside_templates(read(*files))
    namespace, _ = with_accounts(cluster, [old for old, _ in changed], "ignore")
    accepted = [new for old, new in changed if accept(cluster.api, old, namespace)]
    assert len(accepted) > 100
    assert [item["metadata"] for item in accepted if not accept(cluster.api, item, namespace)] == []

    assert "Fixed 0 findings" in run(binary, "check", *FIX, folder, check=False).stdout
    assert [path.read_bytes() for path in copies] == fixed


def is_warned(finding, level, told):
    """Below strict, admission shows no advice. Nor does it repeat what the API server has `told`, or will refuse."""
    if finding["severity"] == "advice" and finding["action"] == "warn" and level != "strict":
        return False
    return not finding["pointer"].lower().endswith(tuple(told)) and finding["code"] not in SAID_BY_THE_API


@pytest.mark.parametrize("level", ["audit", "safe", "strict"])
def test_check_and_the_webhook_agree(cluster, binary, workloads, webhook, level):
    """`check` is given the accounts, which the webhook watches, and no ConfigMaps or Secrets, which it does not."""
    namespace, accounts = with_accounts(cluster, workloads, level)
    # Watch events come in order, so an account that is made last shows that all have arrived.
    last = cluster.namespace()
    eventually(lambda: reviews.takes_token(webhook, last), "the webhook to know the accounts")

    named = {f"w{index}": item for index, item in enumerate(workloads)}
    renamed = [
        {**item, "metadata": {**item["metadata"], "name": name, "namespace": namespace}} for name, item in named.items()
    ]
    expected = {name: [] for name in named}
    for finding in findings(binary, "--level", level, "-", items=[*accounts, *renamed]):
        expected[finding["name"]].append(finding)
    rules = [line.split()[0] for line in run(binary, "rules").stdout.splitlines()]
    reason = re.compile(rf"\b(?:{'|'.join(rules)}): .*")

    disagreements, compared = {}, Counter()
    for name, item in named.items():
        answer = cluster.api.create(pod_of(item, name), namespace, dry_run=True)
        # The API server's own refusal comes before the webhook's, and for a wrong type before its warnings too.
        invalid = not answer.ok and "volwarden" not in answer.message
        compared["invalid"] += invalid
        if invalid and answer.status == 400:
            continue
        told = {
            f"/spec/volumes/{at}/{kind.lower()}"
            for at, kind in re.findall(r"volumes\[(\d+)]\.(\w+): dep", str(answer.warnings))
        }
        own = [found for found in expected[name] if found["action"] == "deny" or is_warned(found, level, told)]
        for denied, lines in (False, answer.warnings), (True, answer.message.split("\n")):
            said = sorted(found[0] for line in lines if (found := reason.search(line)))
            wanted = sorted(f"{one['rule']}: {one['message']}" for one in own if (one["action"] == "deny") == denied)
            if not (denied and invalid) and (len(said) != len(wanted) or not all(map(str.startswith, said, wanted))):
                disagreements[item["metadata"].get("name"), denied] = {"webhook": said, "check": wanted}
            compared["findings"] += len(said)
    assert not disagreements, "\n".join(map(str, disagreements.items()))
    assert compared["findings"] > 150
    assert compared["invalid"] < 10
