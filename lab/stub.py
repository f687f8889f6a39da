"""Another project's webhook, standing beside volwarden in a test."""

import base64
import contextlib
import http.server
import json
import ssl
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from lab import Json, certs, webhook
from lab.cluster import Cluster, manifest

# Configurations are called in the order of their names.
BEFORE_VOLWARDEN, AFTER_VOLWARDEN = "injector", "zzzzz-injector"


@contextlib.contextmanager
def serve(respond: Callable[[str, Json], Json | None]) -> Iterator[tuple[str, certs.Identity]]:
    """Yield a URL and its CA. `respond` gets a path and a request, and gives the response's fields or None to fail."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            fields = respond(self.path.split("?")[0], request)
            body = json.dumps({**review, "response": {"uid": request["uid"], "allowed": True, **(fields or {})}})
            self.send_response(500 if fields is None else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    authority, context = certs.issue(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        context.load_cert_chain(*certs.issue("127.0.0.1", issuer=authority).write(Path(folder)))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}", authority
        finally:
            server.shutdown()


@contextlib.contextmanager
def mutator(cluster: Cluster, name: str, patch_for: Callable[[Json], list[Json]]) -> Iterator[None]:
    """Register a webhook that gives each new Pod the patch, and is called again if the Pod changes after it."""

    def respond(_: str, request: Json) -> Json:
        patch = base64.b64encode(json.dumps(patch_for(request["object"])).encode()).decode()
        return {"patchType": "JSONPatch", "patch": patch}

    with serve(respond) as (url, authority):
        hook = {
            "name": "injector.lab.test",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "reinvocationPolicy": "IfNeeded",
            "clientConfig": {"url": url, "caBundle": base64.b64encode(authority.pem).decode()},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        }
        configuration = manifest(
            "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[hook]
        )
        with webhook.register(cluster, configuration):
            yield
