"""Each thing that a rule says of the kubelet, shown on a real one. claims.yaml says how a claim is written."""

import json
import socket
from pathlib import Path

import pytest
import yaml

from lab import image, node
from lab.process import eventually, run

TEXT = Path(__file__).with_name("claims.yaml").read_text()
NAMES = [item["metadata"]["name"] for item in yaml.safe_load_all(TEXT) if item["kind"] == "Pod"]
IMAGE = "lab.test/linked:1"


def completed(item):
    if item["kind"] != "Pod":
        return item
    containers = [{"name": "app", "image": IMAGE, "command": ["sh", "-c"], **it} for it in item["spec"]["containers"]]
    spec = {"restartPolicy": "Never", "automountServiceAccountToken": False, **item["spec"], "containers": containers}
    return {"apiVersion": "v1", **item, "spec": spec}


@pytest.fixture(scope="module")
def listener(cluster):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(cluster.folder / "socket"))
        listener.settimeout(60)
        yield listener


@pytest.fixture(scope="module")
def items(cluster):
    found = map(completed, yaml.safe_load_all(TEXT.replace("$FOLDER", str(cluster.folder))))
    return {item["metadata"]["name"]: item for item in found}


@pytest.fixture(scope="module")
def home(cluster, items, listener):
    """A namespace in which all the Pods run at once."""
    links = image.files({"/run": {}, "/var/run": {"link": "../run"}, "/app/true": {"link": "../bin/busybox"}})
    node.load(IMAGE, image.Image([*node.busybox(), links]))
    home = cluster.namespace("ignore")
    for item in items.values():
        cluster.api.create(item, home).check()
    eventually(
        lambda: cluster.api.get("Pod", "sub-path-and-env-go-stale", home).body["status"]["phase"] == "Running",
        timeout=120,
    )
    cluster.api.patch("ConfigMap", "changing", {"data": {"key": "new"}}, home).check()
    yield home
    cluster.api.delete("Namespace", home)


@pytest.mark.parametrize("name", NAMES)
def test_the_kubelet_does_what_the_rule_says(api, binary, items, home, name):
    claim = items[name]["metadata"]["annotations"]
    context = [item for item in items.values() if item["kind"] != "Pod"]
    checked = run(
        binary,
        "check",
        "--level=strict",
        "--output=json",
        "-",
        stdin="\n".join(map(json.dumps, [*context, items[name]])),
        check=False,
    )
    assert {finding["rule"] for finding in json.loads(checked.stdout)["findings"]} == set(claim["claim/rule"].split())

    def status():
        return api.get("Pod", name, home).body["status"]

    if words := claim.get("claim/fails"):

        def story():
            return json.dumps([status(), api.list("Event", home, fieldSelector=f"involvedObject.name={name}")])

        eventually(lambda: words in story() or status()["phase"] == "Succeeded", f"{words!r} in {story()}")
        assert status()["phase"] != "Succeeded"
    else:
        eventually(lambda: status()["phase"] in ("Succeeded", "Failed"), timeout=120)
        assert status()["phase"] == "Succeeded"


def test_a_socket_works_through_a_read_only_mount(home, listener):
    assert b"through-a-read-only-mount" in listener.recv(1000)
