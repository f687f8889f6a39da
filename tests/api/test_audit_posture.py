"""What `volwarden audit` makes of the installed policy, and how it says where a cluster stands."""

import datetime
import json

import pytest

from lab import webhook as lab_webhook
from lab.audited import SCRATCH, add_pods, findings, pod, spec, workload
from lab.chart import CHART
from lab.cluster import control_plane, manifest
from lab.custom import custom_kind
from lab.process import run

RBAC = "rbac.authorization.k8s.io"
OPEN, CLOSED = ({"secret": {"secretName": "key", "optional": True, "defaultMode": mode}} for mode in (0o644, 0o400))


@pytest.fixture(scope="module")
def cluster():
    """One of its own, since these tests install the chart and change the cluster's bindings."""
    with control_plane() as cluster:
        yield cluster


@pytest.fixture
def audit(cluster, binary):
    return lambda *arguments: run(binary, "audit", *arguments, env=cluster.env(), check=False)


@pytest.fixture
def written(tmp_path):
    def write(value):
        (tmp_path / "given.json").write_text(json.dumps(value))
        return tmp_path / "given.json"

    return write


def test_the_installed_policy_and_levels_apply_unless_others_are_given(cluster, api, namespace, audit, written, binary):
    spaces = [namespace("ignore", "low"), namespace(None, "plain"), namespace("strict", "old"), namespace("strict")]
    for name in spaces:
        api.create(pod("web"), name).check()
    policy = {"level": "strict", "overrides": [{"namespaces": [spaces[3]], "rules": {"host-path": "warn"}}]}
    values = {"policy": policy, "minimumLevel": "safe", "excludedNamespaces": ["old"]}

    def actions(*flags):
        found = dict(findings(audit("-A", "-o", "json", *flags), "namespace", "action"))
        return [found.get(name) for name in spaces]

    assert actions() == [None, "warn", "deny", "deny"]
    assert "Used the built-in policy, as volwarden is not installed.\n" in audit("-A").stdout
    assert actions("--policy", written(values)) == ["warn", "deny", None, "warn"]

    release = "guard", "--namespace=guards"
    cluster.helm("install", *release, CHART, "--create-namespace", "--values", written(values))
    try:
        assert actions() == ["warn", "deny", None, "warn"]
        used = "the policy installed in guards/guard-volwarden, with minimumLevel safe and 3 excluded namespaces"
        assert f"Used {used}.\n" in audit("-A").stdout
        assert actions("--minimum-level", "ignore") == [None, "deny", None, "warn"]
        assert actions("--policy", written({})) == ["warn", "warn", None, "deny"]

        excluded = audit("-n", "old", "-o", "json")
        assert findings(excluded, "action") == [("warn",)] and "namespace old is excluded" in excluded.stderr
        for name, action in ("plain", "deny"), ("old", "warn"):
            check = binary, "check", "--cluster", "-n", name, "-o", "json", written(pod("new"))
            assert findings(run(*check, env=cluster.env(), check=False), "action") == [(action,)]
    finally:
        cluster.helm("uninstall", *release)


def test_it_denies_exactly_what_the_webhook_denies(cluster, api, namespace, audit):
    shop = namespace("strict")
    for name in "a", "b":
        api.create(manifest("v1", "ConfigMap", name, data={"same": name}), shop).check()
    clash = {"projected": {"sources": [{"configMap": {"name": name}} for name in "ab"]}}
    pods = {"clash": pod("clash", clash), "host": pod("host")}
    with lab_webhook.volwarden(cluster):
        refused = {name for name, item in pods.items() if not api.create(item, shop, dry_run=True).ok}
    assert refused == {"host"}
    for item in pods.values():
        api.create(item, shop).check()
    assert findings(audit("-n", shop, "-o", "json"), "name", "rule", "severity", "action") == [
        ("clash", "path-collision", "fault", "warn"),
        ("host", "host-path", "fault", "deny"),
    ]


