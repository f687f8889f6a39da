"""Pods that volwarden has changed still work on a real kubelet. test_company.py runs lab/cases.yaml."""

from pathlib import Path

import pytest
import yaml

from lab import cases, node, pods, stub
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.image import Image


@pytest.fixture(scope="module")
def webhook(cluster, binary):
    node.load("lab.test/proxy:1", Image(node.busybox()))
    images = {"lab.test/proxy": 101, "lab.test/busybox:user": "never"}
    with lab_webhook.volwarden(cluster, {"fsGroup": {"images": images}}) as server:
        yield server


def test_every_condition_holds(cluster, webhook):
    file = Path(__file__).with_name("conditions.yaml")
    with cases.running(cluster, ("safe", file), ("strict", file)) as trials:
        assert cases.wrong(trials) == {}


APP = """
restartPolicy: Never
containers:
  - name: app
    image: lab.test/busybox:user
    securityContext: {runAsNonRoot: true}
    command: [sh, -c, 'cat /certs/key && test "$(stat -Lc %a /certs/key)" = 640']
    volumeMounts: [{name: tls, mountPath: /certs}]
volumes: [{name: tls, secret: {secretName: tls}}]
"""
CLOSED = 'cat /own/key && test "$(stat -Lc %a /own/key)" = 640'
FOLDER = "/var/run/secrets/*/*"
# The Pod's name chooses its sidecar's script and environment.
SIDECARS = {
    "safe": (f"{CLOSED} && cat {FOLDER}/token", []),
    "strict": (f"{CLOSED} && cat {FOLDER}/namespace && ! cat {FOLDER}/token", []),
    "reader": (f"{CLOSED} && cat {FOLDER}/token", [{"name": "VAULT_ROLE", "value": "app"}]),
}


def inject(pod):
    """Puts the sidecar and its volume first, so that every index moves."""
    if pod["spec"]["containers"][0]["name"] == "sidecar":
        return []
    script, env = SIDECARS[pod["metadata"]["name"]]
    sidecar = {
        "name": "sidecar",
        "image": "lab.test/busybox:user",
        "securityContext": {"runAsUser": 1337},
        "command": ["sh", "-c", script],
        "env": env,
        "volumeMounts": [{"name": "own", "mountPath": "/own"}],
    }
    return [
        {"op": "add", "path": "/spec/containers/0", "value": sidecar},
        {"op": "add", "path": "/spec/volumes/0", "value": {"name": "own", "secret": {"secretName": "tls"}}},
    ]


@pytest.mark.parametrize("injector", [stub.BEFORE_VOLWARDEN, stub.AFTER_VOLWARDEN])
def test_it_works_beside_a_sidecar_injector(cluster, api, webhook, namespace, injector):
    homes = {level: namespace(level) for level in ("safe", "strict")}
    with stub.mutator(cluster, injector, inject):
        for level, home in homes.items():
            api.create(manifest("v1", "Secret", "tls", stringData={"key": "key"}), home).check()
            for name in level, "reader":
                api.create(manifest("v1", "Pod", name, spec=yaml.safe_load(APP)), home).check()

    found = [pod for home in homes.values() for pod in pods.wait(cluster, home).values()]
    assert [pods.works(pod) for pod in found] == [True] * 4, [pods.story(cluster, pod) for pod in found]
