"""A stand-in for the openreports.io CRD, which accepts any fields."""

from lab.cluster import Cluster, manifest
from lab.process import eventually

BASE = "/apis/openreports.io/v1alpha1"


def create_definition(cluster: Cluster) -> None:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "openreports.io",
        "scope": "Namespaced",
        "names": {"kind": "Report", "plural": "reports"},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "reports.openreports.io", spec=spec)
    cluster.api.create(definition).check()
    eventually(lambda: cluster.api.request("GET", f"{BASE}/reports").ok, "the CRD to be served")
