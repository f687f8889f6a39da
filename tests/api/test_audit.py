"""`volwarden audit`, and `check --cluster`, against a real API server."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import disks, image
from lab import webhook as lab_webhook
from lab.audited import SCRATCH, add_pods, findings, owned, pod, spec, workload
from lab.cluster import control_plane, manifest
from lab.custom import custom_kind
from lab.image import Image
from lab.process import eventually, run
from lab.tools import tool

RBAC = "rbac.authorization.k8s.io/v1"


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


def binding(name, role, account):
    role_ref = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": role}
    return manifest(RBAC, "RoleBinding", name, roleRef=role_ref, subjects=[{"kind": "ServiceAccount", "name": account}])


def deployment_with_pods(api, namespace):
    add_pods(api, api.create(workload("Deployment", "web"), namespace).check())


def test_findings_come_once_for_each_workload_with_or_without_pods(api, namespace, volwarden):
    shop = namespace()
    deployment_with_pods(api, shop)
    api.create(workload("ReplicaSet", "idle"), shop).check()
    job = {"spec": {"template": {"spec": spec(restartPolicy="Never")}}}
    api.create(
        manifest("batch/v1", "CronJob", "nightly", spec={"schedule": "@daily", "jobTemplate": job}), shop
    ).check()
    for name in "bare", "done":
        api.create(pod(name), shop).check()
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
        api.create(pod("web"), name).check()

    def actions(*flags):
        found = dict(findings(volwarden("audit", "-A", "-o", "json", *flags), "namespace", "action"))
        return [found.get(name) for name in spaces]

    api.create(manifest("v1", "ServiceAccount", "default"), "kube-system").check()
    api.create(pod("web"), "kube-system").check()
    everywhere = volwarden("audit", "-A")
    assert "kube-system" not in everywhere.stdout
    assert "excluded or at level ignore: kube-system, level-ignore" in everywhere.stderr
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
    result = volwarden("audit", "-o", "json", kubeconfig=developer)
    assert findings(result, "kind", "name", "rule") == [("Deployment", "web", "host-path")]
    for unseen in f"get namespace {shop}", "list secrets", "list clusterrolebindings", "list mutatingwebhook":
        assert f"you may not {unseen}" in result.stderr

    everywhere = volwarden("audit", "-A", kubeconfig=developer)
    assert everywhere.returncode == 2 and f"Deployment {shop}/web" in everywhere.stdout
    assert f"error: could see only some of what was asked: you may not list pods outside namespace {shop}" in (
        everywhere.stderr
    )
    lenient = volwarden("audit", "--fail-on", "never", kubeconfig=developer)
    assert lenient.returncode == 2 and "you may not list every kind of workload" in lenient.stderr
    assert ("x", "missing-reference") in findings(volwarden("audit", "-n", shop, "-o", "json"), "name", "rule")


def test_pods_whose_account_was_bound_after_their_token_was_withheld_are_named(cluster, api, namespace, volwarden):
    shop = namespace("strict")
    replicas = api.create(workload("ReplicaSet", "web", SCRATCH), shop).check()
    with lab_webhook.volwarden(cluster):
        for name in "web-1", "web-2":
            plain = owned(manifest("v1", "Pod", name, spec={"containers": [{"name": "app", "image": "app"}]}), replicas)
            assert api.create(plain, shop).check()["spec"]["automountServiceAccountToken"] is False
    assert findings(volwarden("audit", "-n", shop, "-o", "json")) == []

    api.create(binding("late", "any", "default"), shop).check()
    [(rule, name, message)] = findings(volwarden("audit", "-n", shop, "-o", "json"), "rule", "name", "message")
    assert (rule, name) == ("token-automount", "web")
    assert message.endswith("(Pods: web-1, web-2)")


def test_every_page_is_read_behind_a_progress_bar(cluster, api, namespace, binary):
    shop = namespace("ignore")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: api.create(pod(f"p{n}"), shop).check(), range(520)))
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


def test_check_asks_the_cluster_for_what_the_files_lack(api, namespace, volwarden):
    shop = namespace("strict")
    volume = {"configMap": {"name": "settings", "items": [{"key": "wanted", "path": "wanted"}]}}
    web = manifest("v1", "Pod", "web", spec=spec(volume))

    def check(*objects):
        text = "\n".join(map(json.dumps, objects))
        return findings(volwarden("check", "--cluster", "-n", shop, "-o", "json", "-", stdin=text), "rule", "action")

    assert check(web) == [("missing-reference", "warn")]
    api.create(manifest("v1", "ConfigMap", "settings", data={"wanted": "1"}), shop).check()
    assert check(web) == []
    assert check(web, manifest("v1", "ConfigMap", "settings", data={"other": "1"})) == [("missing-reference", "warn")]
    assert check(pod("web")) == [("host-path", "deny")], "the namespace's label counts"

    api.create(manifest("v1", "ServiceAccount", "app"), shop).check()
    web["spec"] |= {"serviceAccountName": "app", "automountServiceAccountToken": None}
    assert check(web) == [("token-automount", "fix")]
    api.create(binding("app", "any", "app"), shop).check()
    assert check(web) == []


def test_custom_workloads_are_found_by_their_pods_or_their_template(api, namespace, volwarden, tmp_path):
    shop, knative = namespace(), "serving.knative.dev"

    def create(kind, name, api_version, owner=None, **spec):
        item = workload(kind, name, api_version=api_version)
        item["spec"] = spec or item["spec"]
        path = f"/apis/{api_version}/namespaces/{shop}/{kind.lower()}s"
        return api.request("POST", path, owned(item, owner) if owner else item).check()

    policy = tmp_path / "policy.yaml"
    policy.write_text(
        "workloads: [{group: lab.test, kind: Fleet, template: /spec/ship}, {group: lab.test, kind: Flet}]"
    )
    with (
        custom_kind(api, "argoproj.io", "Rollout", "rollouts"),
        custom_kind(api, "lab.test", "Fleet", "fleets"),
        custom_kind(api, knative, "Configuration", "configurations"),
        custom_kind(api, knative, "Revision", "revisions"),
    ):
        add_pods(api, create("Rollout", "running", "argoproj.io/v1"))
        create("Rollout", "idle", "argoproj.io/v1")
        create("Rollout", "hollow", "argoproj.io/v1", workloadRef={"name": "other"})
        create("Fleet", "own", "lab.test/v1", ship={"spec": spec()})
        revision = create("Revision", "shop-1", f"{knative}/v1", create("Configuration", "shop", f"{knative}/v1"))
        add_pods(api, create("Deployment", "shop-1", "apps/v1", revision))
        result = volwarden("audit", "-n", shop, "--policy", policy, "-o", "json")

    in_template = "/spec/template/spec/volumes/0/hostPath/path"
    assert findings(result, "kind", "name", "pointer") == [
        ("Configuration", "shop", in_template),
        ("Fleet", "own", "/spec/ship/spec/volumes/0/hostPath/path"),
        ("Rollout", "idle", in_template),
        ("Rollout", "running", in_template),
    ]
    assert result.stderr.splitlines() == [
        "note: the policy's workload Flet of lab.test is no kind of this cluster",
        f"note: Rollout {shop}/hollow was passed over: it holds no Pod template",
    ]


def test_another_projects_api_that_is_down_does_not_end_the_audit(api, namespace, volwarden):
    shop = namespace()
    api.create(pod("web"), shop).check()
    served = {"group": "apps.openshift.io", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    served["service"] = {"namespace": shop, "name": "absent"}
    api.create(manifest("apiregistration.k8s.io/v1", "APIService", "v1.apps.openshift.io", spec=served)).check()
    eventually(lambda: "apps.openshift.io" in api.request("GET", "/apis").text, "the group to be announced")
    result = volwarden("audit", "-n", shop, "-o", "json")
    api.delete("APIService", "v1.apps.openshift.io").check()
    eventually(lambda: "apps.openshift.io" not in api.request("GET", "/apis").text, "the group to go")
    assert findings(result, "name") == [("web",)]
    assert result.stderr.startswith("note: cannot list the kinds of apps.openshift.io: ")


def test_a_claim_that_an_update_would_share_shows_though_the_pods_run(api, namespace, volwarden):
    shop = namespace()
    api.create(manifest("storage.k8s.io/v1", "StorageClass", shop, provisioner="ebs.csi.aws.com")).check()
    api.create(disks.claim("data", storageClassName=shop), shop).check()
    volume = {"persistentVolumeClaim": {"claimName": "data"}}
    add_pods(api, api.create(workload("Deployment", "web", volume), shop).check(), volume)
    assert findings(volwarden("audit", "-n", shop, "-o", "json"), "name", "code") == [("web", "claim-use/surge")]
    api.patch("Deployment", "web", {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}}, shop).check()
    assert findings(volwarden("audit", "-n", shop, "-o", "json")) == []


def test_with_images_it_knows_who_reads_a_secret(api, namespace, volwarden, registry, tmp_path):
    shop = namespace()
    layers = [image.accounts({"app": [101, 102]}), image.files({"/start": "#!/bin/sh\n"})]
    reference = registry.push("audited:1", Image(layers, user="app", entrypoint=["/start"]))
    api.create(manifest("v1", "Secret", "key", stringData={"key": "x"}), shop).check()
    api.create(manifest("v1", "Pod", "web", spec=spec({"secret": {"secretName": "key"}}, reference)), shop).check()

    def secrets(*flags):
        return json.loads(volwarden("audit", "-n", shop, "-o", "json", *flags).stdout)["secrets"]

    nothing = {"total": 1, "closed": 0, "fixed": 0, "assumed": 0, "open": {}}
    assert secrets() == {**nothing, "open": {"image-unread": 1}}
    assert secrets("--images", "--registry-ca", registry.ca, "--image-cache", tmp_path) == {**nothing, "fixed": 1}
