"""Pods that volwarden has changed still work on a real kubelet. The chart's tests run lab/cases.yaml."""

from pathlib import Path

import pytest
import yaml

from lab import cases, node, reviews, stub
from lab import webhook as lab_webhook
from lab.cluster import manifest
from lab.image import Image
from lab.process import eventually


@pytest.fixture(scope="module")
def webhook(cluster, binary):
    node.load("lab.test/proxy:1", Image(node.busybox()))
    with lab_webhook.volwarden(cluster, {"fsGroup": {"images": {"lab.test/proxy": 101}}}) as server:
        yield server


@pytest.mark.parametrize("level", ["safe", "strict"])
def test_every_condition_holds(cluster, webhook, level):
    unmet = cases.score(cluster, level, Path(__file__).with_name("conditions.yaml"))
    assert len(unmet) >= 10 and {name: missed for name, missed in unmet.items() if missed} == {}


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
    "safe": (f"{CLOSED} && cat {FOLDER}/namespace && ! cat {FOLDER}/token", []),
    "strict": (f"{CLOSED} && ! ls {FOLDER}", []),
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
            eventually(lambda home=home: reviews.takes_token(webhook, home))
            api.create(manifest("v1", "Secret", "tls", stringData={"key": "key"}), home).check()
            for name in level, "reader":
                api.create(manifest("v1", "Pod", name, spec=yaml.safe_load(APP)), home).check()

    def phases():
        return [pod["status"]["phase"] for home in homes.values() for pod in api.list("Pod", home)]

    eventually(lambda: set(phases()) <= {"Succeeded", "Failed"}, timeout=120)
    assert phases() == ["Succeeded"] * 4
