"""What the chart renders, and what it refuses to."""

import json
import re

import promql_parser
import pytest
import yaml

from lab import chart, values
from lab.chart import one
from lab.cluster import manifest
from lab.process import run

PEM = "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n"
OWN_SECRET = {"tls": {"mode": "secret", "secret": {"name": "mine", "caBundle": "PEM"}}}
MONITORING = {"metrics": {name: {"enabled": True} for name in ("serviceMonitor", "alerts", "dashboard")}}
EVERYTHING = {
    **MONITORING,
    "audit": {"enabled": True, "secrets": True},
    "missingReference": {"configMaps": True, "secrets": True},
    "networkPolicy": {"enabled": True, "metricsFrom": [{"namespaceSelector": {}}]},
    "priorityClassName": "system-cluster-critical",
    "podLabels": {"team": "platform"},
    "commonLabels": {"tier": "1"},
    "tolerations": [{"operator": "Exists"}],
    "extraEnv": [{"name": "A", "value": "b"}],
    "aks": True,
    "image": {"repository": "registry.test:5000/platform/volwarden"},
    "imagePullSecrets": [{"name": "pull"}],
    "registry": {"credentials": [{"name": "more"}], "caBundle": PEM, "proxy": "http://proxy.test:3128"},
    "policy": {"workloads": [{"group": "lab.test", "kind": "Factory"}]},
    "ipv6": True,
}
PROFILES = {
    "default": {},
    "everything": EVERYTHING,
    "own-secret": OWN_SECRET,
    "cert-manager": {"tls": {"mode": "certManager"}},
    "host-network": {"hostNetwork": True, "port": 10260},
    "openshift": {"openshift": True},
}


def pod_spec(settings, *options):
    return one(chart.render(settings, *options), "Deployment")["spec"]["template"]["spec"]


def test_the_schema_and_the_values_reference_are_current(binary):
    for file, content in values.generate().items():
        assert file.read_text() == content, f"{file} is stale: run `make generate`"


@pytest.mark.parametrize("profile", PROFILES)
def test_renders_the_same_every_time_and_the_api_server_knows_every_field(api, namespace, profile):
    name = namespace()
    items = chart.render(PROFILES[profile], namespace=name, release="r" * 53)
    assert items == chart.render(PROFILES[profile], namespace=name, release="r" * 53)
    for item in items:
        if not item["apiVersion"].startswith(("cert-manager.io", "monitoring.coreos.com")):
            api.request("POST", api.path(item["kind"], "", name), item, dry_run=True, fieldValidation="Strict").check()


@pytest.mark.parametrize("settings", [EVERYTHING, OWN_SECRET])
def test_its_own_pods_pass_its_own_strict_and_the_restricted_profile(api, binary, namespace, settings):
    name = namespace()
    items = chart.render(settings, namespace=name)
    checked = run(binary, "check", "--level=strict", "--output=json", "-", stdin=yaml.safe_dump_all(items))
    assert json.loads(checked.stdout)["findings"] == []

    api.patch("Namespace", name, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}).check()
    for item in items:
        if item["kind"] in ("Deployment", "CronJob"):
            template = item["spec"].get("jobTemplate", item)["spec"]["template"]
            spec = {**template["spec"], "serviceAccountName": "default"}
            api.create(manifest("v1", "Pod", "a", spec=spec), name, dry_run=True).check()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"replicas": 3}, "replicas"),
        ({"image": {"repo": "a"}}, "repo"),
        ({"minimumLevel": "off"}, "minimumLevel"),
        ({"port": None}, "port"),
        ({"policy": {"levle": "safe"}}, "levle"),
        ({"policy": {"level": "stirct"}}, "level"),
        ({"policy": {"rules": {"hostpath": "deny"}}}, "hostpath"),
        ({"policy": {"rules": {"host-path": False}}}, "host-path"),
        ({"policy": {"secretMode": 644}}, "secretMode"),
        ({"policy": {"overrides": [{"namespace": ["a"], "rules": {}}]}}, "namespace"),
        ({"policy": {"images": {"wait": "soon"}}}, "wait"),
        ({"policy": {"images": {"wait": "1m"}}}, "wait"),
        ({"registry": {"caBundle": "ca.crt"}}, "caBundle"),
        ({"registry": {"proxy": "http://user:password@proxy.test"}}, "proxy"),
        ({"hostNetwork": True}, "port 10250 is the kubelet's"),
        ({"tls": {"mode": "secret"}}, "needs tls.secret.name"),
        ({"tls": {"secret": {"name": "mine"}}}, "would be ignored"),
    ],
)
def test_refuses_mistakes(settings, cause):
    with pytest.raises(AssertionError, match=f"(?s)Error:.*{cause}"):
        chart.render(settings)


