"""Workloads, and the Pods that their controllers would make of them."""

from lab import Json

WORKLOADS = {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"}


def template_of(item: Json) -> Json | None:
    if item["kind"] == "Pod":
        return item
    return item["spec"].get("jobTemplate", item)["spec"]["template"] if item["kind"] in WORKLOADS else None


def pod_of(item: Json, name: str) -> Json:
    """The Pod, less the priority and runtime classes, which a lab cluster lacks."""
    template = template_of(item)
    assert template, f"a {item['kind']} has no Pods"
    spec = {key: value for key, value in template["spec"].items() if not key.endswith("ClassName")}
    claims = [claim["metadata"]["name"] for claim in item["spec"].get("volumeClaimTemplates") or []]
    own = [volume for volume in spec.get("volumes") or [] if volume["name"] not in claims]
    spec["volumes"] = own + [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]
    marks = {key: (template.get("metadata") or {}).get(key) for key in ("labels", "annotations")}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **marks}, "spec": spec}
