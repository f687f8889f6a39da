"""Tokens, when accounts, bindings and Pods come in quick succession or in the wrong order."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import reviews
from lab import webhook as lab_webhook
from lab.cluster import control_plane, manifest
from lab.process import eventually
from lab.usage import metric

RBAC = "rbac.authorization.k8s.io/v1"
CLIENTS = 16


@pytest.fixture(scope="module")
def webhook(cluster, binary):
    """The wait is long, so that a busy machine cannot cut a check short."""
    policy = {"level": "audit", "images": {"wait": "20s"}}
    values = {"webhook": {"timeoutSeconds": 30}}
    with lab_webhook.volwarden(cluster, policy, values=values, arguments=["--excluded-namespace=left-out"]) as server:
        yield server


def account(name, namespace):
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def binding(name, subject, kind="RoleBinding"):
    return manifest(RBAC, kind, name, subjects=[subject], roleRef={"kind": "ClusterRole", "name": "view"})


def has_token(api, namespace, name):
    spec = {"serviceAccountName": name, "containers": [{"name": "a", "image": "a"}]}
    made = api.create(manifest("v1", "Pod", name, spec=spec), namespace, dry_run=True).check()
    return "serviceAccountToken" in json.dumps(made["spec"].get("volumes"))


def test_a_pod_made_just_after_its_account_has_a_token_only_if_it_is_bound(cluster, api, namespace):
    """The replica under test gets no review of a binding, as when another replica does."""
    shared, elsewhere = namespace("strict"), namespace()

    def trial(number):
        is_new_namespace = number % 5 == 0
        home, name = (namespace("strict"), "default") if is_new_namespace else (shared, f"a{number}")
        if not is_new_namespace:
            api.create(manifest("v1", "ServiceAccount", name), home).check()
        places = [None, ("RoleBinding", home), ("RoleBinding", elsewhere), ("ClusterRoleBinding", None)]
        if not (place := places[number % 4]):
            return not has_token(api, home, name)
        kind, where = place
        api.create(binding(f"{home}-{name}", account(name, home), kind), where).check()
        kept = has_token(api, home, name)
        api.delete(kind, f"{home}-{name}", where).check()
        return kept

    with lab_webhook.serve(cluster, {"images": {"wait": "20s"}}) as server:
        hooks = lab_webhook.configurations(server.url, server.authority, {"webhook": {"timeoutSeconds": 30}})
        for item in hooks:
            item["webhooks"] = [hook for hook in item["webhooks"] if hook["name"].startswith("pods.")]
        with lab_webhook.register(cluster, *hooks), ThreadPoolExecutor(CLIENTS) as pool:
            wrong = [number for number, is_right in enumerate(pool.map(trial, range(20 * CLIENTS))) if not is_right]
    assert wrong == []


def test_a_binding_made_just_before_a_pod_counts_for_an_old_account(cluster, api, namespace):
    home, names = namespace("strict"), [f"a{number}" for number in range(6 * CLIENTS)]
    for name in names:
        api.create(manifest("v1", "ServiceAccount", name), home).check()

    def trial(name):
        api.create(binding(name, account(name, home)), home).check()
        return has_token(api, home, name)

    with lab_webhook.volwarden(cluster) as server, ThreadPoolExecutor(CLIENTS) as pool:
        assert not has_token(api, home, names[0])
        assert metric(server, "waits_total") == [0, 0], "an ordinary review asks the API server nothing"
        assert all(pool.map(trial, names))


def test_without_rbac_no_token_is_taken(binary):
    with control_plane(authorization="AlwaysAllow") as cluster, lab_webhook.serve(cluster) as server:
        assert not reviews.takes_token(server)
        assert "RBAC's own bindings are missing" in server.daemon.output()


def test_a_binding_of_every_account_holds_tokens_back_and_is_named_in_the_log(api, namespace, webhook):
    home = namespace("strict")
    api.create(binding("everyone", {"kind": "Group", "name": "system:authenticated"}), home).check()
    try:
        assert has_token(api, home, "default")
        assert f"RoleBinding {home}/everyone" in webhook.daemon.output()
    finally:
        api.delete("RoleBinding", "everyone", home).check()
    assert eventually(lambda: not has_token(api, home, "default"))


@pytest.mark.parametrize("kind", ["RoleBinding", "ClusterRoleBinding"])
def test_a_late_binding_warns_only_where_a_token_may_have_been_taken(api, namespace, webhook, kind):
    beside = namespace()

    def warnings(subject):
        return api.create(binding("late", subject, kind), beside, dry_run=True).warnings

    def used(level):
        home = namespace(level)
        api.create(manifest("v1", "ServiceAccount", "web"), home).check()
        assert has_token(api, home, "web") == (level != "strict")
        return home

    strict, safe, unlabelled = used("strict"), used("safe"), used(None)
    assert eventually(lambda: warnings(account("web", strict))) == [
        f'token-automount: running Pods of ServiceAccount "web" in namespace "{strict}" may have no API token; '
        "restart them to use this binding (`volwarden audit` names them)"
    ]
    assert warnings({"kind": "User", "name": f"system:serviceaccount:{strict}:web"})
    assert warnings({"kind": "Group", "name": f"system:serviceaccounts:{strict}"})
    quiet = [account("web", safe), account("default", unlabelled), account("yet-to-come", strict)]
    assert [warnings(subject) for subject in quiet] == [[], [], []]


def test_a_namespace_that_is_left_out_draws_no_warning(api, namespace, webhook):
    home = namespace("strict", "left-out")
    assert api.create(binding("late", account("default", home)), home, dry_run=True).warnings == []
