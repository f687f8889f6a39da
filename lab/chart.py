"""Rendering the Helm chart, and looking at what a release of it holds."""

import base64
import json
from pathlib import Path

import yaml
from cryptography import x509

from lab import ROOT, Json
from lab.cluster import Cluster
from lab.process import run
from lab.tools import KUBERNETES, tool

CHART = ROOT / "charts/volwarden"
CONFIGURATION = "zzzz-volwarden"
CONFIGURATION_KINDS = "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"


def render(
    values: Json | None = None,
    *options: str,
    release: str = "volwarden",
    namespace: str = "volwarden",
    source: Path = CHART,
) -> list[Json]:
    """The objects that `helm template` gives for these values."""
    where = f"--namespace={namespace}", f"--kube-version={KUBERNETES}"
    output = run(
        tool("helm"), "template", release, source, *where, "--values=-", *options, stdin=json.dumps(values or {})
    )
    return [item for item in yaml.safe_load_all(output.stdout) if item]


def one(items: list[Json], kind: str) -> Json:
    [item] = [item for item in items if item["kind"] == kind]
    return item


def bundles(cluster: Cluster) -> list[bytes]:
    """The caBundle of every entry of the default release."""
    configurations = [cluster.api.get(kind, CONFIGURATION).check() for kind in CONFIGURATION_KINDS]
    hooks = [hook for configuration in configurations for hook in configuration["webhooks"]]
    return [base64.b64decode(hook["clientConfig"].get("caBundle", "")) for hook in hooks]


def authority(cluster: Cluster) -> x509.Certificate:
    """The CA in the default release's Secret."""
    data = cluster.api.get("Secret", "volwarden-ca", "volwarden").check().get("data", {})
    text = base64.b64decode(data.get("tls.crt", ""))
    assert text.startswith(b"-----BEGIN CERTIFICATE-----"), "the Secret holds no CA"
    return x509.load_pem_x509_certificate(text)


def trusts_only(cluster: Cluster, certificate: x509.Certificate) -> bool:
    return all(bundle and x509.load_pem_x509_certificates(bundle) == [certificate] for bundle in bundles(cluster))
