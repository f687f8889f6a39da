"""The real image and chart on a real node. The tests take one release through its life, in order."""

import base64
import json
import re
import shlex
import tarfile

import pytest

from lab import ROOT, certs, chart
from lab.cluster import manifest
from lab.custom import custom_kind
from lab.installed import HOST, POD, SPEC, Release
from lab.process import eventually

IMAGE = ROOT / "target/volwarden-image.tar"


@pytest.fixture(scope="module")
def release(cluster, product_image):
    release = Release(cluster)
    try:
        release.notes = release.helm("install", None, "--create-namespace").stdout
        release.first_mode = release.mode(release.strict)
        yield release
    finally:
        release.uninstall()


def test_the_image_is_one_small_file_run_by_a_user_other_than_root():
    with tarfile.open(IMAGE) as archive:
        [index] = json.load(archive.extractfile("manifest.json"))
        [layer] = index["Layers"]
        [file] = tarfile.open(fileobj=archive.extractfile(layer)).getmembers()
        user = json.load(archive.extractfile(index["Config"]))["config"]["User"]
    assert (file.name, user) == ("volwarden", "65532:65532")
    assert file.size < 25_000_000


def test_the_first_pod_after_the_install_is_patched(release):
    assert release.first_mode == 0o640


def test_the_command_in_the_notes_draws_a_warning(release):
    command = re.search(r"kubectl (run .*?}')\n", release.notes, re.DOTALL)[1]
    assert 'secret-mode: volume "tls"' in release.cluster.kubectl(*shlex.split(command)).stderr


def test_no_admission_is_lost_in_an_upgrade_that_changes_the_policy_and_adds_webhooks(release):
    authority, entries = chart.authority(release.cluster), len(chart.bundles(release.cluster))
    policy = {"secretMode": "0440", "rules": {"host-path": "deny"}}
    options = {"missingReference": {"configMaps": True, "secrets": True}, "audit": {"enabled": True}}
    with release.steady_creation():
        release.helm("upgrade", {"policy": policy, **options})
        release.wait_until_settled()
    assert release.mode(release.strict) == 0o440
    assert len(chart.bundles(release.cluster)) == entries + 2
    assert chart.trusts_only(release.cluster, authority)
    host_path = {**POD, "spec": {**SPEC, "volumes": [{"name": "tls", "hostPath": {"path": "/etc"}}]}}
    assert "host-path" in release.api.create(host_path, release.safe, dry_run=True).message


def test_the_options_of_that_upgrade_have_the_rights_that_they_need(release):
    mounts = [{"name": "tls", "mountPath": "/key", "subPath": "key"}]  # It never refreshes, which the audit reports.
    spec = {**SPEC, "containers": [{"name": "app", "image": "app", "volumeMounts": mounts}]}
    answer = release.api.create(manifest("v1", "Pod", "stale", spec=spec), release.safe)
    assert any(warning.startswith("missing-reference:") for warning in answer.warnings), answer.warnings

    with custom_kind(release.api, "openreports.io", "Report", "reports", "v1alpha1"):
        release.kubectl("create", "job", "now", "--from=cronjob/volwarden-audit")
        release.kubectl("wait", "job/now", "--for=condition=Complete", "--timeout=60s")
        published = release.api.list("Report", release.safe)
    assert [report["scope"]["name"] for report in published] == ["stale"]


def test_no_admission_is_lost_while_leaves_and_the_ca_rotate(release):
    cluster = release.cluster
    first, entries, leaves = chart.authority(cluster), len(chart.bundles(cluster)), set()

    def rotated():
        leaves.add(release.leaf())
        authority = chart.authority(cluster)
        # Three from one CA and two replicas: at least one of them is a renewal.
        renewed = sum(leaf.issuer == authority.subject for leaf in leaves) > 2
        return authority != first and chart.trusts_only(cluster, authority) and renewed

    with release.steady_creation():
        release.helm("upgrade", {"tls": {"selfManaged": {"caLifetime": "90s", "leafLifetime": "10s"}}})
        release.wait_until_settled()
        eventually(rotated, "the CA to be replaced, and a leaf renewed", timeout=120)
    assert len(chart.bundles(cluster)) == entries - 2


def test_a_bad_policy_does_not_take_the_webhook_down_even_when_the_old_replicas_are_replaced(release):
    # No schema can see that this range is upside down.
    bad = {"policy": {"fsGroup": {"ranges": [{"min": 2, "max": 1}]}}}
    old = [pod["metadata"]["name"] for pod in release.pods()]

    def statuses():
        pods = [pod for pod in release.pods() if pod["metadata"]["name"] not in old]
        return [status for pod in pods for status in pod["status"].get("containerStatuses", [])]

    with release.steady_creation():
        assert release.helm("upgrade", bad, "--timeout=3s", check=False).returncode != 0
        eventually(lambda: "min 2 is above max 1" in json.dumps(statuses()), "the new replica to say what is wrong")
    release.kubectl("delete", "pod", *old)
    eventually(lambda: sum(status["ready"] for status in statuses()) == 2, "the old policy to be served again")
    assert eventually(lambda: release.mode(release.strict)) == 0o640

    with release.steady_creation():
        release.roll_back()
        release.wait_until_settled()


def test_with_every_replica_down_safe_admits_strict_refuses_and_volwarden_starts_again(release):
    release.kubectl("label", "namespace", "volwarden", "volwarden/level=strict")
    release.kubectl("scale", "deployment/volwarden", "--replicas=0")
    eventually(lambda: not release.pods(), "the replicas to end")
    assert release.mode(release.safe) == 0o644
    assert 'failed calling webhook "pods.strict.volwarden"' in release.api.create(POD, release.strict).message

    release.kubectl("scale", "deployment/volwarden", "--replicas=2")
    assert eventually(lambda: release.mode(release.strict)) == 0o640


def test_uninstalling_leaves_nothing(release):
    release.uninstall()
    assert eventually(lambda: release.mode(release.strict) == 0o644, "Pods to be admitted unchanged", timeout=5)
    eventually(lambda: not release.pods(), "the replicas to end")
    kinds = "Secret", "ConfigMap", "ClusterRole", "ClusterRoleBinding", *chart.CONFIGURATION_KINDS
    names = [item["metadata"]["name"] for kind in kinds for item in release.api.list(kind, "volwarden")]
    assert [name for name in names if "volwarden" in name] == []


def test_a_secret_of_the_users_is_served_and_followed_on_the_hosts_network(release):
    authority = certs.issue()
    first, second = certs.issue(HOST, issuer=authority), certs.issue(HOST, issuer=authority)

    def secret(identity):
        files = {"tls.crt": identity.pem, "tls.key": identity.key_pem}
        return {"data": {name: base64.b64encode(content).decode() for name, content in files.items()}}

    release.api.create(manifest("v1", "Secret", "mine", **secret(first)), "volwarden").check()
    tls = {"mode": "secret", "secret": {"name": "mine", "caBundle": authority.pem.decode()}}
    release.helm("install", {"tls": tls, "replicaCount": 1, "hostNetwork": True, "port": 10260})
    with release.steady_creation():
        assert release.leaf() == first.certificate
        release.api.patch("Secret", "mine", secret(second), "volwarden").check()
        eventually(lambda: release.leaf() == second.certificate, "the new certificate")
    assert release.pods()[0]["status"]["containerStatuses"][0]["restartCount"] == 0
