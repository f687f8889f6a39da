"""A small Kubernetes client: one kept-alive connection per thread, and warnings in the answer."""

import http.client
import json
import re
import select
import ssl
import threading
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, urlencode

from lab import Json


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def body(self) -> Json:
        body: Json = json.loads(self.text)
        return body

    @property
    def message(self) -> str:
        """Why the request was refused; empty if it was not."""
        return "" if self.ok else str(self.body["message"])

    def check(self) -> Json:
        """The body of a request that must have succeeded."""
        assert self.ok, f"HTTP {self.status}: {self.text}"
        return self.body


@dataclass(frozen=True)
class Api:
    """Objects are addressed by kind, as in `get("Pod", "web", "default")`; a subresource goes after the name."""

    port: int
    tls: ssl.SSLContext
    headers: tuple[tuple[str, str], ...]
    _local: threading.local = field(default_factory=threading.local)
    _resources: dict[str, tuple[str, Json]] = field(default_factory=dict)

    def impersonate(self, user: str, *groups: str) -> "Api":
        extra = [("Impersonate-User", user), *(("Impersonate-Group", group) for group in groups)]
        return replace(self, headers=(*self.headers, *extra))

    def create(self, item: Json, namespace: str | None = None, *, dry_run: bool = False) -> Response:
        path = self.path(item["kind"], "", namespace or item["metadata"].get("namespace", "default"))
        return self.request("POST", path, item, dry_run=dry_run)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Response:
        return self.request("GET", self.path(kind, name, namespace))

    def list(self, kind: str, namespace: str | None = None, **query: str) -> list[Json]:
        return [*self.request("GET", self.path(kind, "", namespace), **query).check()["items"]]

    def update(self, item: Json, *, dry_run: bool = False) -> Response:
        path = self.path(item["kind"], item["metadata"]["name"], item["metadata"].get("namespace"))
        return self.request("PUT", path, item, dry_run=dry_run)

    def patch(
        self, kind: str, name: str, patch: object, namespace: str | None = None, *, dry_run: bool = False
    ) -> Response:
        """A dict is a merge patch, and a list a JSON Patch."""
        form = "application/merge-patch+json" if isinstance(patch, dict) else "application/json-patch+json"
        return self.request("PATCH", self.path(kind, name, namespace), patch, content_type=form, dry_run=dry_run)

    def delete(self, kind: str, name: str, namespace: str | None = None, **query: str) -> Response:
        return self.request("DELETE", self.path(kind, name, namespace), **query)

    def path(self, kind: str, name: str = "", namespace: str | None = None) -> str:
        if kind not in self._resources:
            self._discover()
        base, resource = self._resources[kind]
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{base}{scope}/{resource['name']}/{quote(name)}".rstrip("/")

    def request(self, method: str, path: str, body: object = None, **options: Any) -> Response:
        """Send `body` as JSON, or as it is if it is bytes. Options are content_type, dry_run and query parameters."""
        content_type = options.pop("content_type", "application/json")
        if options.pop("dry_run", False):
            options["dryRun"] = "All"
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        connection = self._connection()
        try:
            connection.putrequest(method, f"{path}?{urlencode(options)}" if options else path)
            for header in *self.headers, ("Content-Type", content_type), ("Content-Length", str(len(data))):
                connection.putheader(*header)
            connection.endheaders(data)
            answer = connection.getresponse()
            text = answer.read().decode()
        except BaseException:
            connection.close()
            raise
        return Response(answer.status, text, [_warning(header) for header in answer.headers.get_all("Warning", [])])

    def _connection(self) -> http.client.HTTPSConnection:
        connection: http.client.HTTPSConnection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=70)
            self._local.connection = connection
        elif connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # An idle connection that is readable has been closed by the server.
        return connection

    def _discover(self) -> None:
        groups = self.request("GET", "/apis").check()["groups"]
        for base in "/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups):
            for resource in self.request("GET", base).check()["resources"]:
                if "/" not in resource["name"]:
                    self._resources.setdefault(resource["kind"], (base, resource))


def _warning(header: str) -> str:
    """The text of a header such as `299 - "say \\"hi\\""`, which http.client has read as Latin-1."""
    quoted = header.encode("latin-1").decode().split(" ", 2)[2]
    return re.sub(r"\\(.)", r"\1", quoted[1:-1])
