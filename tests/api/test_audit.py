"""`volwarden audit`, and `check --cluster`, against a real API server."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.cluster import control_plane, manifest
from lab.process import eventually, run
from lab.reports import BASE, create_definition
from lab.tools import tool

RBAC = "rbac.authorization.k8s.io/v1"
HOST_PATH = {"hostPath": {"path": "/srv", "type": "Directory"}}


@pytest.fixture(scope="module")
def cluster():
    """One of its own, so that `-A` sees no other test's Pods."""
    with control_plane() as cluster:
        yield cluster


@pytest.fixture
def volwarden(cluster, binary):
    def call(*arguments, kubeconfig=None, stdin=""):
        return run(binary, *arguments, env=cluster.env(kubeconfig), stdin=stdin, check=False)

    return call


def findings(result, *keys):
    assert result.returncode != 2, result.stderr
    return [tuple(finding[key] for key in keys) for finding in json.loads(result.stdout)["findings"]]


def spec(volume=HOST_PATH, **fields):
    container = {"name": "app", "image": "app", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    volumes = [{"name": "data", **volume}]
    return {"containers": [container], "volumes": volumes, "automountServiceAccountToken": False, **fields}


def owned(item, owner):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    item["metadata"]["ownerReferences"] = [{**reference, **{key: owner["metadata"][key] for key in ("name", "uid")}}]
    return item


def workload(kind, name):
    template = {"metadata": {"labels": {"app": name}}, "spec": spec()}
    return manifest("apps/v1", kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template})


def binding(name, role, account):
    role_ref = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": role}
    return manifest(RBAC, "RoleBinding", name, roleRef=role_ref, subjects=[{"kind": "ServiceAccount", "name": account}])


def deployment_with_pods(api, namespace):
    """As its controllers would make it: this lab runs none."""
    deployment = api.create(workload("Deployment", "web"), namespace).check()
    replicas = api.create(owned(workload("ReplicaSet", "web-abc"), deployment), namespace).check()
    for name in "web-abc-1", "web-abc-2":
        pod = manifest("v1", "Pod", name, labels={"pod-template-hash": "abc"}, spec=spec())
        api.create(owned(pod, replicas), namespace).check()


def test_findings_come_once_for_each_workload_with_or_without_pods(api, namespace, volwarden):
    shop = namespace()
    deployment_with_pods(api, shop)
    api.create(workload("ReplicaSet", "idle"), shop).check()
    job = {"spec": {"template": {"spec": spec(restartPolicy="Never")}}}
    api.create(
        manifest("batch/v1", "CronJob", "nightly", spec={"schedule": "@daily", "jobTemplate": job}), shop
    ).check()
    for name in "bare", "done":
        api.create(manifest("v1", "Pod", name, spec=spec()), shop).check()
    api.patch("Pod", "done/status", {"status": {"phase": "Succeeded"}}, shop).check()

    assert findings(volwarden("audit", "-n", shop, "-o", "json"), "kind", "name", "rule", "pointer", "file") == [
        ("CronJob", "nightly", "host-path", "/spec/jobTemplate/spec/template/spec/volumes/0/hostPath/path", None),
        ("Deployment", "web", "host-path", "/spec/template/spec/volumes/0/hostPath/path", None),
        ("Pod", "bare", "host-path", "/spec/volumes/0/hostPath/path", None),
        ("ReplicaSet", "idle", "host-path", "/spec/template/spec/volumes/0/hostPath/path", None),
    ]
    human = volwarden("audit", "-n", shop)
    assert (human.returncode, human.stderr) == (1, "")
    assert f"Deployment {shop}/web (2 Pods, level safe)\n  warn[host-path]: " in human.stdout


def test_each_namespace_has_its_own_level_unless_one_is_given(api, namespace, volwarden):
    spaces = [namespace(level, f"level-{level}") for level in ("ignore", "safe", "strict")]
    for name in spaces:
        api.create(manifest("v1", "Pod", "web", spec=spec()), name).check()

    def actions(*flags):
        found = dict(findings(volwarden("audit", "-A", "-o", "json", *flags), "namespace", "action"))
        return [found.get(name) for name in spaces]

    api.create(manifest("v1", "ServiceAccount", "default"), "kube-system").check()
    api.create(manifest("v1", "Pod", "web", spec=spec()), "kube-system").check()
    assert "kube-system" not in volwarden("audit", "-A").stdout
    assert "kube-system" in volwarden("audit", "-n", "kube-system").stdout
    assert actions() == [None, "warn", "deny"]
    assert actions("--level", "strict") == ["deny", "deny", "deny"]
    assert actions("--minimum-level", "safe", "--exclude-namespace", "level-safe") == ["warn", None, "deny"]


def test_namespace_rights_are_enough_and_the_rest_is_named(cluster, api, namespace, volwarden):
    shop = namespace("strict")
    deployment_with_pods(api, shop)
    api.create(
        manifest("v1", "Pod", "x", spec=spec({"secret": {"secretName": "absent", "defaultMode": 0o400}})), shop
    ).check()
    api.create(manifest("v1", "ServiceAccount", "dev"), shop).check()
    developer = cluster.kubeconfig_for(shop, "dev")
    refused = volwarden("audit", kubeconfig=developer)
    assert (refused.returncode, refused.stderr) == (2, f"error: you may not list pods in namespace {shop}\n")

    api.create(
        manifest(RBAC, "Role", "pods", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]), shop
    ).check()
    api.create(binding("pods", "pods", "dev"), shop).check()
    eventually(lambda: volwarden("audit", kubeconfig=developer).returncode == 1, "the binding to come into force")
    for flags, named in [((), f"get namespace {shop}"), (("-A",), f"list pods outside namespace {shop}")]:
        result = volwarden("audit", "-o", "json", *flags, kubeconfig=developer)
        assert findings(result, "kind", "name", "rule") == [("Deployment", "web", "host-path")]
        for unseen in named, "list secrets", "list clusterrolebindings":
            assert f"you may not {unseen}" in result.stderr
    assert ("x", "missing-reference") in findings(volwarden("audit", "-n", shop, "-o", "json"), "name", "rule")


