"""Disks for the node: local volumes, whose ownership the kubelet sets as it does a cloud disk's."""

import os
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from lab import Json
from lab.cluster import Cluster, manifest
from lab.process import throughout

PROVISIONER = "lab.test/disks"
_SIZE = {"storage": "1Gi"}
_ANYWHERE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}]}


def empty_folder(cluster: Cluster) -> Path:
    """A disk as a driver hands it out: root's, with mode 0755."""
    folder = Path(tempfile.mkdtemp(prefix="disk-", dir=cluster.folder))
    folder.chmod(0o755)
    return folder


def used_folder(cluster: Cluster) -> Path:
    """A disk that holds a database's data/, with owner 101:101 and mode 0700."""
    folder = empty_folder(cluster)
    (folder / "data").mkdir(0o700)
    os.chown(folder / "data", 101, 101)
    return folder


def volume(name: str, folder: Path, **spec: object) -> Json:
    local = {"local": {"path": str(folder)}, "nodeAffinity": {"required": _ANYWHERE}}
    spec = {"capacity": _SIZE, "accessModes": ["ReadWriteOnce"], **local, **spec}
    return manifest("v1", "PersistentVolume", name, spec=spec)


def claim(name: str, **spec: object) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": _SIZE}, **spec}
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec)


def storage_class(name: str, **parameters: str) -> Json:
    """A class whose claims each get an empty disk once a Pod uses them. With fsType="ext4", it has a lost+found."""
    fields = {"provisioner": PROVISIONER, "volumeBindingMode": "WaitForFirstConsumer", "parameters": parameters}
    return manifest("storage.k8s.io/v1", "StorageClass", name, labels=None, **fields)


def _new_volume(cluster: Cluster, wanted: Json) -> Json:
    about, spec, folder = wanted["metadata"], wanted["spec"], empty_folder(cluster)
    parameters = cluster.api.get("StorageClass", spec["storageClassName"]).check().get("parameters", {})
    if parameters.get("fsType") == "ext4":
        (folder / "lost+found").mkdir(0o700)
    owner = {key: about[key] for key in ("namespace", "name", "uid")}
    same = {key: spec[key] for key in ("storageClassName", "accessModes")}
    return volume(about["uid"], folder, claimRef=owner, capacity=spec["resources"]["requests"], **same)


def provisioner(cluster: Cluster) -> AbstractContextManager[None]:
    """Serve the claims of such classes for the length of a `with` block."""
    served = set()

    def provision() -> None:
        for item in cluster.api.list("PersistentVolumeClaim"):
            about = item["metadata"]
            asked = about.get("annotations", {}).get("volume.kubernetes.io/storage-provisioner") == PROVISIONER
            if asked and about["uid"] not in served:
                served.add(about["uid"])
                cluster.api.create(_new_volume(cluster, item)).check()

    return throughout(provision, pause=0.3)
