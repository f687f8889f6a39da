"""From the last release to this one and back, while Pods are created at `strict`."""

import pytest
import yaml

from lab import chart, node, product, released
from lab.image import Image
from lab.installed import POD, SPEC, Release
from lab.process import eventually

OLD_IMAGE = "localhost/volwarden:released"


@pytest.fixture
def release(cluster):
    assert released.BINARY.exists(), f"{released.BINARY} is missing: run `python -m lab.released`"
    node.load(OLD_IMAGE, product.image_of(released.BINARY))
    release = Release(cluster)
    values = {"policy": yaml.safe_load(released.POLICY.read_text()), "image": {"tag": "released"}}
    values["imagePullSecrets"] = [{"name": "absent"}]  # The kubelet does without, and so must the new chart.
    try:
        release.helm("install", values, "--create-namespace", source=released.CHART)
        release.wait_until_settled()
        yield release
    finally:
        release.uninstall()


def images(release):
    return {pod["spec"]["containers"][0]["image"] for pod in release.pods()}


def test_an_upgrade_and_its_rollback_lose_no_admission_and_keep_the_ca(release, registry, product_image):
    def secret():
        found = release.api.get("Secret", "volwarden-ca", "volwarden").check()
        return found["metadata"]["uid"], found["data"]

    # With no securityContext, only its image can show that `safe` may close the secret.
    image = registry.push("upgrade:1", Image(node.busybox(), user="101", entrypoint=["/bin/sleep", "inf"]))
    container = {"name": "app", "image": image, "volumeMounts": SPEC["containers"][0]["volumeMounts"]}
    ordinary = {**POD, "spec": {**SPEC, "securityContext": {}, "containers": [container]}}
    host_path = {**POD, "spec": {**SPEC, "volumes": [{"name": "tls", "hostPath": {"path": "/etc"}}]}}
    before, authority = secret(), chart.authority(release.cluster)
    assert release.mode(release.safe, ordinary) == 0o644

    repository, tag = product_image.rsplit(":", 1)
    values = {"image": {"repository": repository, "tag": tag}, "registry": {"caBundle": registry.ca.read_text()}}
    with release.steady_creation():
        release.helm("upgrade", values, "--reuse-values")
        release.wait_until_settled()
        assert images(release) == {product_image}
        assert secret() == before and chart.trusts_only(release.cluster, authority)
        assert "host-path" in release.api.create(host_path, release.safe, dry_run=True).message
        eventually(lambda: release.mode(release.safe, ordinary) == 0o640, "its own registry to be read")

        release.roll_back()
        release.wait_until_settled()
    assert images(release) == {OLD_IMAGE}
    assert secret() == before and chart.trusts_only(release.cluster, authority)
