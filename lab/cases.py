"""Run a file of cases on a real node, under whatever admission is installed, and score them.

The cases get a new namespace, labelled with the level, and a claim named `disk` that holds data/ (owner 101:101,
mode 0700). cases.yaml says how a case is written.
"""

import contextlib
import json
import os
import time
from pathlib import Path

import yaml

from lab import Json
from lab.cluster import Cluster, manifest
from lab.process import eventually

CASES = Path(__file__).with_name("cases.yaml")
_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


def _create_disk(cluster: Cluster, namespace: str) -> None:
    folder = cluster.folder / f"disk-{namespace}"
    folder.mkdir(0o755)
    (folder / "data").mkdir(0o700)
    os.chown(folder / "data", 101, 101)
    size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
    anywhere = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}]}
    volume = {
        "capacity": size,
        "accessModes": modes,
        "local": {"path": str(folder)},
        "nodeAffinity": {"required": anywhere},
        "claimRef": {"namespace": namespace, "name": "disk"},
    }
    claim = {"accessModes": modes, "resources": {"requests": size}, "volumeName": namespace}
    cluster.api.create(manifest("v1", "PersistentVolume", namespace, spec=volume)).check()
    cluster.api.create(manifest("v1", "PersistentVolumeClaim", "disk", spec=claim), namespace).check()


def _secret_modes(volume: Json) -> list[int]:
    holder = volume.get("secret") or volume.get("projected") or {}
    sources = [holder] if "secret" in volume else [s["secret"] for s in holder.get("sources", []) if "secret" in s]
    return [item.get("mode", holder["defaultMode"]) for source in sources for item in source.get("items", [{}])]


def _observe(pod: Json | None) -> set[str]:
    if pod is None:
        return {"denied"}
    spec = pod["spec"]
    volumes = spec.get("volumes", [])
    containers = spec["containers"] + spec.get("initContainers", [])
    api = {m["name"] for c in containers for m in c.get("volumeMounts", []) if m["mountPath"] == _TOKEN_FOLDER}
    facts = {
        "works": pod["status"]["phase"] == "Succeeded",
        "closed": not any(mode & 0o007 for volume in volumes for mode in _secret_modes(volume)),
        "tokenless": not any("serviceAccountToken" in json.dumps(v) for v in volumes if v["name"] in api),
        "merged": sum(v["name"] not in api for v in volumes) == 1,
    }
    return {name for name, holds in facts.items() if holds}


def score(cluster: Cluster, level: str, file: Path = CASES) -> dict[str, set[str]]:
    """For each case, the expectations that did not hold: an empty set means that the case is right."""
    namespace, key = cluster.namespace(level), f"case/{level}"
    objects = [item for item in yaml.safe_load_all(file.read_text().replace("$NAMESPACE", namespace)) if item]
    cases = [item for item in objects if item["kind"] == "Pod" and key in item["metadata"]["annotations"]]
    _create_disk(cluster, namespace)
    for item in objects:
        if item["kind"] != "Pod":
            cluster.api.create(item, namespace).check()
    time.sleep(1)  # Nothing shows from outside when a webhook's caches have seen the bindings.
    for case in cases:
        cluster.api.create(case, namespace)

    def pods() -> dict[str, Json]:
        return {pod["metadata"]["name"]: pod for pod in cluster.api.list("Pod", namespace)}

    with contextlib.suppress(TimeoutError):  # A Pod that never ends has not worked, and is scored so.
        eventually(lambda: all(p["status"]["phase"] in ("Succeeded", "Failed") for p in pods().values()), timeout=120)
    found = pods()
    cluster.api.delete("Namespace", namespace).check()
    expected = {case["metadata"]["name"]: set(case["metadata"]["annotations"][key].split()) for case in cases}
    return {name: wanted - _observe(found.get(name)) for name, wanted in expected.items()}
