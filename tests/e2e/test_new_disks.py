"""A user other than root can write a new disk, and no other disk is touched."""

import pytest
import yaml

from lab import cases, chart, disks, pods
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.process import eventually

DATABASE = """
selector: {matchLabels: &labels {app: database}}
template:
  metadata: {labels: *labels}
  spec:
    terminationGracePeriodSeconds: 0
    securityContext: {runAsUser: 101, runAsGroup: 101}
    containers:
      - name: app
        image: lab.test/busybox:user
        command: [sh, -ec, 'umask 077; mktemp -p /disk >/dev/null; stat -c %a /disk/tmp.*; touch /tmp/ready; sleep inf']
        readinessProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1}
        volumeMounts: [{name: disk, mountPath: /disk}]
"""
SNAPSHOT = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "yesterday"}


def new_class(api, name):
    api.create(disks.storage_class(name)).check()
    return name


def writer(claim):
    """A Pod that must write this claim."""
    spec = yaml.safe_load(DATABASE)["template"]["spec"]
    spec["volumes"] = [{"name": "disk", "persistentVolumeClaim": {"claimName": claim}}]
    return manifest("v1", "Pod", "writer", spec={**spec, "automountServiceAccountToken": False})


def security_context(api, claim, home):
    return api.create(writer(claim), home, dry_run=True).check()["spec"]["securityContext"]


@pytest.fixture
def webhook(cluster, binary):
    with lab_webhook.volwarden(cluster, cases.POLICY) as server:
        yield server


def test_every_case_is_right(webhook, cluster):
    with cases.running(cluster, *((level, cases.DISKS) for level in ("ignore", "safe", "strict"))) as trials:
        assert cases.wrong(trials) == {}


def test_a_replacement_pod_gets_no_fs_group_and_finds_its_disk_as_it_was(webhook, cluster, api, namespace):
    home = namespace("safe")
    claim = disks.claim("disk", storageClassName=new_class(api, home))
    spec = {**yaml.safe_load(DATABASE), "volumeClaimTemplates": [claim]}
    api.create(manifest("apps/v1", "StatefulSet", "database", spec=spec), home).check()
    [first] = pods.wait(cluster, home).values()
    assert pods.works(first), pods.story(cluster, first)
    assert first["spec"]["securityContext"]["fsGroup"] == 101
    assert first["spec"]["securityContext"]["fsGroupChangePolicy"] == "OnRootMismatch"

    api.delete("Pod", "database-0", home).check()
    eventually(lambda: api.get("Pod", "database-0", home).check()["metadata"]["uid"] != first["metadata"]["uid"])
    [second] = pods.wait(cluster, home).values()
    assert pods.works(second), pods.story(cluster, second)
    assert "fsGroup" not in second["spec"]["securityContext"]
    assert pods.log(cluster, second).split() == ["600", "600"]


def test_a_claim_that_may_hold_data_gets_no_fs_group(webhook, cluster, api, namespace):
    home = namespace("strict")
    empty, waited_for = new_class(api, home), new_class(api, f"{home}-waiting")
    api.create(disks.volume(waited_for, disks.used_folder(cluster), storageClassName=waited_for)).check()
    reserved = {"storageClassName": new_class(api, f"{home}-reserved")}
    owner = {"namespace": home, "name": "reserved"}
    api.create(disks.volume(f"{home}-reserved", disks.used_folder(cluster), claimRef=owner, **reserved)).check()
    restored = disks.claim("restored", storageClassName=empty)
    restored["metadata"]["labels"] = {"velero.io/restore-name": "yesterday"}
    claims = [
        disks.claim("snapshot", storageClassName=empty, dataSource=SNAPSHOT),
        disks.claim("selected", storageClassName=empty, selector={"matchLabels": {"disk": "old"}}),
        disks.claim("named", storageClassName=empty, volumeName="old"),
        disks.claim("shared", storageClassName=empty, accessModes=["ReadWriteMany"]),
        disks.claim("waited-for", storageClassName=waited_for),
        disks.claim("reserved", **reserved),
        restored,
        disks.claim("new", storageClassName=empty),
    ]
    for claim in claims:
        api.create(claim, home).check()
    eventually(lambda: "fsGroup" in security_context(api, "new", home), "the new claim to get an fsGroup")
    names = [claim["metadata"]["name"] for claim in claims]
    assert [name for name in names if "fsGroup" in security_context(api, name, home)] == ["new"]


@pytest.mark.parametrize("revoked", [None, "persistentvolumeclaims", "persistentvolumes", "storageclasses"])
def test_without_a_right_no_pod_is_changed_or_refused_for_a_disk(cluster, api, binary, namespace, revoked):
    home = namespace("strict")
    rendered = chart.render(release=home, namespace=home)
    [account] = [item for item in rendered if item["kind"] == "ServiceAccount"]
    for item in rendered:
        for rule in item.get("rules", []):
            rule["resources"] = [name for name in rule["resources"] if name != revoked] or ["nothing"]
        if item["kind"] in ("ServiceAccount", "ClusterRole", "ClusterRoleBinding"):
            api.create(item, home).check()
    api.create(disks.claim("new", storageClassName=new_class(api, home)), home).check()

    kubeconfig = cluster.kubeconfig_for(home, account["metadata"]["name"])
    with lab_webhook.serve(cluster, cases.POLICY, kubeconfig=kubeconfig) as server:
        with lab_webhook.register(cluster, *lab_webhook.configurations(server.url, server.authority)):
            added = {"fsGroup", "fsGroupChangePolicy"} & set(security_context(api, "new", home))
    for kind in "ClusterRole", "ClusterRoleBinding":
        api.delete(kind, "", labelSelector=f"app.kubernetes.io/instance={home}").check()
    assert added == (set() if revoked else {"fsGroup", "fsGroupChangePolicy"})
