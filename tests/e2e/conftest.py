import pytest

from lab.node import cluster_with_node


@pytest.fixture(scope="session")
def cluster():
    with cluster_with_node() as cluster:
        yield cluster
