"""The API server refuses each example of mount-spec that the rule says it does, and takes each near miss."""

from pathlib import Path

import pytest
import yaml

EXAMPLES = Path(__file__).parents[1] / "engine/rules/examples/mount-spec.yaml"
*_, LIST = yaml.safe_load_all(EXAMPLES.read_text())
PODS = {item["metadata"]["name"]: item for item in LIST["items"] if item["kind"] == "Pod"}
# Only the kubelet, or only volwarden, can tell what is wrong with these.
ACCEPTED = "quiet", "mounted-block", "misspelt-skip"


@pytest.mark.parametrize("name", PODS)
def test_the_api_server_agrees(api, namespace, name):
    home = namespace("ignore")
    answer = api.request("POST", api.path("Pod", "", home), PODS[name], dryRun="All", fieldValidation="Strict")
    assert answer.ok == name.startswith(ACCEPTED), answer.message
