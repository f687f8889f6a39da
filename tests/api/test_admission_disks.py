"""Claims, classes and volumes as facts at admission."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import disks
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.process import eventually
from lab.usage import metric

RBAC = "rbac.authorization.k8s.io/v1"
POLICY = {"fsGroup": {"provisioners": [disks.PROVISIONER]}, "images": {"wait": "20s"}}
VALUES = {"policy": POLICY, "webhook": {"timeoutSeconds": 30}}


def fs_group(api, namespace, claim):
    """That of a Pod whose user must write the claim."""
    spec = {
        "automountServiceAccountToken": False,
        "securityContext": {"runAsUser": 101, "runAsGroup": 101},
        "containers": [{"name": "a", "image": "a", "volumeMounts": [{"name": "disk", "mountPath": "/disk"}]}],
        "volumes": [{"name": "disk", "persistentVolumeClaim": {"claimName": claim}}],
    }
    made = api.create(manifest("v1", "Pod", "a", spec=spec), namespace, dry_run=True).check()
    return made["spec"]["securityContext"].get("fsGroup")


@pytest.fixture
def home(api, namespace):
    """A namespace at `strict`, with a class of its name."""
    name = namespace("strict")
    api.create(disks.storage_class(name)).check()
    return name


def test_a_claim_or_a_waiting_volume_made_just_before_the_pod_is_found(cluster, api, home, binary):
    def trial(number):
        name = f"c{number}"
        if number % 2:
            owner = {"namespace": home, "name": name}
            api.create(disks.volume(f"{home}-{name}", cluster.folder, claimRef=owner)).check()
        api.create(disks.claim(name, storageClassName=home), home).check()
        return fs_group(api, home, name)

    with lab_webhook.volwarden(cluster, POLICY, values=VALUES), ThreadPoolExecutor(16) as pool:
        assert list(pool.map(trial, range(128))) == [101, None] * 64
        assert fs_group(api, home, "absent") is None


def test_without_the_right_to_read_disks_it_is_ready_and_leaves_them_alone(cluster, api, home, binary):
    def rules(*resources):
        return [{"apiGroups": ["*"], "resources": resources, "verbs": ["list", "watch"]}]

    needed = "serviceaccounts", "rolebindings", "clusterrolebindings"
    optional = "persistentvolumeclaims", "persistentvolumes", "storageclasses"
    api.create(manifest(RBAC, "ClusterRole", home, rules=rules(*needed, *optional))).check()
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": home}]
    role = {"kind": "ClusterRole", "name": home}
    api.create(manifest(RBAC, "ClusterRoleBinding", home, subjects=subjects, roleRef=role)).check()
    api.create(disks.claim("new", storageClassName=home), home).check()
    kubeconfig = cluster.kubeconfig_for(home, "default")

    with lab_webhook.serve(cluster, POLICY, kubeconfig=kubeconfig) as server:
        with lab_webhook.register(cluster, *lab_webhook.configurations(server.url, server.authority, VALUES)):
            assert eventually(lambda: fs_group(api, home, "new")) == 101
            api.patch("ClusterRole", home, {"rules": rules(*needed)}).check()
            # Its watches are still open, but the check that a new disk needs is refused.
            eventually(lambda: fs_group(api, home, "new") is None, timeout=10)

    with lab_webhook.serve(cluster, POLICY, kubeconfig=kubeconfig) as server:
        with lab_webhook.register(cluster, *lab_webhook.configurations(server.url, server.authority, VALUES)):
            assert metric(server, "cache_synced", resource="persistentvolumeclaims") == [0]
            assert fs_group(api, home, "new") is None