def test_no_token_goes_on_an_assumption_where_every_account_may_have_rights(api, namespace, audit):
    shop = namespace("strict")
    api.create(manifest("v1", "Pod", "web", spec={"containers": [{"name": "app", "image": "app"}]}), shop).check()

    def fixes():
        result = audit("-n", shop, "-o", "json")
        return [rule for rule, action in findings(result, "rule", "action") if action == "fix"], result.stderr

    assert fixes() == (["token-automount"], "")
    assert ": 1 finding (1 fix, of which 1 assumed).\n" in audit("-n", shop).stdout

    role, group = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}, "system:serviceaccounts"
    wide = manifest(
        f"{RBAC}/v1", "ClusterRoleBinding", "wide", roleRef=role, subjects=[{"kind": "Group", "name": group}]
    )
    api.create(wide).check()
    found, notes = fixes()
    api.delete("ClusterRoleBinding", "wide").check()
    assert found == [] and "every ServiceAccount has rights through ClusterRoleBinding wide" in notes

    bootstrap = api.get("ClusterRoleBinding", "system:kube-controller-manager").check()
    api.delete("ClusterRoleBinding", "system:kube-controller-manager").check()
    found, notes = fixes()
    api.create({**bootstrap, "metadata": {"name": "system:kube-controller-manager"}}).check()
    assert found == [] and "the cluster lacks RBAC's own bindings" in notes


def test_each_exception_is_listed_with_what_became_of_it(api, namespace, audit, written):
    shop = namespace()
    for name in "db", "cache", "old":
        api.create(pod(name, app=name), shop).check()
    soon = str(datetime.date.today() + datetime.timedelta(days=5))

    def exception(app, expires, namespace=shop):
        rules = {"host-path": "ignore"}
        return {"namespaces": [namespace], "selector": {"app": app}, "rules": rules, "reason": app, "expires": expires}

    dated = ("db", "2999-01-01"), ("cache", soon), ("old", "2020-01-01"), ("gone", None), ("far", None, "elsewhere")
    flags = "--policy", written({"overrides": [exception(*entry) for entry in dated]})

    report = json.loads(audit("-n", shop, "-o", "json", "--show-skipped", *flags).stdout)
    assert [finding["name"] for finding in report["findings"]] == ["old"]
    assert [(skipped["name"], skipped["reason"]) for skipped in report["skipped"]] == [("cache", "cache"), ("db", "db")]
    assert [(one["reason"], one["state"], one["workloads"], one["findings"]) for one in report["exceptions"]] == [
        ("db", "in-force", 1, 1),
        ("cache", "ends-soon", 1, 1),
        ("old", "ended", 1, 0),
        ("gone", "in-force", 0, 0),
    ]
    text = audit("-A", *flags).stdout
    assert f"  overrides[1]: cache (matches 1 workload, hides 1 finding; expires soon, on {soon})\n" in text
    assert "  overrides[4]: far (matches nothing; no end date)\n" in text
    assert "Not counted: 2 findings excepted by the policy; --show-skipped lists them.\n" in text


def test_groups_show_their_findings_and_their_share_of_closed_secrets(api, namespace, audit):
    shop = namespace()
    api.patch("Namespace", shop, {"metadata": {"labels": {"team": "platform"}}}).check()
    web = workload("Deployment", "web", OPEN)
    web["metadata"]["labels"] = {"team": "red"}
    add_pods(api, api.create(web, shop).check(), OPEN)
    for item in pod("closed", CLOSED, team="red"), pod("host", team="red"), pod("clean", SCRATCH):
        api.create(item, shop).check()

    def groups(by):
        found = json.loads(audit("-n", shop, "--group-by", by, "-o", "json").stdout)["groups"]
        return [(one["name"], one["workloads"], one["findings"], one["secrets"]["closed"]) for one in found]

    assert groups("label:team") == [("red", 3, 2, 1), ("platform", 1, 0, 0)]
    assert groups("label:absent") == [("(none)", 4, 2, 1)]
    assert groups("namespace") == [(shop, 4, 2, 1)]
    assert groups("rule") == [("host-path", 1, 1, 0), ("secret-mode", 1, 1, 0)]
    assert (
        "team      workloads  findings  fault  risk  advice  assumed fixes  secrets closed\n"
        "red               3         2      1     1       0              0    1 of 2 (50%)\n"
        "platform          1         0      0     0       0              0               -\n\n"
        "Secrets closed: 1 of 2 (50%)\n"
        "  1 open because the image was not read\n"
    ) in audit("-n", shop, "--group-by", "label:team").stdout
    refused = audit("--group-by", "colour")
    assert refused.returncode == 2 and "'colour'" in refused.stderr


