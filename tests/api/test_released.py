"""What the last release stored, or had its users write, still opens whole."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import yaml

from lab import ROOT, certs, chart
from lab.process import run
from lab.webhook import serve

SAMPLES = Path(__file__).with_name("released")
POLICY, VALUES, SECRET = (
    yaml.safe_load((SAMPLES / f"{name}.yaml").read_text()) for name in ("policy", "values", "ca-secret")
)


def test_the_policy_still_means_what_it_said(binary):
    def findings(example):
        arguments = f"--policy={SAMPLES / 'policy.yaml'}", "--output=json", ROOT / "examples" / example
        found = json.loads(run(binary, "check", *arguments, check=False).stdout)["findings"]
        return {(finding["rule"], finding["action"]) for finding in found}

    assert ("host-path", "deny") in findings("docker-socket.yaml")
    assert ("fs-group", "fix") in findings("locked-out.yaml")


@pytest.mark.parametrize("repository", ["localhost/volwarden", "registry.test/volwarden"])
def test_the_values_render_alike_from_a_file_and_in_place_of_the_defaults(tmp_path, repository):
    """With `helm upgrade --reuse-values`, the old chart's defaults take the place of the new one's."""
    reused = shutil.copytree(chart.CHART, tmp_path / "volwarden")
    shutil.copy(SAMPLES / "values.yaml", reused)
    chosen = {"policy": POLICY, "image": {"repository": repository}, "imagePullSecrets": [{"name": "pull"}]}
    chosen |= {"networkPolicy": {"enabled": True}, "audit": {"enabled": True}}
    items = chart.render(chosen, source=reused)
    assert items == chart.render({**VALUES, **chosen}) == chart.render(chosen)
    policy = json.loads(
        chart.one(items, "Deployment")["spec"]["template"]["metadata"]["annotations"]["volwarden/policy"]
    )
    assert {key: policy[key] for key in POLICY} == POLICY


def test_the_ca_secret_is_kept_and_signs(cluster, binary):
    api, authority = cluster.api, base64.b64decode(SECRET["data"]["tls.crt"])
    configuration = {
        **chart.one(chart.render({"policy": {"level": "ignore"}}), chart.CONFIGURATION_KINDS[0]),
        "metadata": {"name": "frozen"},
    }
    arguments = [
        "--ca-secret=volwarden-ca",
        "--tls-name=127.0.0.1",
        "--webhook-configuration=frozen",
        "--ca-lifetime=876000h",
    ]
    try:
        for item in SECRET, configuration:
            api.create(item).check()
        with serve(cluster, arguments=arguments, certificate=False) as server:
            assert certs.presented(("127.0.0.1", server.port), authority)
        assert api.get("Secret", "volwarden-ca", "default").check()["data"] == SECRET["data"]
    finally:
        api.delete("Secret", "volwarden-ca", "default")
        api.delete(configuration["kind"], "frozen")