def test_pods_whose_account_was_bound_after_their_token_was_withheld_are_named(api, namespace, volwarden, webhook):
    shop = namespace()
    replicas = api.create(workload("ReplicaSet", "web"), shop).check()
    plain = {"containers": [{"name": "app", "image": "app"}]}
    for name in "web-1", "web-2":
        pod = owned(manifest("v1", "Pod", name, spec=plain), replicas)
        eventually(
            lambda pod=pod: "annotations" in api.create(pod, shop, dry_run=True).check()["metadata"], "the caches"
        )
        api.create(pod, shop).check()
    assert findings(volwarden("audit", "-n", shop, "-o", "json")) == []

    api.create(binding("late", "any", "default"), shop).check()
    [(rule, name, message)] = findings(volwarden("audit", "-n", shop, "-o", "json"), "rule", "name", "message")
    assert (rule, name) == ("token-automount", "web")
    assert message.endswith("(Pods: web-1, web-2)")


def test_every_page_is_read_behind_a_progress_bar(cluster, api, namespace, binary):
    shop = namespace("ignore")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: api.create(manifest("v1", "Pod", f"p{n}", spec=spec()), shop).check(), range(520)))
    screen, terminal = pty.openpty()
    command = [binary, "audit", "-n", shop, "--level", "safe", "-o", "json"]
    result = subprocess.run(command, env={**cluster.env(), "TERM": "xterm"}, stdout=subprocess.PIPE, stderr=terminal)
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert len(findings(result)) == 520
    assert "/520 Pods" in shown


def test_kubectl_runs_it_as_a_plugin(cluster, namespace, binary, tmp_path):
    (tmp_path / "kubectl-volwarden").symlink_to(binary.resolve())
    env = {**cluster.env(tmp_path / "absent"), "PATH": str(tmp_path)}
    result = run(tool("kubectl"), "volwarden", "audit", "-n", namespace(), "--kubeconfig", cluster.kubeconfig, env=env)
    assert result.stdout == "Checked 0 workloads in 0 namespaces: no findings.\n"


def test_an_absent_namespace_is_an_error(volwarden):
    result = volwarden("audit", "-n", "absent")
    assert (result.returncode, result.stderr) == (2, "error: the cluster has no namespace absent\n")


def test_published_reports_follow_the_findings(cluster, api, namespace, volwarden):
    shop = namespace()
    deployment_with_pods(api, shop)
    api.create(manifest("v1", "Pod", "bare", spec=spec()), shop).check()
    publish = ("audit", "-n", shop, "--level", "strict", "--publish")
    refused = volwarden(*publish)
    assert refused.returncode == 2
    assert "the cluster has no reports.openreports.io" in refused.stderr

    create_definition(cluster)
    path = f"{BASE}/namespaces/{shop}/reports"
    foreign = manifest("openreports.io/v1alpha1", "Report", "other", scope={"name": "another tool's"})
    api.request("POST", path, foreign).check()

    def reports():
        assert volwarden(*publish).returncode == 0
        return {report["scope"]["name"]: report for report in api.request("GET", path).check()["items"]}

    first = reports()
    assert sorted(first) == ["another tool's", "bare", "web"]
    assert first["web"]["scope"]["uid"] == api.get("Deployment", "web", shop).check()["metadata"]["uid"]
    assert first["web"]["summary"]["fail"] == 1
    assert [(result["policy"], result["result"]) for result in first["web"]["results"]] == [("host-path", "fail")]

    api.delete("Pod", "bare", shop, gracePeriodSeconds="0").check()
    second = reports()
    assert sorted(second) == ["another tool's", "web"]
    assert second["web"]["metadata"]["uid"] == first["web"]["metadata"]["uid"]


def test_check_asks_the_cluster_for_what_the_files_lack(api, namespace, volwarden):
    shop = namespace("strict")
    volume = {"configMap": {"name": "settings", "items": [{"key": "wanted", "path": "wanted"}]}}
    pod = manifest("v1", "Pod", "web", spec=spec(volume))

    def check(*objects):
        text = "\n".join(map(json.dumps, objects))
        return findings(volwarden("check", "--cluster", "-n", shop, "-o", "json", "-", stdin=text), "rule", "action")

    assert check(pod) == [("missing-reference", "warn")]
    api.create(manifest("v1", "ConfigMap", "settings", data={"wanted": "1"}), shop).check()
    assert check(pod) == []
    assert check(pod, manifest("v1", "ConfigMap", "settings", data={"other": "1"})) == [("missing-reference", "warn")]
    assert check(manifest("v1", "Pod", "web", spec=spec())) == [("host-path", "deny")], "the namespace's label counts"

    api.create(manifest("v1", "ServiceAccount", "app"), shop).check()
    pod["spec"] |= {"serviceAccountName": "app", "automountServiceAccountToken": None}
    assert check(pod) == [("token-automount", "fix")]
    api.create(binding("app", "any", "app"), shop).check()
    assert check(pod) == []
