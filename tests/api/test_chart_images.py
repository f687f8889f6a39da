"""What the chart does so that images can be read."""

import json

import pytest

from lab import chart
from lab.chart import one

OWN = {"image": {"repository": "registry.test:5000/platform/volwarden"}}


def template(values):
    return one(chart.render(values), "Deployment")["spec"]["template"]


def images(values):
    return json.loads(template(values)["metadata"]["annotations"]["volwarden/policy"]).get("images")


@pytest.mark.parametrize(
    ("repository", "expected"),
    [
        ("registry.test:5000/platform/tools/volwarden", {"registries": ["registry.test:5000/platform/tools"]}),
        ("registry.test/volwarden", {"registries": ["registry.test"]}),
        ("localhost:5000/volwarden", {"registries": ["localhost:5000"]}),
        ("corp/volwarden", {"registries": ["docker.io/corp"]}),
        ("localhost/volwarden", None),
    ],
)
def test_lists_the_parent_path_of_its_own_image(repository, expected):
    assert images({"image": {"repository": repository}}) == expected


def test_a_list_in_the_policy_takes_its_place_even_if_empty():
    for registries in ["other.test"], []:
        assert images({**OWN, "policy": {"images": {"registries": registries}}}) == {"registries": registries}
    assert images({**OWN, "policy": {"images": {"wait": "1s"}}}) == {
        "wait": "1s",
        "registries": ["registry.test:5000/platform"],
    }


def test_every_login_that_it_is_told_of_is_a_file_of_an_optional_secret():
    values = {"imagePullSecrets": [{"name": "pull"}], "registry": {"credentials": [{"name": "more"}, {"name": "pull"}]}}
    spec = template(values)["spec"]
    [container], [volume] = spec["containers"], [volume for volume in spec["volumes"] if "projected" in volume]
    [folder] = [mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == volume["name"]]
    secrets = [source["secret"] for source in volume["projected"]["sources"]]
    assert [(secret["name"], secret["optional"]) for secret in secrets] == [("more", True), ("pull", True)]
    files = [f"--registry-config={folder}/{item['path']}" for secret in secrets for item in secret["items"]]
    assert [argument for argument in container["args"] if argument.startswith("--registry-config")] == files


def test_the_proxy_joins_the_other_variables():
    values = {
        "registry": {"proxy": "http://proxy.test", "noProxy": ["a.test", "10.0.0.0/8"]},
        "extraEnv": [{"name": "A", "value": "b"}],
    }
    variables = {variable["name"]: variable["value"] for variable in template(values)["spec"]["containers"][0]["env"]}
    assert variables == {"HTTPS_PROXY": "http://proxy.test", "NO_PROXY": "a.test,10.0.0.0/8", "A": "b"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, set()),
        (OWN, {443, 5000}),
        ({**OWN, "registry": {"proxy": "http://proxy.test"}}, {80, 443, 5000}),
        (
            {"policy": {"images": {"registries": ["docker.io"], "mirrors": {"docker.io": "mirror.test:8443/hub"}}}},
            {443, 8443},
        ),
        ({**OWN, "networkPolicy": {"enabled": True, "registryPorts": [5001]}}, {443, 5000, 5001}),
    ],
)
def test_the_network_policy_lets_out_to_the_registries_ports(values, expected):
    _, *more = one(chart.render({"networkPolicy": {"enabled": True}, **values}), "NetworkPolicy")["spec"]["egress"]
    assert {port["port"] for rule in more for port in rule["ports"]} == expected


@pytest.mark.parametrize(("wait", "seconds"), [("0s", 5), ("4s", 5), ("4500ms", 6), ("25s", 26)])
def test_the_api_server_waits_longer_than_a_review_does(wait, seconds):
    items = chart.render({"policy": {"images": {"wait": wait}}})
    mutating, validating = (one(items, kind)["webhooks"] for kind in chart.CONFIGURATION_KINDS)
    waiting = [hook for hook in mutating if hook["name"].startswith(("pods.", "workloads."))]
    assert {hook["timeoutSeconds"] for hook in waiting} == {seconds}
    assert {hook["timeoutSeconds"] for hook in validating} == {5}
