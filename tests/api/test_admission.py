"""Pods, workloads and bindings through a real API server."""

import json
import re
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from lab import ROOT, reviews, stub
from lab import webhook as lab_webhook
from lab.cluster import control_plane, manifest
from lab.process import eventually, run
from lab.workloads import WORKLOADS, pod_of

ENVOY = yaml.safe_load((ROOT / "examples/envoy-sidecar.yaml").read_text())
POLICY = {
    "hostPaths": [
        {"prefix": "/var/log", "readOnly": True},
        {"prefix": "/data"},
        {"prefix": "/data/keys", "readOnly": True},
    ],
    "overrides": [
        {"namespaces": ["guarded-*"], "rules": {"sub-path": "deny"}},
        {"namespaces": ["forced-*"], "rules": {"token-automount": "force"}},
    ],
    "workloads": [{"group": "lab.test", "kind": "Fleet", "template": "/spec/ships/0/template"}],
}
SECRET = "secret: {secretName: s}"
DISK = {"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}


@pytest.fixture(scope="module")
def webhook(cluster, binary):
    with lab_webhook.volwarden(cluster, POLICY, arguments=["--watch-config-maps"]) as server:
        yield server


@pytest.fixture
def at(namespace, webhook):
    """Like `namespace`, with volwarden registered."""
    return namespace


def pod(volume, mount="", name="v", where="containers", **spec):
    """A Pod that is not root, and mounts one volume."""
    mounts = [yaml.safe_load(f"{{name: {name}, mountPath: /m, {mount}}}")]
    plain = {"image": "app", "securityContext": {"allowPrivilegeEscalation": False}}
    lists = {"containers": [{"name": "app", **plain}], where: [{"name": "c", **plain, "volumeMounts": mounts}]}
    volumes = [yaml.safe_load(f"{{name: {name}, {volume}}}"), *spec.pop("volumes", [])]
    return manifest("v1", "Pod", "a", spec={"securityContext": {"runAsUser": 5}, "volumes": volumes, **lists, **spec})


def annotated(item, annotations):
    return {**item, "metadata": {**item["metadata"], "annotations": annotations}}


def workload(kind, item):
    template = {"metadata": {"labels": {"app": "a"}}, "spec": item["spec"]}
    if kind in ("Job", "CronJob"):
        job = {"template": {**template, "spec": {**item["spec"], "restartPolicy": "Never"}}}
        spec = job if kind == "Job" else {"schedule": "* * * * *", "jobTemplate": {"spec": job}}
        return manifest("batch/v1", kind, "a", spec=spec)
    if kind == "ReplicationController":
        return manifest("v1", kind, "a", spec={"template": template})
    return manifest("apps/v1", kind, "a", spec={"selector": {"matchLabels": {"app": "a"}}, "template": template})


def host_path(path):
    return f"hostPath: {{path: '{path}', type: Directory}}"


def has_token(answer):
    return "serviceAccountToken" in json.dumps(answer.check()["spec"].get("volumes"))


def test_the_envoy_pod_at_each_level(api, at):
    """Its images are not read, so each fix rests on an assumption."""
    homes = {level: at(level) for level in ("ignore", "audit", "safe", "strict")}
    homes |= {"forced": at("safe", "forced-a"), "forced at audit": at("audit", "forced-b")}
    answers = {name: api.create(pod_of(ENVOY, "shop"), home, dry_run=True) for name, home in homes.items()}

    def state(name):
        spec = answers[name].check()["spec"]
        return spec["volumes"][1]["secret"]["defaultMode"], spec["securityContext"], has_token(answers[name])

    assert {name for name in answers if state(name) == (0o644, {}, True)} == {
        "ignore",
        "audit",
        "safe",
        "forced at audit",
    }
    assert state("forced") == state("strict") == (0o640, {"fsGroup": 101}, False)
    assert {warning.split(":")[0] for warning in answers["safe"].warnings} == {"secret-mode", "missing-reference"}
    assert any("; assumes that " in warning for warning in answers["strict"].warnings)
    assert any("audit makes none" in warning for warning in answers["forced at audit"].warnings)
    assert (
        answers["strict"].body["metadata"]["annotations"]["volwarden/changed"] == "secret-mode,fs-group,token-automount"
    )


def test_the_audit_log_records_the_change(binary, tmp_path):
    (tmp_path / "policy.json").write_text(
        json.dumps(
            {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "verbs": ["create"]}]}
        )
    )
    flags = [f"--audit-policy-file={tmp_path}/policy.json", f"--audit-log-path={tmp_path}/audit.log"]
    with control_plane(api_server_flags=flags) as cluster, lab_webhook.volwarden(cluster):
        cluster.api.create(pod(SECRET), cluster.namespace("strict")).check()
        record = eventually(lambda: re.search(".*volwarden/changed.*\n", (tmp_path / "audit.log").read_text()))
    annotations = json.loads(record[0])["annotations"]
    assert annotations["pods.strict.volwarden/changed"] == "secret-mode,fs-group,token-automount"
    assert "token-automount" in annotations["pods.strict.volwarden/assumed"]


