"""Which requests a real API server sends where, given the chart's webhook configurations."""

import contextlib
import types

import pytest

from lab import chart, stub
from lab.cluster import manifest
from lab.custom import custom_kind
from lab.process import eventually
from lab.tools import KUBERNETES
from lab.webhook import configurations, register

SPEC = {"containers": [{"name": "app", "image": "app"}]}
TEMPLATE = {"metadata": {"labels": {"app": "a"}}, "spec": SPEC}
SELECTED = {"selector": {"matchLabels": {"app": "a"}}, "template": TEMPLATE}
JOB = {"template": {"spec": {**SPEC, "restartPolicy": "Never"}}}
POD = manifest("v1", "Pod", "a", spec=SPEC)
WORKLOADS = [
    *(manifest("apps/v1", kind, "a", spec=SELECTED) for kind in ("Deployment", "DaemonSet", "ReplicaSet")),
    manifest("apps/v1", "StatefulSet", "a", spec={**SELECTED, "serviceName": "a"}),
    manifest("v1", "ReplicationController", "a", spec={"template": TEMPLATE}),
    manifest("batch/v1", "Job", "a", spec=JOB),
    manifest("batch/v1", "CronJob", "a", spec={"schedule": "* * * * *", "jobTemplate": {"spec": JOB}}),
]
AUDIT, SAFE, STRICT = ["/mutate/audit"], ["/mutate/safe"], ["/mutate/strict", "/validate/strict"]


@pytest.fixture
def install(cluster):
    """Registers, in volwarden's place, a webhook whose only warning is the path at which it was called."""
    server = types.SimpleNamespace(down=False)
    with contextlib.ExitStack() as stack:
        url, authority = stack.enter_context(stub.serve(lambda path, _: None if server.down else {"warnings": [path]}))

        def install(values=None):
            stack.enter_context(register(cluster, *configurations(url, authority, values)))
            return server

        yield install


def calls(response):
    response.check()
    return [warning for warning in response.warnings if warning.startswith("/")]


DENY = {"rules": {"host-path": "deny"}}
BOTH = ["/mutate/safe", "/validate/safe"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        # For the labels: none, misspelt, ignore, audit, safe, strict.
        ({}, [SAFE, SAFE, [], AUDIT, SAFE, STRICT]),
        ({"policy": {"level": "ignore"}}, [[], [], [], AUDIT, SAFE, STRICT]),
        ({"policy": {"level": "strict"}, "minimumLevel": "audit"}, [STRICT, STRICT, AUDIT, AUDIT, SAFE, STRICT]),
        ({"policy": {"level": "audit"}, "minimumLevel": "safe"}, [SAFE, SAFE, SAFE, SAFE, SAFE, STRICT]),
        ({"minimumLevel": "strict"}, [STRICT] * 6),
        ({"policy": DENY}, [BOTH, BOTH, [], AUDIT, BOTH, STRICT]),
        ({"policy": {"overrides": [{"namespaces": ["a"], **DENY}]}}, [BOTH, BOTH, [], AUDIT, BOTH, STRICT]),
    ],
)
def test_each_namespace_gets_exactly_one_level(api, install, namespace, values, expected):
    install(values)
    names = [namespace(label) for label in (None, "stirct", "ignore", "audit", "safe", "strict")]
    for item in POD, WORKLOADS[0]:
        assert [calls(api.create(item, name, dry_run=True)) for name in names] == expected


def test_excluded_namespaces_are_never_sent_whatever_their_label(api, install, namespace):
    excluded = namespace("strict")
    install({"minimumLevel": "strict", "excludedNamespaces": [excluded]})
    for name in excluded, "kube-system":
        assert calls(api.create(WORKLOADS[0], name, dry_run=True)) == []


