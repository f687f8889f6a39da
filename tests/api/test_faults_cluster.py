"""The server when a replica, the API server, its rights or the network go away."""

import contextlib
import http.server
import itertools
import signal
import ssl
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import certs, reviews
from lab import webhook as lab_webhook
from lab.cluster import control_plane, manifest
from lab.process import eventually, run
from lab.relay import Relay
from lab.usage import in_sync, metric

RBAC_GROUP = "rbac.authorization.k8s.io"
RBAC = f"{RBAC_GROUP}/v1"


@pytest.mark.parametrize(("how", "most_failures"), [(signal.SIGTERM, 0), (signal.SIGKILL, 8)])
def test_a_replica_that_goes_under_load_hands_over_to_the_other(cluster, namespace, how, most_failures):
    """A kill can fail one call on each open connection. At `strict` those Pods are refused, and never let through."""
    pod, name = {**reviews.example()["request"]["object"], "metadata": {"name": "web"}}, namespace("strict")
    results, stop = [], threading.Event()

    def create():
        while not stop.is_set():
            results.append(cluster.api.create(pod, name, dry_run=True))

    def wait_for_more():
        wanted = len(results) + 50
        eventually(lambda: len(results) > wanted)

    with contextlib.ExitStack() as stack:
        first = stack.enter_context(lab_webhook.serve(cluster, arguments=["--shutdown-delay=2"]))
        files = [f"--tls-cert={first.folder / 'tls.crt'}", f"--tls-key={first.folder / 'tls.key'}"]
        second = stack.enter_context(lab_webhook.serve(cluster, arguments=files, certificate=False))
        service = stack.enter_context(Relay(first.port))
        configurations = lab_webhook.configurations(f"https://127.0.0.1:{service.port}", first.authority)
        stack.enter_context(lab_webhook.register(cluster, *configurations))
        pool = stack.enter_context(ThreadPoolExecutor(2))
        stack.callback(stop.set)
        clients = [pool.submit(create) for _ in range(2)]
        wait_for_more()
        service.to = second.port  # The endpoints have updated, but the API server keeps its connections.
        first.daemon.stop(how)
        wait_for_more()
        assert sum(metric(second, "reviews_total")) > 0
    assert not any(client.exception() for client in clients)
    assert sum(not result.ok for result in results) <= most_failures
    assert all(result.body["spec"]["securityContext"]["fsGroup"] == 101 for result in results if result.ok)


def assert_leaves_tokens(server):
    assert not reviews.takes_token(server)
    review = reviews.example()
    spec = review["request"]["object"]["spec"]
    spec["securityContext"], spec["volumes"][1]["secret"]["defaultMode"] = {"fsGroup": 101}, 0o640
    assert reviews.ask(server, "/validate/strict", review)["allowed"]


def test_an_api_server_outage_leaves_tokens_and_heals_with_no_event(binary):
    policy = {"overrides": [{"namespaces": ["denied"], "rules": {"token-automount": "deny"}}]}
    with control_plane() as cluster, lab_webhook.serve(cluster, policy) as server:
        denied = reviews.example(cluster.namespace(name="denied"))

        def denies_token():
            return "token-automount" in str(reviews.ask(server, "/validate/strict", denied).get("status"))

        eventually(denies_token)
        assert reviews.takes_token(server)

        cluster.stop_api_server()
        eventually(lambda: not any(metric(server, "cache_synced")), timeout=10)
        assert_leaves_tokens(server)
        assert not denies_token()
        assert server.ready(), "every replica goes stale at once, so none may leave the Service"

        with lab_webhook.serve(cluster, wait=False) as newcomer:
            eventually(lambda: "out of sync" in newcomer.daemon.output())
            status, text = newcomer.get("/readyz")
            assert (status, "serviceaccounts" in text) == (503, True)
            assert_leaves_tokens(newcomer)

            cluster.start_api_server()
            eventually(lambda: newcomer.ready() and in_sync(server))
            assert reviews.takes_token(server) and reviews.takes_token(newcomer)