def test_a_manifest_can_be_applied_again_but_not_changed(cluster, at):
    closed = {"name": "s", "items": [{"key": "a", "path": "a"}]}
    volumes = {
        "mode": "secret: {secretName: s, defaultMode: 420}",
        "typo": "configMap: {name: c, defaultMode: 644}",
        "item": f"projected: {{sources: [{{secret: {closed}}}, {{configMap: {{name: c}}}}]}}",
        "named": "downwardAPI: {items: [{path: p, resourceFieldRef: {resource: limits.cpu}}]}",
    }
    items = {name: {**pod(volume), "metadata": {"name": name}} for name, volume in volumes.items()}
    second = {"name": "w", "secret": {"secretName": "w", "items": [{"key": "b", "path": "b"}]}}
    merged = pod("secret: {secretName: s, items: [{key: a, path: a}]}", volumes=[second])
    merged = annotated(merged, {"volwarden/project": "/m: v, w"})
    merged["spec"]["containers"][0]["volumeMounts"].append({"name": "w", "mountPath": "/w"})

    for way in "--server-side=false", "--server-side":
        home = at("safe")

        def apply(*items, home=home, way=way):
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
            return cluster.kubectl("apply", way, "--namespace", home, "--filename=-", stdin=listed, check=False)

        assert apply(*items.values(), merged).returncode == 0
        made = {item["metadata"]["name"]: item for item in cluster.api.list("Pod", home)}
        assert all("volwarden/changed" in item["metadata"]["annotations"] for item in made.values())
        assert "projected-merge" in made["a"]["metadata"]["annotations"]["volwarden/changed"]
        again = apply(*items.values(), merged)
        assert again.returncode == 0, again.stderr
        assert [item["spec"] for item in cluster.api.list("Pod", home)] == [item["spec"] for item in made.values()]
        for edit in "secret: {secretName: other, defaultMode: 420}", "secret: {secretName: s, defaultMode: 256}":
            assert "may not change" in apply({**pod(edit), "metadata": {"name": "mode"}}).stderr


def test_an_exception_ends_without_a_restart(cluster):
    ends = datetime.now(UTC) + timedelta(seconds=3)
    policy = {"overrides": [{"rules": {"token-automount": "ignore"}, "expires": ends.isoformat()}]}
    with lab_webhook.serve(cluster, policy) as server:
        assert not reviews.takes_token(server) or datetime.now(UTC) > ends
        eventually(lambda: reviews.takes_token(server))
        assert datetime.now(UTC) > ends


