"""AdmissionReviews to send straight to a server, made from the one that a real API server sent for the Envoy Pod."""

import base64
import json

from lab import ROOT, Json
from lab.webhook import Server

EXAMPLE = ROOT / "examples/envoy-sidecar.review.json"
# A policy under which `safe` changes the example without reading its images.
FORCED: Json = {"rules": dict.fromkeys(("secret-mode", "fs-group", "token-automount"), "force")}


def example(namespace: str = "default") -> Json:
    review: Json = json.loads(EXAMPLE.read_bytes())
    review["request"]["namespace"] = review["request"]["object"]["metadata"]["namespace"] = namespace
    return review


def encode(review: Json) -> bytes:
    """As the API server writes it: on one line, and with six bytes for each `<`."""
    return json.dumps(review, separators=(",", ":")).replace("<", "\\u003c").encode()


def grown(dimension: str, count: int) -> bytes:
    """The example with this many more volumes (each a mounted Secret), containers or kilobytes."""
    review = example()
    spec = review["request"]["object"]["spec"]
    web, envoy = spec["containers"]
    if dimension == "volumes":
        spec["volumes"] += [
            {"name": f"v{i}", "secret": {"secretName": f"s{i}", "defaultMode": 420}} for i in range(count)
        ]
        envoy["volumeMounts"] += [{"name": f"v{i}", "mountPath": f"/mnt/{i}"} for i in range(count)]
    elif dimension == "containers":
        spec["containers"] += [{**envoy, "name": f"c{i}"} for i in range(count)]
    else:
        web["env"] += [{"name": f"E{i}", "value": "x" * 975} for i in range(count)]
    return encode(review)


def ask(server: Server, path: str, review: Json | bytes) -> Json:
    """The `response` of a call that must succeed."""
    status, text = server.post(path, review)
    assert status == 200, f"HTTP {status}: {text}"
    response: Json = json.loads(text)["response"]
    return response


def takes_token(server: Server, namespace: str = "default", level: str = "strict") -> bool:
    """Whether the example Pod, under the namespace's default account, would lose its API token."""
    patch = ask(server, f"/mutate/{level}", example(namespace)).get("patch", "")
    return b"/spec/automountServiceAccountToken" in base64.b64decode(patch)