def test_revoked_rights_and_a_silent_network_are_found_out_as_the_watch_expires(cluster, api, namespace):
    """Three servers share the wait for one watch's end: one loses its rights, one its network, and one nothing."""
    name = namespace()
    rules = [
        {"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["list", "watch"]},
        {"apiGroups": [RBAC_GROUP], "resources": ["rolebindings", "clusterrolebindings"], "verbs": ["list", "watch"]},
    ]
    api.create(manifest(RBAC, "ClusterRole", name, rules=rules)).check()
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": name}]
    grant = manifest(RBAC, "ClusterRoleBinding", name, subjects=subjects, roleRef={"kind": "ClusterRole", "name": name})
    api.create(grant).check()

    with contextlib.ExitStack() as stack:
        stack.callback(api.delete, "ClusterRoleBinding", name)
        network, relayed = stack.enter_context(Relay(api.port)), cluster.folder / "kubeconfig-relayed"
        relayed.write_text(cluster.kubeconfig.read_text().replace(f":{api.port}", f":{network.port}"))
        sound = stack.enter_context(lab_webhook.serve(cluster))
        revoked = stack.enter_context(lab_webhook.serve(cluster, kubeconfig=cluster.kubeconfig_for(name, "default")))
        cut_off = stack.enter_context(lab_webhook.serve(cluster, kubeconfig=relayed))
        assert reviews.takes_token(revoked) and reviews.takes_token(cut_off)

        api.delete("ClusterRoleBinding", name).check()
        network.flowing.clear()
        for server in revoked, cut_off:
            eventually(lambda server=server: not any(metric(server, "cache_synced")))
            assert_leaves_tokens(server)
            assert server.ready()
        assert "forbidden" in revoked.daemon.output()
        assert "out of sync" not in sound.daemon.output(), "a watch that ends on time goes on where it was"

        api.create(grant).check()
        network.flowing.set()
        later = namespace()
        for server in sound, revoked, cut_off:
            eventually(lambda server=server: reviews.takes_token(server, later))


@contextlib.contextmanager
def stand_in(cluster, handler, tls=None):
    """A kubeconfig for an API server that `handler` plays."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        kubeconfig = cluster.folder / f"kubeconfig-{server.server_port}"
        address = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        kubeconfig.write_text(cluster.kubeconfig.read_text().replace(f"https://127.0.0.1:{cluster.api.port}", address))
        try:
            yield kubeconfig
        finally:
            server.shutdown()


def test_an_overloaded_api_server_is_left_alone_for_as_long_as_it_asks(cluster, binary):
    """It lets half of the lists through, so that their watches are refused instead."""
    refused = defaultdict(list)

    class Overloaded(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            if "rbac" in path and "watch=true" not in query:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(b'{"metadata": {"resourceVersion": "1"}, "items": []}')
                return
            refused[path].append(time.monotonic())
            self.send_response(429)
            self.send_header("Retry-After", "2")
            self.end_headers()

    with stand_in(cluster, Overloaded) as kubeconfig, lab_webhook.serve(cluster, kubeconfig=kubeconfig, wait=False):
        eventually(lambda: sum(len(times) > 1 for times in [*refused.values()]) >= 8)
    pauses = [after - before for times in refused.values() for before, after in itertools.pairwise(times)]
    assert min(pauses) >= 2
    assert max(pauses) - min(pauses) > 0.1, "they come back at different times"


def test_a_ca_certificate_on_the_api_server_is_named_as_the_cause(cluster, binary, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certs.issue().write(tmp_path))
    with stand_in(cluster, http.server.BaseHTTPRequestHandler, tls) as kubeconfig:
        failed = run(binary, "audit", check=False, env=cluster.env(kubeconfig))
    assert failed.returncode == 2
    assert "it is a CA certificate" in failed.stderr and "CaUsedAsEndEntity" not in failed.stderr
