"""What `explain` says of a manifest's mounts."""

import json

import pytest

from lab.cluster import manifest
from lab.process import run

CLAIM = {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
MOUNTS = [{"name": "data", "mountPath": "/data"}, {"name": "login", "mountPath": "/login"}]


def explain(binary, security, *options):
    spec = {
        "securityContext": security,
        "containers": [{"name": "app", "image": "app", "volumeMounts": MOUNTS}],
        "volumes": [{"name": "login", "secret": {"secretName": "db-password"}}],
    }
    workload = manifest(
        "apps/v1", "StatefulSet", "db", spec={"template": {"spec": spec}, "volumeClaimTemplates": [CLAIM]}
    )
    return run(binary, "explain", *options, "-", stdin=json.dumps(workload)).stdout


def test_names_the_secret_beside_its_volume(binary):
    assert '    /login: volume "login" (Secret "db-password"), read-only, refreshes' in explain(binary, {}).splitlines()


@pytest.mark.parametrize(
    ("security", "access", "line"),
    [
        ({"runAsUser": 1000}, "no", "cannot write: a new volume belongs to root, and the Pod has no fsGroup"),
        ({"runAsUser": 1000, "fsGroup": 2000}, "yes", "can write: the kubelet gives the volume to fsGroup 2000"),
        ({}, "maybe", "can write only if the image starts as root, or the volume allows its user"),
    ],
)
def test_says_who_can_write_a_disk_and_why(binary, security, access, line):
    assert f'    /data: volume "data" (a claim of its own)\n      {line}\n' in explain(binary, security)
    [workload] = json.loads(explain(binary, security, "--output=json"))["workloads"]
    writes = {mount["path"]: mount["write"] for mount in workload["before"][0]["mounts"]}
    assert (writes["/data"]["access"], writes["/login"]) == (access, None)
