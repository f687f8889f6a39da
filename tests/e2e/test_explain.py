"""`explain pod/NAME` on Pods that really fail, each for another reason."""

import json
from pathlib import Path

import pytest

from lab import cases, disks, pods
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.process import eventually, run

FILE = Path(__file__).with_name("failing.yaml")
MARKS = {item["metadata"]["name"]: item["metadata"].get("annotations") for item in cases.load(FILE, "")}
MARKS = {name: marks for name, marks in MARKS.items() if marks}
SECRET_VALUE = "hunter2"
ATTACHED = {
    "capacity": {"storage": "1Gi"},
    "accessModes": ["ReadWriteOnce"],
    "csi": {"driver": "absent.lab.test", "volumeHandle": "a"},
}
SLEEPER = {"name": "app", "image": "lab.test/busybox:root", "command": ["sleep", "inf"]}


@pytest.fixture(scope="module")
def failing(cluster, zoo):
    """The namespace of the file's Pods, which all start together."""
    namespace = cluster.namespace("ignore")
    storage = [
        disks.storage_class(f"{namespace}-ext4", fsType="ext4"),
        disks.volume(namespace, disks.empty_folder(cluster), claimRef={"namespace": namespace, "name": "disk"}),
        disks.claim("disk", volumeName=namespace),
        manifest("v1", "PersistentVolume", "shared", spec=ATTACHED),
        disks.claim("shared", volumeName="shared"),
    ]
    for item in storage + cases.load(FILE, namespace):
        cluster.api.create(item, namespace).check()
    yield namespace
    pods.clear(cluster, namespace)


@pytest.fixture
def explain(cluster, binary):
    def explain(namespace, *arguments, kubeconfig=None):
        result = run(binary, "explain", "-n", namespace, *arguments, env=cluster.env(kubeconfig))
        assert SECRET_VALUE not in result.stdout + result.stderr
        return result.stdout

    return explain


def wait_for(api, namespace, name, sign):
    def story():
        events = api.list("Event", namespace, fieldSelector=f"involvedObject.name={name}")
        return json.dumps([api.get("Pod", name, namespace).check()["status"], events])

    eventually(lambda: sign in story(), f"{name} to show {sign}", timeout=pods.PATIENCE)


def assert_first_lines(text, words):
    first = "\n".join(text.splitlines()[:3])
    assert [word for word in words if word not in first] == [], text


@pytest.mark.parametrize("name", sorted(MARKS, key=lambda name: name == "evicted"))  # That one takes longest.
def test_gives_the_true_cause_in_its_first_lines(api, failing, explain, name):
    marks = MARKS[name]
    wait_for(api, failing, name, marks.get("explain/when", "exitCode"))
    assert_first_lines(explain(failing, f"pod/{name}"), marks["explain/says"].split("|"))
    [diagnosis] = json.loads(explain(failing, f"pod/{name}", "--output=json"))["workloads"]
    assert [*(cause["code"] for cause in diagnosis["causes"]), "none"][0] == marks["explain/code"], diagnosis


def test_with_the_image_the_cure_names_the_group(api, failing, explain, zoo):
    wait_for(api, failing, "locked-out-by-the-image", "exitCode")
    text = explain(failing, "pod/locked-out-by-the-image", "--images", f"--registry-ca={zoo.ca}")
    assert_first_lines(text, ["/data/password", "fsGroup: 1000"])


def test_the_view_role_is_enough_though_it_may_not_read_secrets(cluster, failing, explain):
    cluster.api.create(manifest("v1", "ServiceAccount", "on-call"), failing).check()
    cluster.kubectl(
        "create", "rolebinding", "view", "-n", failing, "--clusterrole=view", f"--serviceaccount={failing}:on-call"
    )
    kubeconfig = cluster.kubeconfig_for(failing, "on-call")
    on_call = cluster.api.impersonate(f"system:serviceaccount:{failing}:on-call")
    eventually(lambda: on_call.get("Pod", "healthy", failing).ok, "the binding to count")
    assert on_call.get("Secret", "login", failing).status == 403
    for name in "missing-secret", "missing-key-for-a-variable", "locked-out", "unbound-claim":
        wait_for(cluster.api, failing, name, MARKS[name].get("explain/when", "exitCode"))
        text = explain(failing, f"pod/{name}", kubeconfig=kubeconfig)
        assert_first_lines(text, MARKS[name]["explain/says"].split("|"))


