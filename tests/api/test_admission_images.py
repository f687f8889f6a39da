"""Images at admission, through a real API server and a real registry: never in the way."""

import contextlib
import http.server
import json
import os
import random
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import certs, image
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.image import Image
from lab.process import eventually, free_port
from lab.relay import Relay
from lab.usage import metric

# Enough for a handshake and a manifest, and not for this layer.
ALLOWANCE = 50_000
BASE = [
    image.files({"/data": random.Random(0).randbytes(4 * ALLOWANCE)}),
    image.accounts({"app": [101, 102], "other": [201, 202]}),
]
CLOSED, OPEN = 0o640, 0o644


def app(user="app", version="1"):
    return Image([*BASE, image.files({"/start": f"#!/bin/sh\n# {version}\n"})], user=user, entrypoint=["/start"])


def pod(reference, name="a"):
    container = {
        "name": "app",
        "image": reference,
        "imagePullPolicy": "Always",
        "volumeMounts": [{"name": "s", "mountPath": "/s"}],
    }
    volumes = [{"name": "s", "secret": {"secretName": "s"}}]
    return manifest("v1", "Pod", name, spec={"containers": [container], "volumes": volumes})


def deployment_of(item):
    template = {"metadata": {"labels": {"app": "a"}}, "spec": item["spec"]}
    return manifest(
        "apps/v1", "Deployment", "a", spec={"selector": {"matchLabels": {"app": "a"}}, "template": template}
    )


def access(answer):
    """The secret's mode, and the fsGroup."""
    spec = answer.check()["spec"]
    return spec["volumes"][0]["secret"]["defaultMode"], spec["securityContext"].get("fsGroup")


def reading(cluster, address, ca, wait="20s", arguments=()):
    policy = {"images": {"registries": [address], "wait": wait}}
    values = {"webhook": {"timeoutSeconds": 30}}
    return lab_webhook.volwarden(cluster, policy, values=values, arguments=[f"--registry-ca={ca}", *arguments])


@pytest.fixture
def slow(registry, binary):
    """The registry at another port, where no layer gets through until `unlimited` is set."""
    with Relay(int(registry.address.split(":")[1]), ALLOWANCE) as relay:
        relay.unlimited.clear()
        yield relay


def test_a_first_pod_is_closed_and_a_new_or_moved_tag_is_noticed(cluster, api, namespace, registry, binary):
    home = namespace("safe")
    with reading(cluster, registry.address, registry.ca) as server:
        assert access(api.create(pod(registry.push("app:1", app())), home, dry_run=True)) == (CLOSED, 102)
        [layers] = metric(server, "image_layers_read_total")
        assert access(api.create(pod(registry.push("app:2", app(version="2"))), home, dry_run=True)) == (CLOSED, 102)
        assert metric(server, "image_layers_read_total") == [layers + 1]
        moved = registry.push("app:1", app("other"))
        assert eventually(lambda: access(api.create(pod(moved), home, dry_run=True)) == (CLOSED, 202), timeout=20)
        assert metric(server, "images", state="unreadable") == [0]


def test_the_threads_that_read_an_image_give_way_to_reviews(cluster, api, namespace, registry, slow):
    registry.push("meek:1", app())
    address = f"127.0.0.1:{slow.port}"
    with reading(cluster, address, registry.ca, wait="1s") as server:
        api.create(pod(f"{address}/meek:1"), namespace("safe"), dry_run=True).check()
        pid = server.daemon.process.pid

        def policies(name):
            threads = Path(f"/proc/{pid}/task").iterdir()
            return {os.sched_getscheduler(int(t.name)) for t in threads if (t / "comm").read_text().strip() == name}

        assert eventually(lambda: policies("image")) == policies("registry") == {os.SCHED_IDLE}
        assert os.sched_getscheduler(pid) == os.sched_getscheduler(0)


def test_while_an_image_is_read_safe_goes_on_and_strict_has_the_client_retry(cluster, api, namespace, registry, slow):
    registry.push("slow:1", app())
    address, safe, strict = f"127.0.0.1:{slow.port}", namespace("safe"), namespace("strict")
    reference = f"{address}/slow:1"
    with reading(cluster, address, registry.ca, wait="100ms") as server, ThreadPoolExecutor(1) as pool:
        assert access(api.create(pod(reference), safe, dry_run=True)) == (OPEN, None)

        answers = [api.create(pod(reference), strict, dry_run=True) for _ in range(6)]
        assert [answer.status for answer in answers] == [429] * 5 + [403]
        assert answers[0].body["details"]["retryAfterSeconds"] == 1

        patient = json.dumps(pod(reference, "patient"))
        created = pool.submit(cluster.kubectl, "create", "-n", strict, "--filename=-", stdin=patient)
        eventually(lambda: sum(metric(server, "reviews_total", outcome="deferred")) > 5)
        slow.unlimited.set()
        created.result()
        assert access(api.get("Pod", "patient", strict)) == (CLOSED, 102)


