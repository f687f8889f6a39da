"""The Pods that claim-use and mount-spec say will wait for ever, on a real node. One node cannot show Multi-Attach."""

import json

import pytest

from lab import disks, pods
from lab.cluster import manifest
from lab.process import eventually, run

IMAGE = "10.200.0.1:5000/tools:root"


def pod_spec(claim, volumes, **container):
    """Mounts the volumes in turn, each of which is the claim."""
    mounts = [{"name": name, "mountPath": f"/{at}"} for at, name in enumerate(volumes)]
    return {
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 0,
        "containers": [
            {"name": "app", "image": IMAGE, "command": ["sleep", "inf"], "volumeMounts": mounts, **container}
        ],
        "volumes": [{"name": name, "persistentVolumeClaim": {"claimName": claim}} for name in dict.fromkeys(volumes)],
    }


def codes(binary, *objects):
    text = "\n".join(map(json.dumps, objects))
    checked = run(binary, "check", "--output=json", "--fail-on=never", "-", stdin=text)
    return [finding["code"] for finding in json.loads(checked.stdout)["findings"]]


@pytest.fixture
def home(cluster, zoo):
    home = cluster.namespace("ignore")
    cluster.api.create(disks.storage_class(home)).check()
    yield home
    pods.clear(cluster, home)


def test_a_surge_waits_for_the_claim_until_the_strategy_is_recreate(api, binary, home):
    claim = disks.claim("data", storageClassName=home, accessModes=["ReadWriteOncePod"])
    template = {"metadata": {"labels": {"app": "a"}}, "spec": pod_spec("data", ["data"])}
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
    deployment = manifest("apps/v1", "Deployment", "a", spec=spec)
    assert codes(binary, claim, deployment) == ["claim-use/surge"]
    for item in claim, deployment:
        api.create(item, home).check()

    def running_versions():
        running = [pod for pod in api.list("Pod", home) if pod["status"]["phase"] == "Running"]
        return [pod["metadata"]["labels"].get("version") for pod in running]

    eventually(lambda: running_versions() == [None], "the first Pod", timeout=pods.PATIENCE)
    api.patch("Deployment", "a", {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}, home).check()
    eventually(
        lambda: "ReadWriteOncePod" in json.dumps([pod["status"] for pod in api.list("Pod", home)]), "the refusal"
    )
    assert running_versions() == [None]

    mended = api.patch("Deployment", "a", {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}}, home)
    assert codes(binary, claim, mended.check()) == []
    eventually(lambda: running_versions() == ["2"], "the update", timeout=pods.PATIENCE)


def test_one_claim_as_two_volumes_is_never_set_up(cluster, api, binary, home):
    for name, volumes, expected in ("twice", "ab", ["claim-use/twice"]), ("once", "aa", []):
        claim = disks.claim(name, storageClassName=home)
        pod = manifest("v1", "Pod", name, spec=pod_spec(name, volumes))
        assert codes(binary, claim, pod) == expected
        api.create(claim, home).check()
        pods.create(cluster, pod, home).check()
        # The second Pod is made only when the kubelet has the first, so it is the first's measure of time.
        eventually(lambda name=name: api.get("Pod", name, home).body["status"].get("startTime"), timeout=pods.PATIENCE)

    def phase(name):
        return api.get("Pod", name, home).body["status"]["phase"]

    eventually(lambda: phase("once") == "Running", timeout=pods.PATIENCE)
    assert phase("twice") == "Pending"


def test_a_claim_with_a_file_system_is_no_device(cluster, api, binary, home):
    claim = disks.claim("data", storageClassName=home)
    spec = pod_spec("data", ["data"], volumeMounts=[], volumeDevices=[{"name": "data", "devicePath": "/dev/data"}])
    pod = manifest("v1", "Pod", "device", spec=spec)
    assert codes(binary, claim, pod) == ["mount-spec/volume-mode"]
    api.create(claim, home).check()
    pods.create(cluster, pod, home).check()
    words = "has volumeMode Filesystem, but is specified in volumeDevices"
    eventually(lambda: words in json.dumps(api.list("Event", home)), words, timeout=pods.PATIENCE)
