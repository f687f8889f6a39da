"""`check` on other projects' manifests, beside kubectl, the API server and the webhook."""

import copy
import json
import re
import shutil
from collections import Counter

import pytest

from lab import ROOT
from lab.cluster import manifest
from lab.process import eventually, run
from lab.workloads import pod_of, template_of

HEAD = "apiVersion: lab.test/v1\nkind: Sample\nmetadata: {name: a}\n"
AS_JSON = '{"apiVersion": "lab.test/v1", "kind": "Sample", "metadata": {"name": "a"}, "v": %s}'
SAMPLES = {
    "numbers": HEAD
    + "v: [0644, 0o644, 0x1a4, 1_0, 0b11, -0644, 089, 1e3, 420.0, .5, 1., +1, 1:30, 2001-01-01, _1, 1e999]",
    "words": HEAD + "v: [yes, y, N, On, oFF, ~, Null, =, <<, '', +, -a]",
    "tags": HEAD + 'v: [!!str 1, !!int "0644", !own 1, ! 1, !!float 1, !!binary aGk=, !!bool "yes"]',
    "keys": HEAD + "v: {1: a, yes: b, 0644: c, 1.5: d, a: {x: 1}, a: {z: 2}}",
    "merges": HEAD + "w: &w {a: 1, b: 1}\nx: &x {a: 3}\nv: [{a: 2, <<: *w}, {<<: *w, a: 2}, {<<: [*w, *x]}, {'<<': 1}]",
    "scalars": HEAD + 'a: "it\\\'s"#c\nb: [1,\n2]#c\nc: >-\n  x\n\n  y\nd:\t1\ne: |\n  no line end',
    "documents": f"\ufeff---\n# none\n---\n{HEAD}--- # next\n\ufeff{HEAD}...\n{HEAD}".replace("\n", "\r\n"),
    "stream": AS_JSON % '"\\ud83d\\ude00\\/"' + AS_JSON % '{"a": 1, "a": 420.0}',
    "json-then-yaml": AS_JSON % 1 + "\n---\n" + AS_JSON % "0644",
    "list": "apiVersion: v1\nkind: List\nitems:\n- " + AS_JSON % 1,
}


def read(*paths):
    """The objects in these files, as volwarden reads them."""
    command = ["cargo", "run", "--quiet", "--locked", "--manifest-path", ROOT / "Cargo.toml", "--example", "as-json"]
    return [json.loads(line) for line in run(*command, "--", *paths).stdout.split("\n") if line]


def read_by_kubectl(cluster, *paths):
    # Removing a label that no object has is the way to make kubectl print objects unchanged, without a server.
    text = cluster.kubectl(
        "label", "--local", "--output=json", *(f"--filename={path}" for path in paths), "absent-"
    ).stdout
    items, decoder, end = [], json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        item, end = decoder.raw_decode(text, start)
        items.append(item)
    return items


def without_empty_labels(items):
    """`kubectl label` adds and drops these."""
    return [{**item, "metadata": {k: v for k, v in item["metadata"].items() if v or k != "labels"}} for item in items]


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


def test_every_value_is_read_as_kubectl_reads_it(cluster, files, tmp_path):
    for name, text in SAMPLES.items():
        (tmp_path / f"{name}.yaml").write_bytes(text.encode())
    (tmp_path / "utf-16.yaml").write_bytes(f"{HEAD}v: é\n---\n{HEAD}".encode("utf-16"))
    (tmp_path / "latin-1.yaml").write_bytes(f"{HEAD}v: é\n".encode("latin-1"))
    paths = [*sorted(tmp_path.iterdir()), *files]
    ours = read(*paths)
    assert len(ours) > len(paths)
    assert without_empty_labels(ours) == without_empty_labels(read_by_kubectl(cluster, *paths))


@pytest.mark.parametrize("level", ["safe", "strict"])
def test_the_api_servers_defaults_change_no_finding(cluster, binary, workloads, level):
    namespace, _ = with_accounts(cluster, workloads, "ignore")
    pairs = [(item, stored) for item in workloads if (stored := accept(cluster.api, item, namespace))]
    assert len(pairs) > 180

    def found(items):
        return [
            (it["name"], it["rule"], it["action"], it["message"])
            for it in findings(binary, "-l", level, "-", items=items)
        ]

    written, stored = zip(*pairs, strict=True)
    assert found(written) == found(stored)


def test_fix_changes_only_templates_and_keeps_comments_and_settles(cluster, binary, shared, files, tmp_path):
    folder = shutil.copytree(shared / "corpus", tmp_path / "corpus", copy_function=shutil.copyfile)
    for path in folder, *folder.glob("*/"):
        path.chmod(0o755)
    copies = [folder / path.relative_to(shared / "corpus") for path in files]
    first = run(binary, "check", "--level=strict", "--fix", folder, check=False)
    assert first.stderr == ""
    fixed = [path.read_bytes() for path in copies]

    for path, text in zip(files, fixed, strict=True):
        assert re.findall(rb"#.*", text) == re.findall(rb"#.*", path.read_bytes()), path
    changed = [
        (old, new) for old, new in zip(read(*files), read_by_kubectl(cluster, *copies), strict=True) if template_of(old)
    ]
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

    assert "Fixed 0 findings" in run(binary, "check", "--level=strict", "--fix", folder, check=False).stdout
    assert [path.read_bytes() for path in copies] == fixed


@pytest.mark.parametrize("level", ["audit", "safe", "strict"])
def test_check_and_the_webhook_agree(cluster, binary, workloads, webhook, level):
    """`check` is given the accounts, which the webhook watches, and no ConfigMaps or Secrets, which it does not."""
    namespace, accounts = with_accounts(cluster, workloads, level)
    probe = manifest("v1", "Pod", "probe", spec={"containers": [{"name": "a", "image": "a"}]})
    probe["spec"]["serviceAccountName"] = accounts[-1]["metadata"]["name"] if level == "strict" else "default"
    eventually(lambda: cluster.api.create(probe, namespace, dry_run=True).warnings, "the webhook to know the accounts")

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
        # Nor does the webhook repeat the API server's warning of a volume type.
        told = {
            f"/spec/volumes/{at}/{kind.lower()}"
            for at, kind in re.findall(r"volumes\[(\d+)]\.(\w+): dep", str(answer.warnings))
        }
        own = [it for it in expected[name] if it["action"] == "deny" or not it["pointer"].lower().endswith(tuple(told))]
        for denied, lines in (False, answer.warnings), (True, answer.message.split("\n")):
            said = sorted(found[0] for line in lines if (found := reason.search(line)))
            wanted = sorted(f"{it['rule']}: {it['message']}" for it in own if (it["action"] == "deny") == denied)
            if not (denied and invalid) and (len(said) != len(wanted) or not all(map(str.startswith, said, wanted))):
                disagreements[item["metadata"].get("name"), denied] = {"webhook": said, "check": wanted}
            compared["findings"] += len(said)
    assert not disagreements, "\n".join(map(str, disagreements.items()))
    assert compared["findings"] > 250
    assert compared["invalid"] < 10
