"""The self-managed CA, with three replicas that have the chart's RBAC and nothing more."""

import contextlib

import pytest

from lab import certs, chart
from lab.cluster import control_plane
from lab.process import eventually, throughout
from lab.webhook import serve

MUTATING, VALIDATING = chart.CONFIGURATION_KINDS
# The shortest lifetimes allowed. The overlap is then 10 s.
ARGUMENTS = ["--ca-secret=volwarden-ca", "--tls-name=127.0.0.1", f"--webhook-configuration={chart.CONFIGURATION}"]
SHORT_LIVES = ["--ca-lifetime=1m", "--leaf-lifetime=10s"]


@pytest.fixture(scope="module")
def cluster():
    with control_plane() as cluster:
        cluster.namespace(name="volwarden")
        for item in chart.render():
            if item["kind"] not in ("Secret", *chart.CONFIGURATION_KINDS):
                cluster.api.create(item).check()
        yield cluster


def register(cluster):
    for item in chart.render():
        if item["kind"] in chart.CONFIGURATION_KINDS:
            cluster.api.create(item).check()


@pytest.fixture
def start(cluster):
    """Starts replicas, all at once, in a cluster with no Secret and no webhook configuration."""
    with contextlib.ExitStack() as stack:

        def start(count, *arguments):
            options = {
                "certificate": False,
                "wait": False,
                "kubeconfig": cluster.kubeconfig_for("volwarden", "volwarden"),
            }
            arguments = [*ARGUMENTS, *arguments]
            return [stack.enter_context(serve(cluster, arguments=arguments, **options)) for _ in range(count)]

        yield start
    cluster.api.delete("Secret", "volwarden-ca", "volwarden")
    for kind in chart.CONFIGURATION_KINDS:
        cluster.api.delete(kind, chart.CONFIGURATION)


def wait_until_ready(replicas):
    for replica in replicas:
        replica.daemon.wait_until(replica.ready)


def leaves(cluster, replicas):
    """What each replica presents, having checked that every entry's caBundle trusts it."""
    bundles = set(chart.bundles(cluster))
    return [[certs.presented(("127.0.0.1", replica.port), bundle) for bundle in bundles][0] for replica in replicas]


def test_replicas_agree_on_one_ca_and_are_not_ready_until_it_is_trusted(cluster, start):
    replicas = start(3)
    for replica in replicas:
        replica.daemon.wait_until(lambda r=replica: "there is no webhook configuration named" in r.daemon.output())
        assert not replica.ready()

    register(cluster)
    wait_until_ready(replicas)

    assert sum(replica.daemon.output().count("made a new CA") for replica in replicas) == 1
    assert chart.trusts_only(cluster, chart.authority(cluster))
    assert len(set(leaves(cluster, replicas))) == 3
    assert set(cluster.api.get("Secret", "volwarden-ca", "volwarden").check()["data"]) == {"tls.crt", "tls.key"}


def test_a_wiped_or_corrupt_bundle_heals_and_nothing_else_is_touched(cluster, start):
    register(cluster)
    wait_until_ready(replicas := start(2))
    authority, before = chart.authority(cluster), cluster.api.get(MUTATING, chart.CONFIGURATION).check()["webhooks"]

    for damage in {"op": "remove"}, {"op": "replace", "value": "bm90IFBFTQ=="}:
        cluster.api.patch(
            MUTATING, chart.CONFIGURATION, [{**damage, "path": "/webhooks/3/clientConfig/caBundle"}]
        ).check()
        # Well within the 30 s after which a replica would look anyway.
        eventually(lambda: cluster.api.get(MUTATING, chart.CONFIGURATION).check()["webhooks"] == before, timeout=10)
    assert chart.authority(cluster) == authority

    cluster.api.delete(VALIDATING, chart.CONFIGURATION).check()
    wait_until_ready(replicas + start(1))


def test_no_handshake_fails_while_a_corrupt_and_then_a_deleted_secret_are_replaced(cluster, start):
    register(cluster)
    wait_until_ready(replicas := start(2, *SHORT_LIVES))
    authorities = [chart.authority(cluster)]

    def replaced():
        new = chart.authority(cluster)
        return new not in authorities and new

    def check():
        assert all(replica.ready() for replica in replicas)
        leaves(cluster, replicas)

    with throughout(check, pause=0.1):
        cluster.api.patch("Secret", "volwarden-ca", {"stringData": {"tls.key": "corrupt"}}, "volwarden").check()
        authorities.append(eventually(replaced, "a new CA"))
        cluster.api.delete("Secret", "volwarden-ca", "volwarden").check()
        authorities.append(eventually(replaced, "another new CA"))
        wait_until_ready(late := start(1, *SHORT_LIVES))
        eventually(lambda: chart.trusts_only(cluster, authorities[-1]), "the old CAs to be dropped")
    for leaf in leaves(cluster, replicas + late):
        leaf.verify_directly_issued_by(authorities[-1])


def test_leaves_are_renewed_while_the_api_server_is_down(cluster, start):
    register(cluster)
    wait_until_ready(replicas := start(1, "--leaf-lifetime=10s"))
    address, bundle = ("127.0.0.1", replicas[0].port), chart.bundles(cluster)[0]
    cluster.stop_api_server()
    try:
        first = certs.presented(address, bundle)
        eventually(lambda: certs.presented(address, bundle) != first, "a new leaf")
    finally:
        cluster.start_api_server()