def test_a_section_whose_entries_are_all_commented_out_is_empty():
    settings = dict.fromkeys(["policy", "excludedNamespaces", "podLabels", "podAnnotations", "tolerations"])
    assert chart.render({**settings, "webhook": {"annotations": None}}) == chart.render()
    sections = dict.fromkeys(["rules", "overrides", "fsGroup", "hostPaths"])
    for kind in chart.CONFIGURATION_KINDS:
        assert one(chart.render({"policy": sections}), kind) == one(chart.render(), kind)


def test_the_policy_reaches_the_pod_as_written():
    policy = {"level": "audit", "secretMode": "0440", "fsGroup": {"ranges": [{"min": 1000000, "max": 2147483647}]}}
    template = one(chart.render({"policy": policy}), "Deployment")["spec"]["template"]
    assert template["metadata"]["annotations"]["volwarden/policy"] == json.dumps(
        policy, sort_keys=True, separators=(",", ":")
    )


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ({"repository": "registry.test/v", "tag": "1.0"}, "registry.test/v:1.0"),
        ({"tag": 20270102}, "localhost/volwarden:20270102"),
        ({"digest": "sha256:" + "a" * 64}, "localhost/volwarden@sha256:" + "a" * 64),
    ],
)
def test_names_the_image(image, expected):
    assert pod_spec({"image": image})["containers"][0]["image"] == expected


def test_fixes_no_ids_on_openshift():
    for spec in pod_spec({"openshift": True}), pod_spec({}, "--api-versions=security.openshift.io/v1"):
        assert set(spec["securityContext"]) == {"runAsNonRoot", "seccompProfile"}


def test_reads_no_configuration_and_no_secret_unless_asked():
    def readable(settings):
        rules = [rule for item in chart.render(settings) for rule in item.get("rules", [])]
        return {resource for rule in rules if "resourceNames" not in rule for resource in rule["resources"]}

    least = {"namespaces", "serviceaccounts", "rolebindings", "clusterrolebindings"}
    least |= {"persistentvolumeclaims", "persistentvolumes", "storageclasses"}
    assert readable({}) == least
    assert readable({"missingReference": {"configMaps": True}}) == least | {"configmaps"}
    assert "secrets" not in readable({"audit": {"enabled": True}})


def test_cert_manager_writes_the_secret_that_is_mounted_and_injects_its_ca():
    settings = {"tls": {"mode": "certManager", "certManager": {"issuerRef": {"kind": "ClusterIssuer", "name": "mine"}}}}
    items = chart.render(settings)
    certificate = one(items, "Certificate")["spec"]
    assert certificate["dnsNames"] == ["volwarden.volwarden.svc"]
    assert certificate["issuerRef"] == {"kind": "ClusterIssuer", "name": "mine"}
    assert pod_spec(settings)["volumes"][-1]["secret"]["secretName"] == certificate["secretName"]
    for kind in chart.CONFIGURATION_KINDS:
        assert one(items, kind)["metadata"]["annotations"] == {"cert-manager.io/inject-ca-from": "volwarden/volwarden"}


def test_alerts_and_dashboard_are_valid_queries_of_metrics_that_exist(api, webhook, namespace):
    items = chart.render(MONITORING)
    [alerts] = one(items, "PrometheusRule")["spec"]["groups"]
    [dashboard] = [item for item in items if item["metadata"]["name"] == "volwarden-dashboard"]
    panels = json.loads(dashboard["data"]["volwarden.json"])["panels"]
    queries = [item["expr"] for item in alerts["rules"] + [target for panel in panels for target in panel["targets"]]]
    for query in queries:
        promql_parser.parse(query.replace("$__rate_interval", "5m"))

    api.create(manifest("v1", "Pod", "a", spec={"containers": [{"name": "a", "image": "a"}]}), namespace()).check()
    served = re.findall(r"^volwarden_\w+", webhook.get("/metrics")[1], re.MULTILINE)
    assert set(re.findall(r"volwarden_\w+", " ".join(queries))) <= set(served)
