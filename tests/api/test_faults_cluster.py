"""The server when a replica, the API server, its rights or the network go away."""

import contextlib
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import reviews
from lab import webhook as lab_webhook
from lab.cluster import control_plane, manifest
from lab.process import eventually
from lab.usage import in_sync, metric

RBAC_GROUP = "rbac.authorization.k8s.io"
RBAC = f"{RBAC_GROUP}/v1"


class Relay(contextlib.AbstractContextManager):
    """Passes each new loopback connection on to the port `to`, as a Service does to an endpoint."""

    def __init__(self, to):
        self.to, self.flowing = to, threading.Event()
        self.flowing.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __exit__(self, *_):
        self.flowing.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=self.listener.accept()[:1], daemon=True).start()

    def relay(self, near):
        with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.to)) as far:
            threading.Thread(target=self.copy, args=(near, far), daemon=True).start()
            self.copy(far, near)

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65536)) and self.flowing.wait():
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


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
    assert not reviews.takes_token(server) and not reviews.takes_token(server, level="strict")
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
