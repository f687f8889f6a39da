"""Objects for `volwarden audit` to find something in, and a way to read what it found."""

import json

from lab import Json
from lab.api import Api
from lab.cluster import manifest
from lab.process import Result

HOST_PATH = {"hostPath": {"path": "/srv", "type": "Directory"}}
SCRATCH = {"emptyDir": {"sizeLimit": "1Mi"}}


def spec(volume: Json = HOST_PATH, image: str = "app", **fields: object) -> Json:
    """A Pod's spec with one volume, and no token."""
    container = {"name": "app", "image": image, "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    volumes = [{"name": "data", **volume}]
    return {"containers": [container], "volumes": volumes, "automountServiceAccountToken": False, **fields}


def pod(name: str, volume: Json = HOST_PATH, **labels: str) -> Json:
    return manifest("v1", "Pod", name, labels=labels, spec=spec(volume))


def workload(kind: str, name: str, volume: Json = HOST_PATH, api_version: str = "apps/v1") -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": spec(volume)}
    return manifest(api_version, kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template})


def owned(item: Json, owner: Json) -> Json:
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    item["metadata"]["ownerReferences"] = [{**reference, **{key: owner["metadata"][key] for key in ("name", "uid")}}]
    return item


def add_pods(api: Api, owner: Json, volume: Json = HOST_PATH) -> None:
    """A ReplicaSet with two Pods, as the owner's controllers would make them: this lab runs none."""
    name, namespace = owner["metadata"]["name"] + "-abc", owner["metadata"]["namespace"]
    replicas = api.create(owned(workload("ReplicaSet", name, volume), owner), namespace).check()
    for number in 1, 2:
        api.create(owned(pod(f"{name}-{number}", volume, **{"pod-template-hash": "abc"}), replicas), namespace).check()


def findings(result: Result, *keys: str) -> list[tuple[object, ...]]:
    """These keys of each finding of an `--output json` that did its whole job."""
    assert result.returncode != 2, result.stderr
    return [tuple(finding[key] for key in keys) for finding in json.loads(result.stdout)["findings"]]