def test_a_baseline_counts_as_mended_only_what_the_audit_could_see(api, namespace, audit, written):
    shop, other = namespace(), namespace()
    for name, place in ("stays", shop), ("goes", shop), ("unseen", other):
        api.create(pod(name), place).check()
    baseline = "--baseline", written(json.loads(audit("-A", "-o", "json").stdout))
    assert audit("-A", *baseline).returncode == 0

    api.delete("Pod", "goes", shop, gracePeriodSeconds="0").check()
    api.create(pod("comes"), shop).check()
    result = audit("-n", shop, "-o", "json", *baseline)
    assert (result.returncode, findings(result, "name")) == (1, [("comes",)])
    assert json.loads(result.stdout)["baseline"] == {"new": 1, "mended": 1, "known": 1}


def test_sarif_places_each_finding_as_github_demands(api, namespace, audit):
    shop = namespace()
    api.create(pod("web"), shop).check()
    [result] = json.loads(audit("-n", shop, "-o", "sarif").stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": f"cluster/{shop}/Pod/web"},
        "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1},
    }
    assert list(result["partialFingerprints"]) == ["primaryLocationLineHash"]


def test_published_reports_follow_the_findings_and_count_passes(cluster, api, namespace, audit, binary):
    shop = namespace()
    add_pods(api, api.create(workload("Deployment", "web"), shop).check())
    api.create(manifest("v1", "Pod", "clean", spec=spec(SCRATCH)), shop).check()
    publish = ("-n", shop, "--level", "strict", "--publish")
    refused = audit(*publish)
    assert refused.returncode == 2
    assert "the cluster has no reports.openreports.io" in refused.stderr

    with custom_kind(api, "openreports.io", "Report", "reports", "v1alpha1"):
        path = f"/apis/openreports.io/v1alpha1/namespaces/{shop}/reports"
        foreign = manifest("openreports.io/v1alpha1", "Report", "other", scope={"name": "another tool's"})
        api.request("POST", path, foreign).check()

        def reports():
            assert audit(*publish).returncode == 0
            return {report["scope"]["name"]: report for report in api.request("GET", path).check()["items"]}

        first, rules = reports(), len(run(binary, "rules").stdout.splitlines())
        assert sorted(first) == ["another tool's", "clean", "web"]
        assert first["web"]["scope"]["uid"] == api.get("Deployment", "web", shop).check()["metadata"]["uid"]
        assert first["web"]["summary"] == {"fail": 1, "warn": 0, "skip": 0, "pass": rules - 1, "error": 0}
        assert [result["result"] for result in first["web"]["results"]] == ["fail"] + ["pass"] * (rules - 1)
        assert first["web"]["results"][0]["policy"] == "host-path"
        assert first["clean"]["summary"]["pass"] == rules
        assert audit(*publish, "--fail-on", "fault").returncode == 1

        api.delete("Pod", "clean", shop, gracePeriodSeconds="0").check()
        second = reports()
        assert sorted(second) == ["another tool's", "web"]
        assert second["web"]["metadata"]["uid"] == first["web"]["metadata"]["uid"]