def test_names_the_pod_that_holds_a_disk_on_another_node(api, failing, explain):
    """The controller is real, and the other node and the driver are only objects."""
    other = manifest("v1", "Node", "other")
    other["metadata"]["annotations"] = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    container = {**SLEEPER, "volumeMounts": [{"name": "v", "mountPath": "/data"}]}
    spec = {"containers": [container], "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "shared"}}]}
    try:
        api.create(other).check()
        eventually(lambda: api.get("PersistentVolumeClaim", "shared", failing).check()["status"]["phase"] == "Bound")
        api.create(manifest("v1", "Pod", "first", spec={**spec, "nodeName": "other"}), failing).check()
        [attachment] = eventually(lambda: api.list("VolumeAttachment"), "the first Pod's attachment")
        api.patch(
            "VolumeAttachment", attachment["metadata"]["name"] + "/status", {"status": {"attached": True}}
        ).check()
        api.create(manifest("v1", "Pod", "second", spec={**spec, "nodeName": "node"}), failing).check()
        wait_for(api, failing, "second", "Multi-Attach")
        assert_first_lines(
            explain(failing, "pod/second"), ["Multi-Attach", 'claim "shared"', 'Pod "first"', "Recreate"]
        )
    finally:
        for name in "first", "second":
            api.delete("Pod", name, failing, gracePeriodSeconds="0")
        api.delete("Node", "other")


def deployment(name, script):
    """Its program is in a ConfigMap, so that nothing in the Pod shows what it needs."""
    mounts = [{"name": "login", "mountPath": "/login"}, {"name": "script", "mountPath": "/script"}]
    spec = {
        "terminationGracePeriodSeconds": 0,
        "containers": [{**SLEEPER, "command": ["sh", "/script/run"], "volumeMounts": mounts}],
        "volumes": [
            {"name": "login", "secret": {"secretName": "login"}},
            {"name": "script", "configMap": {"name": name}},
        ],
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return [
        manifest("v1", "ConfigMap", name, data={"run": script}),
        manifest(
            "apps/v1", "Deployment", name, spec={"selector": {"matchLabels": {"app": name}}, "template": template}
        ),
    ]


def test_owns_up_where_an_assumed_fix_was_wrong(cluster, binary, explain):
    api, namespace = cluster.api, cluster.namespace("strict")
    items = [
        manifest("v1", "Secret", "login", stringData={"password": SECRET_VALUE}),
        *deployment("client", "cat /var/run/secrets/kubernetes.io/serviceaccount/token"),
        *deployment("switcher", "su app -c 'cat /login/password'"),
    ]
    try:
        with lab_webhook.volwarden(cluster):
            for item in items:
                api.create(item, namespace).check()
            eventually(lambda: len(api.list("Pod", namespace)) == 2, "the Pods")
        for pod in api.list("Pod", namespace):
            wait_for(api, namespace, pod["metadata"]["name"], "exitCode")

        text = explain(namespace, "deployment/switcher")
        assert_first_lines(text, ["cannot read /login/password", "since volwarden closed it", "volwarden/fs-group"])
        assert "against the template of ReplicaSet switcher-" in text and 'volume "login": mode 0644 -> 0640' in text

        assert_first_lines(
            explain(namespace, "deploy/client"), ["volwarden withheld it", "automountServiceAccountToken: true"]
        )
        cluster.kubectl(
            "create",
            "rolebinding",
            "late",
            "-n",
            namespace,
            "--clusterrole=view",
            f"--serviceaccount={namespace}:default",
        )
        eventually(
            lambda: "restart the Pod" in explain(namespace, "deploy/client").splitlines()[2], "the binding to count"
        )
    finally:
        pods.clear(cluster, namespace)
