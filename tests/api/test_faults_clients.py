"""The server under bad input, large bodies and stalled clients."""

import contextlib
import http.client
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import reviews
from lab import webhook as lab_webhook
from lab.process import eventually
from lab.usage import memory_mb, metric

MIB = 1 << 20
BODY_LIMIT = 40 * MIB
MEMORY_LIMIT_MB = 128 * MIB / 1e6  # Half of the chart's, which must cover several of these faults at once.
EXAMPLE = reviews.encode(reviews.example())


@pytest.fixture
def server(cluster, binary):
    with lab_webhook.serve(cluster, reviews.FORCED) as server:
        yield server


def connect(server, context=None):
    plain = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    return (context or server.tls()).wrap_socket(plain, server_hostname="127.0.0.1")


def head(length):
    return f"POST /mutate/safe HTTP/1.1\r\nHost: webhook\r\nContent-Length: {length}\r\n\r\n".encode()


def receive(connection):
    answer = http.client.HTTPResponse(connection)
    answer.begin()
    return answer, answer.read().decode()


def with_status(status):
    """The example with this JSON in a field that no rule reads."""
    return EXAMPLE.replace(b'"status":{}', b'"status":' + status)


def test_a_bad_body_gets_a_reason_and_is_never_allowed(server):
    wrong_type, wrong_version = reviews.example(), {**reviews.example(), "apiVersion": "admission.k8s.io/v9"}
    wrong_type["request"]["object"]["spec"]["volumes"] = "many"
    nested = EXAMPLE.replace(b'"volumes":[', b'"volumes":' + b"[" * 100_000, 1)
    bodies = [b"", b"\xff\xfe", b"[]", b"{}", EXAMPLE[:-9], b"[" * 100_000, nested, wrong_type, wrong_version]
    for body in bodies:
        status, text = server.post("/validate/strict", body)
        response = json.loads(text)["response"]
        assert status in (200, 400) and not response["allowed"] and response["status"]["message"], text
    assert reviews.takes_token(server)
    assert metric(server, "panics_total") == [0]


def test_deep_nesting_in_a_field_that_no_rule_reads_is_passed_over(server):
    assert "patch" in reviews.ask(server, "/mutate/safe", with_status(b"[" * 200_000 + b"]" * 200_000))


def test_the_largest_pod_that_an_api_server_takes_is_served(cluster, namespace):
    pod = {**reviews.example()["request"]["object"], "metadata": {"name": "large"}}
    pod["spec"]["containers"][0]["args"] = ["<" * (3 * MIB - 10_000)]  # Six bytes each in the review.
    with lab_webhook.volwarden(cluster):
        created = cluster.api.create(pod, namespace("strict"), dry_run=True).check()
    assert created["spec"]["securityContext"]["fsGroup"] == 101


@pytest.mark.parametrize("dimension", ["volumes", "containers"])
def test_a_pod_with_ten_thousand_is_served_and_its_memory_goes_back(server, dimension):
    at_rest = memory_mb(server.daemon, "RssAnon")
    assert "patch" in reviews.ask(server, "/mutate/safe", reviews.grown(dimension, 10_000))
    assert memory_mb(server.daemon) < MEMORY_LIMIT_MB
    eventually(lambda: memory_mb(server.daemon, "RssAnon") < at_rest + 4)


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server):
    with connect(server) as connection:
        connection.sendall(head(BODY_LIMIT + 1))
        answer, text = receive(connection)
    assert (answer.status, text) == (413, "the review is larger than the limit of 40 MiB\n")
    assert metric(server, "refusals_total", reason="too_large") == [1]


@pytest.mark.parametrize(("size", "status"), [(MIB, 200), (BODY_LIMIT, 413)])
def test_a_body_of_undeclared_length_has_the_same_limit(server, size, status):
    body = with_status(b'"' + b"x" * size + b'"')
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", server.port, context=server.tls())) as connection:
        connection.request("POST", "/mutate/safe", (body[at : at + MIB] for at in range(0, len(body), MIB)))
        assert connection.getresponse().status == status


