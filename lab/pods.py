"""Creating Pods on the node, and telling how they fared."""

import time
from collections.abc import Callable
from http import HTTPStatus

from lab import Json
from lab.api import Response
from lab.cluster import Cluster
from lab.process import eventually

# Seconds for a batch of Pods to settle, with their images still to pull.
PATIENCE = 180
_CLIENT_RETRIES = 10


def create(cluster: Cluster, item: Json, namespace: str) -> Response:
    """As kubectl and the controllers do it: when told to come back later, they do."""
    answer = cluster.api.create(item, namespace)
    for _ in range(_CLIENT_RETRIES):
        if answer.status != HTTPStatus.TOO_MANY_REQUESTS:
            break
        time.sleep(answer.body["details"]["retryAfterSeconds"])
        answer = cluster.api.create(item, namespace)
    return answer


def works(pod: Json) -> bool:
    """Every container has exited 0, or every one has a readiness probe and passes it."""
    probed = all("readinessProbe" in container for container in pod["spec"]["containers"])
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", [])}
    return pod["status"]["phase"] == "Succeeded" or (probed and conditions.get("Ready") == "True")


def _statuses(pod: Json) -> list[Json]:
    return [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]


def settled(pod: Json) -> bool:
    """It works, has failed, or has a container that crashed or that the kubelet refuses to start."""
    reasons = [status["state"].get("waiting", {}).get("reason") for status in _statuses(pod)]
    crashed = any(status["restartCount"] for status in _statuses(pod))
    return works(pod) or pod["status"]["phase"] == "Failed" or crashed or "CreateContainerConfigError" in reasons


def wait(cluster: Cluster, namespace: str, until: Callable[[Json], bool] = settled) -> dict[str, Json]:
    """The Pods of a namespace by name, once there are some and all have settled."""

    def all_settled() -> dict[str, Json] | None:
        found = cluster.api.list("Pod", namespace)
        waiting = [pod["metadata"]["name"] for pod in found if not until(pod)]
        assert not waiting, f"still waiting for {waiting}"
        return {pod["metadata"]["name"]: pod for pod in found}

    return eventually(all_settled, f"the Pods of {namespace} to settle", timeout=PATIENCE)


def log(cluster: Cluster, pod: Json, container: str | None = None) -> str:
    about = pod["metadata"]
    path = cluster.api.path("Pod", f"{about['name']}/log", about["namespace"])
    return cluster.api.request("GET", path, container=container or pod["spec"]["containers"][0]["name"]).text


def story(cluster: Cluster, pod: Json) -> str:
    """A Pod's state and last words, for the message of a test that fails."""
    parts = [f"{pod['status']['phase']}, with {pod['spec'].get('securityContext')}"]
    for status in _statuses(pod):
        [(state, details)] = status["state"].items()
        words = details.get("message") or log(cluster, pod, status["name"])[-300:]
        parts.append(f"{status['name']} is {state}: {words!r}")
    return "; ".join(parts)


def clear(cluster: Cluster, namespace: str) -> None:
    """Delete a namespace, and give its Pods a second to end in place of thirty."""
    for kind in "StatefulSet", "Deployment", "ReplicaSet", "Pod":
        cluster.api.delete(kind, "", namespace, gracePeriodSeconds="1")
    cluster.api.delete("Namespace", namespace)
