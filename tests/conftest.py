"""Fixtures for every test that needs a cluster or the binary."""

import os
from pathlib import Path

import pytest

from lab import pods
from lab import registry as lab_registry
from lab import webhook as lab_webhook
from lab.cluster import control_plane


@pytest.fixture(scope="session")
def binary():
    """The program under test: $VOLWARDEN_BINARY, or else the debug build."""
    assert lab_webhook.BINARY.exists(), f"{lab_webhook.BINARY} is missing: run `cargo build`"
    return lab_webhook.BINARY


@pytest.fixture(scope="session")
def cluster():
    """One control plane for the whole run. Under tests/e2e it has a node."""
    with control_plane() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def registry():
    """One image registry for the whole run. Under tests/e2e the node pulls from it."""
    with lab_registry.on_loopback() as registry:
        yield registry


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def namespace(cluster):
    """`namespace("strict")` makes a namespace at that level, with its default ServiceAccount, and returns its name."""
    made = []

    def make(level=None, name=None):
        made.append(cluster.namespace(level, name))
        return made[-1]

    yield make
    for name in made:
        pods.clear(cluster, name)


@pytest.fixture(scope="module")
def webhook(cluster, binary):
    """volwarden with the default policy, registered from its first use until the end of the test file."""
    with lab_webhook.volwarden(cluster) as server:
        yield server


@pytest.fixture(scope="session")
def shared():
    """The folder of other projects' manifests and verdicts, which are not part of this repository."""
    folder = os.environ.get("VOLWARDEN_SHARED")
    assert folder and Path(folder).is_dir(), "set VOLWARDEN_SHARED to the folder that holds corpus/ and peer-tests/"
    return Path(folder).resolve()