def test_a_small_body_that_would_unfold_into_gigabytes_is_refused(server):
    status, text = server.post("/mutate/safe", EXAMPLE.replace(b'"volumes":[', b'"volumes":[' + b"{}," * MIB, 1))
    assert (status, "too many entries" in text) == (413, True)
    assert memory_mb(server.daemon) < MEMORY_LIMIT_MB


def test_many_large_bodies_take_turns_and_their_memory_goes_back(server):
    at_rest = memory_mb(server.daemon, "RssAnon")
    body = with_status(b'"' + b"x" * 12 * MIB + b'"')
    with ThreadPoolExecutor(12) as pool:
        calls = [pool.submit(server.post, "/mutate/safe", body) for _ in range(12)]
        while not all(call.done() for call in calls):
            assert reviews.takes_token(server)
    # On a slow machine, the last in the queue are told to try again.
    assert {call.result()[0] for call in calls} in ({200}, {200, 503})
    assert memory_mb(server.daemon) < MEMORY_LIMIT_MB
    eventually(lambda: memory_mb(server.daemon, "RssAnon") < at_rest + 10)


def test_a_stalled_large_body_delays_no_ordinary_review_and_loses_its_place(server):
    with connect(server) as stalled:
        stalled.sendall(head(BODY_LIMIT) + b" " * 100_000)
        assert reviews.takes_token(server)
        assert "patch" in reviews.ask(server, "/mutate/safe", reviews.grown("kilobytes", 200))
        answer, text = receive(stalled)
    assert (answer.status, text) == (408, "the body arrived too slowly\n")


@pytest.mark.parametrize("stage", ["handshake", "idle", "body"])
def test_more_stalled_clients_than_connections_lock_nobody_out(server, stage):
    context = server.tls()
    with contextlib.ExitStack() as stack:
        for _ in range(600):
            if stage == "handshake":
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                connection.sendall(b"\x16\x03\x01\x02\x00")  # The header of a TLS record, and no more.
            else:
                connection = stack.enter_context(connect(server, context))
                connection.sendall(head(65_000) + b" " * 64_000 if stage == "body" else b"")
        assert reviews.takes_token(server)
        assert server.ready()
        [connections] = metric(server, "connections", listener="webhook")
        assert 0 < connections <= 512
        assert memory_mb(server.daemon) < MEMORY_LIMIT_MB


def test_a_client_that_keeps_every_connection_busy_locks_nobody_out(server):
    """On the metrics port, where that takes only 64. Both ports run the same code."""
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        address = "127.0.0.1", server.metrics_port
        busy = [stack.enter_context(socket.create_connection(address)) for _ in range(64)]
        newcomer = pool.submit(server.ready)
        while not newcomer.done():
            for connection in busy:
                with contextlib.suppress(OSError):
                    connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: webhook\r\n\r\n")
                    connection.recv(1000)
        assert newcomer.result()


def test_sigterm_ends_kept_connections_with_an_answer_and_drains(cluster):
    with lab_webhook.serve(cluster, arguments=["--shutdown-delay=3"]) as server:
        with connect(server) as kept, connect(server) as under_way, connect(server) as idle:
            under_way.sendall(head(len(EXAMPLE)) + EXAMPLE[:100])
            server.daemon.process.send_signal(signal.SIGTERM)
            eventually(lambda: server.get("/readyz") == (503, "shutting down\n"))

            assert reviews.takes_token(server), "a new connection is served during the delay"
            kept.sendall(head(len(EXAMPLE)) + EXAMPLE)
            answer, _ = receive(kept)
            assert (answer.status, answer.headers["Connection"]) == (200, "close")

            assert idle.recv(1) == b"", "the drain has begun"
            under_way.sendall(EXAMPLE[100:])
            assert receive(under_way)[0].status == 200
        assert server.daemon.process.wait(30) == 0