def test_a_custom_workload_gets_its_preview_and_what_an_unknown_controller_makes_does_too(cluster, api, at):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "lab.test",
        "scope": "Namespaced",
        "names": {"kind": "Fleet", "plural": "fleets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    api.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "fleets.lab.test", spec=spec)).check()
    home, exposed = at("strict"), pod(host_path("/etc"))
    fleet = manifest("lab.test/v1", "Fleet", "a", spec={"ships": [{"template": {"spec": exposed["spec"]}}]})
    path = f"/apis/lab.test/v1/namespaces/{home}/fleets"
    assert eventually(lambda: "host-path" in api.request("POST", path, fleet, dry_run=True).text)
    api.delete("CustomResourceDefinition", "fleets.lab.test").check()

    for owner, is_passed_over in ("Fleet", True), ("Unknown", False):
        made = workload("ReplicaSet", exposed)
        made["metadata"]["ownerReferences"] = [
            {"apiVersion": "lab.test/v1", "kind": owner, "name": "a", "uid": "1", "controller": True}
        ]
        assert api.create(made, home, dry_run=True).ok == is_passed_over


@pytest.mark.parametrize("kind", sorted(WORKLOADS))
def test_a_workload_is_told_what_its_pods_will_meet_and_is_not_changed(api, at, kind):
    preview = api.create(workload(kind, pod(SECRET)), at("safe"), dry_run=True)
    [closed] = [warning for warning in preview.warnings if warning.startswith('secret-mode: volume "v": 0644 -> 0640')]
    assert closed.endswith(f'({kind} "a": its Pods will get this)')
    assert '"defaultMode":420' in preview.text and "fsGroup" not in preview.text
    denied = api.create(workload(kind, pod(host_path("/etc"))), at("strict"), dry_run=True)
    assert denied.status == 403 and "its Pods would be denied:\nhost-path" in denied.message


def test_a_claim_template_counts_as_a_disk(api, at):
    item = workload("StatefulSet", pod(SECRET))
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    item["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    assert 'every file on disk "data"' in api.create(item, at("strict"), dry_run=True).message


def test_what_the_api_refuses_is_mended_in_a_pod_and_explained_in_a_template(api, at):
    home = at("safe")
    for volume in (
        "configMap: {name: c, optional: true, defaultMode: 644}",
        "downwardAPI: {items: [{path: p, resourceFieldRef: {resource: limits.cpu}}]}",
    ):
        assert api.create(pod(volume), home, dry_run=True).ok
        refused = api.create(workload("Deployment", pod(volume)), home, dry_run=True)
        assert refused.status == 422 and any("`volwarden check --fix`" in warning for warning in refused.warnings)


def test_objects_from_before_strict_can_still_be_scaled_edited_and_finalised(api, at):
    home = at("ignore")
    for item in pod(host_path("/etc")), workload("Deployment", pod(host_path("/etc"))):
        api.create({**item, "metadata": {"name": "a", "finalizers": ["lab.test/hold"]}}, home).check()
    api.patch("Namespace", home, {"metadata": {"labels": {"volwarden/level": "strict"}}}).check()
    eventually(lambda: api.create(workload("Job", pod(host_path("/etc"))), home, dry_run=True).status == 403)

    def edit(path, value):
        return api.patch("Deployment", "a", [{"op": "add", "path": f"/spec/template/spec{path}", "value": value}], home)

    api.patch("Deployment", "a/scale", {"spec": {"replicas": 3}}, home).check()
    api.patch("Deployment", "a", {"spec": {"replicas": 0}}, home).check()
    image = edit("/containers/0/image", "app:2")
    assert image.ok and any("so its new Pods are denied" in warning for warning in image.warnings)
    assert edit("/volumes/0/hostPath/path", "/root").status == 403
    for kind in "Pod", "Deployment":
        api.patch(kind, "a", {"metadata": {"finalizers": None}}, home).check()


def test_a_rule_set_to_deny_denies_at_safe(api, at):
    item = annotated(pod("configMap: {name: c}", "subPath: f"), {"volwarden/skip": "sub-path"})
    assert "sub-path" in api.create(item, at("safe", "guarded-a"), dry_run=True).message
    assert api.create(item, at("safe"), dry_run=True).ok
    assert api.create(item, at("audit", "guarded-b"), dry_run=True).ok


def test_a_missing_config_map_is_reported_until_it_is_there(api, at):
    home, item = at("safe"), pod("configMap: {name: c}", automountServiceAccountToken=False)
    assert 'needs ConfigMap "c", which does not exist' in api.create(item, home, dry_run=True).warnings[0]
    api.create(manifest("v1", "ConfigMap", "c"), home).check()
    assert eventually(lambda: not api.create(item, home, dry_run=True).warnings)


def test_many_warnings_arrive_whole_and_are_counted(api, at):
    volumes = [{"name": f"h{index}", "hostPath": {"path": "/" + "x" * 200}} for index in range(60)]
    warnings = api.create(
        pod("emptyDir: {}", volumes=volumes, automountServiceAccountToken=False), at("safe"), dry_run=True
    ).warnings
    assert all(len(warning) > 256 and warning.endswith("hostPaths") for warning in warnings[:-1])
    assert warnings[-1].startswith(f"volwarden: {60 - len(warnings[:-1])} more")


def test_the_api_servers_own_warnings_are_not_repeated(api, at):
    item = pod("glusterfs: {endpoints: e, path: p}", automountServiceAccountToken=False)
    assert [warning.split(":")[0] for warning in api.create(item, at("safe"), dry_run=True).warnings] == [
        "spec.volumes[0].glusterfs"
    ]


def test_the_demo_shows_all_four_mutations_and_a_denial(binary):
    shown = run(sys.executable, "-m", "lab.demo").stdout
    for line in (
        "+      defaultMode: 0640",
        "+    fsGroup: 1000",
        "-      - serviceAccountToken:",
        "+    projected:",
        "denied",
    ):
        assert line in shown


class TestStrictCannotBeWalkedRound:
    def test_by_a_projected_source(self, api, at):
        item = pod("projected: {sources: [{configMap: {name: c}}, {secret: {name: s}}]}", volumes=[DISK])
        assert "secret-mode" in api.create(item, at("strict")).message

    def test_by_an_init_container(self, api, at):
        item = pod(host_path("/var/log"), where="initContainers")
        assert 'is writable in container "c"' in api.create(item, at("strict")).message

    def test_by_an_ephemeral_container(self, api, at):
        home, unmounted = at("strict"), {"name": "s", "secret": {"secretName": "s"}}
        stored = api.create(pod(host_path("/var/log"), "readOnly: true", volumes=[unmounted]), home).check()
        assert stored["spec"]["volumes"][1]["secret"]["defaultMode"] == 0o640

        def debug(read_only):
            container = {
                "name": "debug",
                "image": "app",
                "volumeMounts": [{"name": "v", "mountPath": "/m", "readOnly": read_only}],
            }
            return api.patch("Pod", "a/ephemeralcontainers", {"spec": {"ephemeralContainers": [container]}}, home)

        assert 'is writable in container "debug"' in debug(False).message
        assert debug(True).ok

    def test_by_another_spelling(self, api, at):
        home = at("strict")
        for path in "//var//log", "/var/./log", "/var/log/", "/var", "/", "/data", "/data/./keys/", "/var/logs":
            assert "host-path" in api.create(pod(host_path(path)), home).message, path
        for path in "/var/run/docker.sock", "/run/docker.sock", "/var/run", "/run/./containerd/":
            assert "container runtime's socket" in api.create(pod(host_path(path), "readOnly: true"), home).message, (
                path
            )
        assert api.create(pod(host_path("/data//cache/")), home).ok

    def test_by_an_annotation(self, api, at):
        home = at("strict")
        claims = {
            "volwarden/skip": "host-path, secret-mode",
            "volwarden/changed": "secret-mode",
            "volwarden/level": "ignore",
        }
        assert "host-path" in api.create(annotated(pod(host_path("/etc")), claims), home).message
        assert '"defaultMode":416' in api.create(annotated(pod(SECRET), claims), home, dry_run=True).text
        assert "secret-mode" in api.create(annotated(pod(SECRET), {"openshift.io/scc": "anyuid"}), home).message
        assert has_token(api.create(pod(SECRET, automountServiceAccountToken=True), home))

    def test_by_a_look_alike_name(self, api, at):
        home = at("strict")
        assert "host-path" in api.create(pod(host_path("/etc"), name="kube-api-access-abcde"), home).message
        disguised = pod("projected: {sources: [{secret: {name: s}}]}", name="kube-api-access-abcde")
        assert api.create(disguised, home).check()["spec"]["volumes"][0]["projected"]["defaultMode"] == 0o640

    def test_by_a_claimed_mirror_pod(self, api, at):
        home = at("strict")
        mirror = annotated(pod(host_path("/etc"), nodeName="a"), {"kubernetes.io/config.mirror": "hash"})
        assert "host-path" in api.create(mirror, home).message
        assert "host-path" in api.impersonate("system:node:a", "system:masters").create(mirror, home).message
        assert api.impersonate("system:node:a", "system:nodes").create(mirror, home).ok

    @pytest.mark.parametrize(
        ("volume", "rule"),
        [
            ({"secret": {"secretName": "s", "defaultMode": 0o644}}, "secret-mode"),
            ({"hostPath": {"path": "/etc"}}, "host-path"),
        ],
    )
    def test_by_a_later_webhook(self, cluster, at, volume, rule):
        patch = [{"op": "replace", "path": "/spec/volumes/0", "value": {"name": "v", **volume}}]
        with stub.mutator(cluster, stub.AFTER_VOLWARDEN, lambda _: patch):
            assert rule in cluster.api.create(pod(SECRET), at("strict")).message
