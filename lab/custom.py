"""A stand-in for another project's custom resource."""

import contextlib
from collections.abc import Iterator

from lab.api import Api
from lab.cluster import manifest
from lab.process import eventually


@contextlib.contextmanager
def custom_kind(api: Api, group: str, kind: str, plural: str, version: str = "v1") -> Iterator[None]:
    """Serve a namespaced kind that accepts any fields, for the length of a `with` block."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    name, base = f"{plural}.{group}", f"/apis/{group}/{version}"
    api.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)).check()
    try:
        eventually(lambda: api.request("GET", f"{base}/{plural}").ok and base[6:] in api.request("GET", "/apis").text)
        yield
    finally:
        api.delete("CustomResourceDefinition", name)
        eventually(lambda: not api.get("CustomResourceDefinition", name).ok, f"{name} to go")
