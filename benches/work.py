"""The work that the benchmarks give out: objects, and the reviews that a real API server sends for them."""

import base64
import contextlib
from collections.abc import Sequence
from pathlib import Path

import yaml

from lab import ROOT, Json, certs, reviews, stub, webhook
from lab.api import Api
from lab.cluster import Cluster, manifest
from lab.workloads import WORKLOADS, pod_of


def envoy_deployment() -> Json:
    deployment: Json = yaml.safe_load((ROOT / "examples/envoy-sidecar.yaml").read_text())
    return deployment


def envoy_pod() -> Json:
    return pod_of(envoy_deployment(), "pod")


def controlled_pod() -> Json:
    """The Envoy Pod as its ReplicaSet makes it."""
    pod, owners = envoy_pod(), reviews.example()["request"]["object"]["metadata"]["ownerReferences"]
    pod["metadata"]["ownerReferences"] = owners
    return pod


def controller(cluster: Cluster) -> Api:
    """A client that is the ReplicaSet controller."""
    cluster.api.create(manifest("v1", "ServiceAccount", "replicaset-controller"), "kube-system")
    path = cluster.api.path("ServiceAccount", "replicaset-controller/token", "kube-system")
    token = cluster.api.request("POST", path, {"spec": {}}).check()["status"]["token"]
    return Api(cluster.api.port, cluster.api.tls, (("Authorization", f"Bearer {token}"),))


def clean_pod() -> Json:
    """The Envoy Pod as volwarden would have it."""
    pod = envoy_pod()
    pod["spec"] |= {"automountServiceAccountToken": False, "securityContext": {"fsGroup": 101}}
    for volume in pod["spec"]["volumes"]:
        if "secret" in volume:
            volume["secret"]["defaultMode"] = 0o640
    return pod


def manifests(folder: Path) -> list[Json]:
    """The Pods and workloads in a folder's YAML files."""
    found = []
    for file in sorted(folder.rglob("*.y*ml")):
        with contextlib.suppress(yaml.YAMLError):  # A template, most likely.
            found += [item for item in yaml.load_all(file.read_bytes(), yaml.CSafeLoader) if isinstance(item, dict)]
    return [item for item in found if item.get("kind") in ("Pod", *WORKLOADS) and "spec" in item]


def configuration(name: str, url: str, authority: certs.Identity, rule: Json) -> Json:
    """A plain mutating webhook for the namespace of the same name."""
    hook = {
        "name": f"{name}.bench.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": url, "caBundle": base64.b64encode(authority.pem).decode()},
        "namespaceSelector": only_namespace(name),
        "rules": [{"apiVersions": ["*"], "operations": ["CREATE"], **rule}],
    }
    return manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[hook])


def only_namespace(name: str) -> Json:
    return {"matchLabels": {"kubernetes.io/metadata.name": name}}


def submit(cluster: Cluster, namespace: str, item: Json, client: Api) -> bool:
    """Whether the API server would create the object there, once its ServiceAccount exists."""
    if account := pod_of(item, "pod")["spec"].get("serviceAccountName"):
        cluster.api.create(manifest("v1", "ServiceAccount", account), namespace)
    return client.create({**item, "metadata": {**item["metadata"], "namespace": namespace}}, namespace, dry_run=True).ok


def record(cluster: Cluster, items: Sequence[Json], client: Api) -> list[bytes]:
    """The API server's reviews of the objects that it accepts."""
    requests: list[Json] = []

    def keep(_: str, request: Json) -> Json:
        requests.append(request)
        return {}

    def last() -> bytes:
        return reviews.encode({**reviews.example(), "request": requests[-1]})

    name = cluster.namespace()
    rule = {"apiGroups": ["", "apps", "batch"], "resources": [f"{kind.lower()}s" for kind in ("Pod", *WORKLOADS)]}
    with stub.serve(keep) as (url, authority), webhook.register(cluster, configuration(name, url, authority, rule)):
        return [last() for item in items if submit(cluster, name, item, client)]