def test_a_workload_is_sent_when_it_is_new_or_its_template_changes(api, install, namespace):
    install()
    name = namespace("strict")
    for workload in WORKLOADS:
        kind = workload["kind"]
        assert calls(api.create(workload, name)) == STRICT, kind
        assert calls(api.patch(kind, "a", {"metadata": {"finalizers": ["lab.test/a"]}}, name, dry_run=True)) == [], kind
        change = {"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}
        if kind != "Job":  # Its template is immutable.
            change = {"spec": {"jobTemplate": change}} if kind == "CronJob" else change
            assert calls(api.patch(kind, "a", change, name)) == STRICT, kind
    assert calls(api.patch("Deployment", "a", {"spec": {"replicas": 3}}, name)) == []


def test_replicas_and_strategy_count_where_the_pods_share_a_claim(api, install, namespace):
    install()
    name, volumes = namespace("safe"), [{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}]
    spec = {**SELECTED, "template": {**TEMPLATE, "spec": {**SPEC, "volumes": volumes}}}
    api.create(manifest("apps/v1", "Deployment", "a", spec=spec), name).check()
    for change in {"replicas": 3}, {"strategy": {"rollingUpdate": {"maxSurge": 2}}}:
        assert calls(api.patch("Deployment", "a", {"spec": change}, name)) == SAFE
    assert calls(api.patch("Deployment", "a", {"metadata": {"labels": {"a": "b"}}}, name)) == []


@pytest.mark.parametrize(
    ("group", "kind", "plural"), [("argoproj.io", "Rollout", "rollouts"), ("lab.test", "Factory", "factories")]
)
def test_a_custom_workload_is_sent_when_it_is_new_or_its_spec_changes(api, install, namespace, group, kind, plural):
    install({"policy": {"workloads": [{"group": "lab.test", "kind": "Factory"}]}})
    name = namespace("strict")
    with custom_kind(api, group, kind, plural):
        assert calls(api.create(manifest(f"{group}/v1", kind, "a", spec=SELECTED), name)) == STRICT
        assert calls(api.patch(kind, "a", {"metadata": {"labels": {"a": "b"}}}, name)) == []
        assert calls(api.patch(kind, "a", {"spec": {"template": {"spec": {"hostPID": True}}}}, name)) == STRICT


@pytest.mark.parametrize(
    ("api_version", "kind", "was_sent"),
    [("apps/v1", "Deployment", True), ("argoproj.io/v1alpha1", "Rollout", True), ("lab.test/v1", "Deployment", False)],
)
def test_what_a_controller_makes_is_sent_unless_that_controller_was(
    api, install, namespace, api_version, kind, was_sent
):
    install()
    name, owner = namespace("safe"), {"apiVersion": api_version, "kind": kind, "name": "a", "uid": "1"}
    for item in POD, *WORKLOADS:
        owned = {**item, "metadata": {"name": "a", "ownerReferences": [{**owner, "controller": True}]}}
        is_repeat = was_sent and item["kind"] in ("ReplicaSet", "Job")
        assert calls(api.create(owned, name, dry_run=True)) == ([] if is_repeat else SAFE)


def debug(api, name):
    return api.patch(
        "Pod", "a/ephemeralcontainers", {"spec": {"ephemeralContainers": [{"name": "d", "image": "d"}]}}, name
    )


def test_of_a_pods_updates_only_an_ephemeral_container_is_sent(api, install, namespace):
    install()
    api.create(POD, name := namespace("strict")).check()
    assert calls(api.patch("Pod", "a", {"metadata": {"labels": {"a": "b"}}}, name)) == []
    assert calls(debug(api, name)) == STRICT


def test_an_update_that_would_undo_a_change_of_volumes_is_sent(api, install, namespace):
    install()
    name, spec = namespace("strict"), {**SPEC, "volumes": [{"name": "a", "secret": {"secretName": "a"}}]}
    change = [{"op": "replace", "path": "/spec/volumes/0/secret/defaultMode", "value": 0o600}]
    for pod, marks, expected in ("a", {}, []), ("b", {"volwarden/changed": "secret-mode"}, SAFE):
        api.create({**POD, "metadata": {"name": pod, "annotations": marks}, "spec": spec}, name).check()
        assert [warning for warning in api.patch("Pod", pod, change, name).warnings if warning[0] == "/"] == expected


def binding(kind, *subjects):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
    return manifest("rbac.authorization.k8s.io/v1", kind, "a", roleRef=role, subjects=list(subjects))


@pytest.mark.parametrize("kind", ["RoleBinding", "ClusterRoleBinding"])
def test_a_binding_is_sent_only_if_it_covers_an_account(api, install, namespace, kind):
    install()
    name = namespace("strict")
    default = {"kind": "ServiceAccount", "name": "default", "namespace": name}
    for subjects, expected in [
        ([], []),
        ([{"kind": "User", "name": "default"}], []),
        ([{**default, "name": "other"}], SAFE),
        ([{"kind": "Group", "name": "developers"}], []),
        ([default], SAFE),
        ([{"kind": "Group", "name": "system:authenticated"}], SAFE),
        ([{"kind": "Group", "name": f"system:serviceaccounts:{name}"}], SAFE),
        ([{"kind": "User", "name": f"system:serviceaccount:{name}:default"}], SAFE),
    ]:
        assert calls(api.create(binding(kind, *subjects), name, dry_run=True)) == expected


def test_in_an_outage_only_pods_at_strict_are_refused_and_not_a_nodes_mirror(api, install, namespace):
    server, strict = install({"policy": DENY}), namespace("strict")
    api.create(POD, strict).check()
    server.down = True

    for level in "audit", "safe":
        api.create(POD, namespace(level), dry_run=True).check()
    for item in *WORKLOADS, binding("RoleBinding", {"kind": "ServiceAccount", "name": "default"}):
        api.create(item, strict, dry_run=True).check()
    assert "failed calling webhook" in debug(api, strict).message

    metadata = {"name": "b", "annotations": {"kubernetes.io/config.mirror": "1"}}
    mirror, node = (
        {**POD, "metadata": metadata, "spec": {**SPEC, "nodeName": "n"}},
        api.impersonate("system:node:n", "system:nodes"),
    )
    node.create(mirror, strict, dry_run=True).check()
    assert "failed calling webhook" in api.create(mirror, strict, dry_run=True).message
    assert "failed calling webhook" in node.create({**POD, "metadata": {"name": "b"}}, strict, dry_run=True).message


def test_a_misspelt_level_is_refused_where_the_cluster_can(api, namespace):
    items = [item for item in chart.render() if item["kind"].startswith("ValidatingAdmissionPolicy")]
    if KUBERNETES.startswith("1.29."):
        assert items == []
        return
    old, misspelt = namespace("stirct"), manifest("v1", "Namespace", "a", labels={"volwarden/level": "Strict"})
    try:
        for item in items:
            api.create(item).check()
        message = eventually(lambda: api.create(misspelt, dry_run=True).message, "the policy to come into force")
        assert message.endswith('the label volwarden/level is "Strict": use ignore, audit, safe or strict')
        for labels, allowed in [
            ({"a": "b"}, True),
            ({"volwarden/level": "off"}, False),
            ({"volwarden/level": None}, True),
        ]:
            assert api.patch("Namespace", old, {"metadata": {"labels": labels}}).ok == allowed
        namespace("audit")
    finally:
        for item in items:
            api.delete(item["kind"], item["metadata"]["name"])
        eventually(lambda: api.create(misspelt, dry_run=True).ok, "the policy to go")
