from pathlib import Path

import pytest

from lab import node, product
from lab import zoo as lab_zoo


@pytest.fixture(scope="session")
def registry():
    with node.own_registry() as registry:
        yield registry


@pytest.fixture(scope="session")
def cluster(registry):
    with node.cluster_with_node(registry) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def zoo(registry):
    """The registry, holding the images of lab/zoo/images.yaml."""
    lab_zoo.push(registry)
    return registry


@pytest.fixture(scope="session")
def product_image(cluster, registry):
    """Puts volwarden's image on the node under the chart's default name, and in the registry. Gives the latter's."""
    node.load("localhost/volwarden:dev", product.under_test())
    return registry.push("volwarden:dev", product.under_test())


@pytest.fixture(scope="session")
def ways(zoo):
    """The registry, holding the images of ways.images.yaml too."""
    lab_zoo.push(zoo, Path(__file__).with_name("ways.images.yaml"))
    return zoo
