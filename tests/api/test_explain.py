"""How `explain KIND/NAME` finds its Pod, and what it asks for. tests/e2e/test_explain.py has the causes."""

import json

import pytest

from lab.cluster import manifest
from lab.custom import custom_kind
from lab.process import eventually, run

SPEC = {
    "containers": [{"name": "app", "image": "app", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}],
    "volumes": [{"name": "v", "secret": {"secretName": "absent"}}],
}
LABELS = {"app": "web"}
TEMPLATE = {"metadata": {"labels": LABELS}, "spec": SPEC}
SELECTED = {"selector": {"matchLabels": LABELS}, "template": TEMPLATE}
JOB = {"template": {**TEMPLATE, "spec": {**SPEC, "restartPolicy": "Never"}}}
CAUSE = 'cause: volume "v" needs Secret "absent", which does not exist'


@pytest.fixture
def explain(cluster, binary):
    def explain(*arguments, kubeconfig=None):
        return run(binary, "explain", *arguments, env=cluster.env(kubeconfig), check=False)

    return explain


def make(api, namespace, item, owner=None):
    """Create an object as its controller would."""
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
            key: owner["metadata"][key] for key in ("name", "uid")
        }
        item["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    return api.create(item, namespace).check()


def make_pod(api, namespace, name, owner, *, ready=False):
    template = owner["spec"]["template"]
    make(api, namespace, manifest("v1", "Pod", name, template["metadata"]["labels"], spec=template["spec"]), owner)
    if ready:
        status = {
            "name": "app",
            "image": "app",
            "imageID": "",
            "ready": True,
            "restartCount": 0,
            "state": {"running": {}},
        }
        api.patch(
            "Pod", f"{name}/status", {"status": {"phase": "Running", "containerStatuses": [status]}}, namespace
        ).check()


@pytest.mark.parametrize(
    ("word", "chain"),
    [
        ("deploy", [("apps/v1", "Deployment", SELECTED), ("apps/v1", "ReplicaSet", SELECTED)]),
        ("statefulsets.apps", [("apps/v1", "StatefulSet", {**SELECTED, "serviceName": "web"})]),
        ("ds", [("apps/v1", "DaemonSet", SELECTED)]),
        ("rc", [("v1", "ReplicationController", {"template": TEMPLATE})]),
        ("job", [("batch/v1", "Job", JOB)]),
        (
            "cronjob",
            [
                ("batch/v1", "CronJob", {"schedule": "* * * * *", "jobTemplate": {"spec": JOB}}),
                ("batch/v1", "Job", JOB),
            ],
        ),
    ],
)
def test_a_workload_is_explained_by_its_own_pod_that_fails(api, namespace, explain, word, chain):
    name, owner = namespace(), None
    for api_version, kind, spec in chain:
        owner = make(api, name, manifest(api_version, kind, "web", LABELS, spec=spec), owner)
    lines = explain("-n", name, f"{word}/web").stdout.splitlines()
    assert lines[:2] == [f"{chain[0][1]} {name}/web: it has no Pods", CAUSE]

    make_pod(api, name, "fails", owner)
    make_pod(api, name, "works", owner, ready=True)
    make_pod(api, name, "of-another", {**owner, "metadata": {"name": "another", "uid": "1"}})
    heading = f"{chain[0][1]} {name}/web (1 of 2 Pods in trouble), Pod fails: it is Pending, with no node"
    eventually(
        lambda: explain("-n", name, f"{word}/web").stdout.splitlines()[:2] == [heading, CAUSE], heading, timeout=10
    )


def test_a_custom_workload_is_explained_too(api, namespace, explain):
    name = namespace()
    with custom_kind(api, "argoproj.io", "Rollout", "rollouts"):
        make_pod(api, name, "fails", make(api, name, manifest("argoproj.io/v1", "Rollout", "web", spec=SELECTED)))
        eventually(lambda: CAUSE in explain("-n", name, "rollout/web").stdout, "the Pod to be listed", timeout=10)


def test_a_controller_that_is_refused_comes_first(api, namespace, explain):
    name = namespace()
    make(api, name, manifest("apps/v1", "Deployment", "web", spec=SELECTED))
    refusal = 'admission webhook "pods.strict.volwarden" denied the request: host-path: /etc'
    condition = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": refusal}
    api.patch("Deployment", "web/status", {"status": {"conditions": [condition]}}, name).check()
    assert (
        explain("-n", name, "deploy", "web").stdout.splitlines()[1]
        == f"cause: its controller cannot create a Pod: {refusal}"
    )


def test_the_right_to_get_the_pod_is_enough_and_the_kubeconfig_gives_the_namespace(cluster, api, namespace, explain):
    name = namespace()
    make(api, name, manifest("v1", "Pod", "web", spec=SPEC))
    kubeconfig = cluster.kubeconfig_for(name, "default")
    assert f"you may not get pods in namespace {name}" in explain("pod/web", kubeconfig=kubeconfig).stderr

    cluster.kubectl("create", "role", "get", "-n", name, "--verb=get", "--resource=pods")
    cluster.kubectl("create", "rolebinding", "get", "-n", name, "--role=get", f"--serviceaccount={name}:default")
    eventually(lambda: explain("pod/web", kubeconfig=kubeconfig).returncode == 0, "the binding to count")
    result = explain("pod/web", f"--kubeconfig={kubeconfig}", "--context=lab", "--output=json")
    assert json.loads(result.stdout)["workloads"][0]["namespace"] == name
    assert "you may not get secrets" in result.stderr and "you may not list events" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pod/absent"], "namespace default has no Pod absent"),
        (["widget/web"], '"widget" is no kind that holds Pods'),
        (["rollout/web"], "the cluster has no kind Rollout"),
        (["pod/web", "examples"], "give either files or objects"),
        (["deploy/web.yaml"], "deploy/web.yaml"),
    ],
)
def test_names_what_is_wrong_with_its_arguments(explain, arguments, cause):
    result = explain(*arguments)
    assert result.returncode == 2 and cause in result.stderr, result.stderr
