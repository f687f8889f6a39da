"""`volwarden serve` as its callers see it: paths, probes, metrics, logs, and the facts that it watches."""

import contextlib
import json
import secrets
import socket

import pytest

from lab import reviews
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.process import eventually, run
from lab.usage import metric

RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture(scope="module")
def server(cluster, binary):
    with lab_webhook.serve(cluster, reviews.FORCED, arguments=["--watch-config-maps", "--watch-secrets"]) as server:
        yield server


@pytest.mark.parametrize("level", ["ignore", "audit", "safe", "strict"])
@pytest.mark.parametrize("phase", ["mutate", "validate"])
def test_every_path_answers_and_is_counted(server, phase, level):
    review = reviews.example()
    before = sum(metric(server, "reviews_total", phase=phase, level=level))
    response = reviews.ask(server, f"/{phase}/{level}?timeout=10s", review)
    assert response["uid"] == review["request"]["uid"]
    assert ("patch" in response) == (phase == "mutate" and level in ("safe", "strict"))
    assert sum(metric(server, "reviews_total", phase=phase, level=level)) == before + 1


def test_an_unknown_level_names_the_known_ones(server):
    status, text = server.post("/validate/off", b"")
    assert (status, "ignore, audit, safe or strict" in text) == (404, True)


def test_metrics_cover_findings_latency_certificate_and_caches(server):
    def counted():
        fixes = [metric(server, "findings_total", rule=rule, action=action) for rule, action in kinds]
        return [count for [count] in (*fixes, metric(server, "review_duration_seconds_count", phase="mutate"))]

    kinds = ("mode-typo", "fix"), ("token-automount", "assumed_fix")
    before, review = counted(), reviews.example()
    review["request"]["object"]["spec"]["volumes"][2]["configMap"]["defaultMode"] = 644
    reviews.ask(server, "/mutate/safe", review)
    assert counted() == [count + 1 for count in before]
    [expiry] = metric(server, "certificate_expiry_timestamp_seconds", certificate="serving")
    assert expiry == pytest.approx(server.authority.certificate.not_valid_after_utc.timestamp(), abs=60)
    assert metric(server, "cache_synced") == [1] * 9
    assert metric(server, "panics_total") == [0]
    assert server.get("/healthz") == (200, "ok\n")


@pytest.mark.parametrize(
    ("kind", "subject"),
    [
        ("RoleBinding", {"kind": "ServiceAccount", "name": "default"}),
        ("RoleBinding", {"kind": "Group", "name": "system:serviceaccounts:{}"}),
        ("ClusterRoleBinding", {"kind": "User", "name": "system:serviceaccount:{}:default"}),
    ],
)
def test_the_token_follows_a_binding_as_it_comes_and_goes(server, api, namespace, kind, subject):
    name = namespace()
    eventually(lambda: reviews.takes_token(server, name))
    subjects, role = [{**subject, "name": subject["name"].format(name)}], {"kind": "ClusterRole", "name": "view"}
    api.create(manifest(RBAC, kind, name, subjects=subjects, roleRef=role), name).check()
    eventually(lambda: not reviews.takes_token(server, name))
    api.delete(kind, name, name).check()
    eventually(lambda: reviews.takes_token(server, name))


def test_an_account_that_is_unseen_or_asks_for_its_token_keeps_it(server, api, namespace):
    assert not reviews.takes_token(server, "no-such-namespace")
    name = namespace()
    eventually(lambda: reviews.takes_token(server, name))
    api.patch("ServiceAccount", "default", {"automountServiceAccountToken": True}, name).check()
    eventually(lambda: not reviews.takes_token(server, name))


@pytest.mark.parametrize(("kind", "name"), [("ConfigMap", "shop-config"), ("Secret", "shop-tls")])
def test_a_reference_is_missing_until_its_object_exists(server, api, namespace, kind, name):
    review = reviews.example(namespace())

    def reported():
        warnings = reviews.ask(server, "/mutate/safe", review).get("warnings", [])
        return any("missing-reference" in warning and name in warning for warning in warnings)

    assert reported()
    api.create(manifest("v1", kind, name), review["request"]["namespace"]).check()
    eventually(lambda: not reported())


def test_the_api_server_is_asked_for_no_more_than_the_metadata_of_secrets(cluster):
    """An API server that is too slow to answer shows what it is asked."""
    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as stack:
        kubeconfig = cluster.folder / "kubeconfig-silent"
        address = f"https://127.0.0.1:{cluster.api.port}", f"http://127.0.0.1:{listener.getsockname()[1]}"
        kubeconfig.write_text(cluster.kubeconfig.read_text().replace(*address))
        stack.enter_context(
            lab_webhook.serve(cluster, arguments=["--watch-secrets"], kubeconfig=kubeconfig, wait=False)
        )
        listener.settimeout(30)
        while b"/secrets" not in (request := stack.enter_context(listener.accept()[0]).recv(65536)):
            pass
    assert b"as=PartialObjectMetadataList" in request and b"limit=500" in request


def test_a_list_is_read_to_its_last_page(cluster, api, namespace):
    name = namespace()
    for index in range(520):
        api.create(manifest("v1", "ConfigMap", f"c{index}"), name).check()
    with lab_webhook.serve(cluster, arguments=["--watch-config-maps"]) as server:
        assert metric(server, "cache_objects", resource="configmaps") == [len(api.list("ConfigMap"))]
        assert metric(server, "cache_objects", resource="secrets") == []
    api.delete("ConfigMap", "", name).check()


def test_json_logs_name_the_review_and_hold_no_values(cluster, api, namespace):
    name, value = namespace(), secrets.token_hex(8)
    applied = manifest("v1", "Secret", "applied", stringData={"key": value})
    cluster.kubectl("apply", "--namespace", name, "--filename=-", stdin=json.dumps(applied))
    review = reviews.example(name)
    review["request"]["object"]["spec"]["containers"][0]["env"].append({"name": "PASSWORD", "value": value})
    with lab_webhook.serve(cluster, arguments=["--log-format=json", "--log-level=debug", "--watch-secrets"]) as server:
        reviews.ask(server, "/mutate/safe", review)
        log = server.daemon.output()
    assert "listening" in [json.loads(line)["message"] for line in log.splitlines()]
    assert review["request"]["uid"] in log
    assert value not in log


def test_without_a_cluster_it_is_ready_says_so_and_leaves_tokens(cluster):
    with lab_webhook.serve(cluster, kubeconfig=cluster.folder / "absent") as server:
        assert "no cluster to read" in server.daemon.output()
        assert not reviews.takes_token(server)
        assert "patch" in reviews.ask(server, "/mutate/strict", reviews.example())


def test_a_port_in_use_is_a_clear_error(server, cluster, binary):
    files = f"--tls-cert={server.folder / 'tls.crt'}", f"--tls-key={server.folder / 'tls.key'}"
    result = run(binary, "serve", f"--listen=127.0.0.1:{server.port}", *files, check=False, env=cluster.env())
    assert (result.returncode, f"cannot listen on 127.0.0.1:{server.port}" in result.stderr) == (2, True)