def test_validate_asks_for_no_image_and_a_workload_starts_the_reading(cluster, api, namespace, registry, binary):
    item = pod(registry.push("early:1", app()))
    deployment = deployment_of(item)
    with reading(cluster, registry.address, registry.ca, wait="0s") as server:
        for kind, judged in ({"kind": "Pod"}, item), ({"group": "apps", "kind": "Deployment"}, deployment):
            request = {"uid": "1", "kind": kind, "operation": "CREATE", "namespace": "default", "object": judged}
            review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
            assert server.post("/validate/strict", review)[0] == 200
        assert metric(server, "images") == [0, 0, 0]

        api.create(deployment, namespace("safe"), dry_run=True).check()
        eventually(lambda: metric(server, "images", state="known") == [1])


def test_strict_admits_a_workload_whose_pods_only_their_image_can_close(cluster, api, namespace, registry, binary):
    def with_disk(reference):
        item = pod(reference)
        item["spec"]["volumes"].append({"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}})
        item["spec"]["containers"][0]["volumeMounts"].append({"name": "disk", "mountPath": "/disk"})
        return item

    home = namespace("strict")
    in_roots_group, in_another = (
        with_disk(registry.push("group:0", app("472"))),
        with_disk(registry.push("app:1", app())),
    )
    with reading(cluster, registry.address, registry.ca):
        assert api.create(deployment_of(in_roots_group), home, dry_run=True).ok
        assert access(api.create(in_roots_group, home, dry_run=True)) == (CLOSED, None)
        warnings = api.create(deployment_of(in_another), home, dry_run=True).warnings
        assert any(warning.startswith("secret-mode") and "denied" in warning for warning in warnings)
        denied = api.create(in_another, home, dry_run=True)
        assert denied.status == 403 and any("stays user 101 in group 102" in warning for warning in denied.warnings)
        assert api.create(deployment_of(with_disk("unlisted.test/app:1")), home, dry_run=True).status == 403


def test_a_new_replica_starts_on_the_images_that_another_used(cluster, api, namespace, registry, binary):
    reference, shared = registry.push("used:1", app()), ["--recent-images=recent"]
    with reading(cluster, registry.address, registry.ca, arguments=shared):
        api.create(pod(reference), namespace("safe"), dry_run=True).check()
        eventually(lambda: reference in api.get("ConfigMap", "recent", "default").text)
    with reading(cluster, registry.address, registry.ca, arguments=shared) as newcomer:
        assert eventually(lambda: metric(newcomer, "images", state="known") == [1])


@contextlib.contextmanager
def failing_registry(fault, folder):
    """Yields its address. The file ca.crt in the folder is its CA."""
    authority, stop = certs.issue(), threading.Event()
    (folder / "ca.crt").write_bytes(authority.pem)
    if fault == "down":
        yield f"127.0.0.1:{free_port()}"
        return

    class Failing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if fault == "hung":
                stop.wait()
                return
            self.send_response(fault)
            self.send_header("WWW-Authenticate", 'Basic realm="lab"')
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_HEAD = do_GET

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certs.issue("127.0.0.1", issuer=authority).write(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Failing) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            stop.set()
            server.shutdown()


@pytest.mark.parametrize("fault", ["down", "hung", 429, 401])
def test_a_failing_registry_changes_no_answer_and_few_pods_wait(cluster, api, namespace, binary, tmp_path, fault):
    safe, strict = namespace("safe"), namespace("strict")
    with failing_registry(fault, tmp_path) as address, reading(cluster, address, tmp_path / "ca.crt", "2s") as server:
        for number in range(20):
            assert access(api.create(pod(f"{address}/app{number}:1"), safe, dry_run=True)) == (OPEN, None)
        # No wait is longer than two seconds.
        assert sum(metric(server, "waits_total", result="timed_out")) <= 2
        unread = access(api.create(pod("unlisted.test/app:1"), strict, dry_run=True))
        assert access(api.create(pod(f"{address}/app0:1"), strict, dry_run=True)) == unread
        assert sum(metric(server, "image_lookups_total", result="unreadable")) >= 18
