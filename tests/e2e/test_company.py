"""One small company follows docs/operations.md, from the install to `strict`. The tests are its steps, in order."""

import datetime
import json
import re
import time
import urllib.request
from pathlib import Path

import pytest
import yaml

from lab import cases, disks, pods, zoo
from lab.installed import Release
from lab.process import eventually, run

SOURCES = Path(__file__).with_name("company.yaml")
WORKLOADS = {"web", "cache", "database", "orders", "logs"}


class Company:
    def __init__(self, cluster, binary, registry, image, folder):
        self.cluster, self.api, self.binary, self.registry, self.folder = cluster, cluster.api, binary, registry, folder
        self.release, self.home = Release(cluster), cluster.namespace()
        self.sources = folder / "company.yaml"
        self.sources.write_text(SOURCES.read_text())
        repository, tag = image.rsplit(":", 1)
        # No registry is listed: the chart reads the one that holds volwarden. One replica makes a warm-up certain.
        self.values = {
            "image": {"repository": repository, "tag": tag},
            "registry": {"caBundle": registry.ca.read_text()},
            "replicaCount": 1,
            "shutdownDelaySeconds": 2,
        }

    def set_policy(self, verb, **policy):
        policy = {**cases.POLICY, "images": {"wait": "10s"}, **policy}
        start = time.monotonic()
        self.release.helm(verb, {**self.values, "policy": policy}, "--create-namespace")
        self.rollout_seconds = time.monotonic() - start
        eventually(lambda: len(self.release.pods()) == 1, "the old replica to end")

    def kubectl(self, *arguments, check=True):
        return self.cluster.kubectl("-n", self.home, *arguments, check=check)

    def label(self, level):
        self.kubectl("label", "namespace", self.home, f"volwarden/level={level}", "--overwrite")

    def volwarden(self, *arguments):
        images = "--images", f"--registry-ca={self.registry.ca}", f"--image-cache={self.folder / 'images'}"
        result = run(self.binary, *arguments, *images, env=self.cluster.env(), check=False)
        assert result.returncode in (0, 1), result.stderr
        return result

    def audit(self, *options):
        return self.volwarden("audit", "-n", self.home, *options)

    def has_read_its_images(self):
        [replica] = self.release.pods()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{replica['status']['podIP']}:8080/metrics") as answer:
            return re.search(r'^volwarden_images\{state="reading"\} 0$', answer.read().decode(), re.MULTILINE)

    def at_work(self, *, replacing=()):
        """Each workload's one Pod, once every one does its job and none is among those to be replaced."""
        old = {pod["metadata"]["uid"] for pod in replacing}

        def all_ready():
            found = self.api.list("Pod", self.home)
            for pod in found:
                assert pod["metadata"]["uid"] not in old and pods.works(pod), pods.story(self.cluster, pod)
            assert sorted(pod["metadata"]["labels"]["app"] for pod in found) == sorted(WORKLOADS)
            return {pod["metadata"]["labels"]["app"]: pod for pod in found}

        return eventually(all_ready, "every workload to do its job", pods.PATIENCE)

    def restart(self):
        old = self.api.list("Pod", self.home)
        self.kubectl("rollout", "restart", "deployment,statefulset")
        return self.at_work(replacing=old)


def findings(result):
    return {(finding["name"], finding["rule"]) for finding in json.loads(result.stdout)["findings"]}


def closed(working):
    return {name for name in ("web", "cache", "database") if "closed" in cases.observe(working[name])}


@pytest.fixture(scope="module")
def company(cluster, binary, zoo, product_image, tmp_path_factory):
    company = Company(cluster, binary, zoo, product_image, tmp_path_factory.mktemp("company"))
    cluster.api.create(disks.storage_class("company")).check()
    try:
        company.set_policy("install", level="audit")
        yield company
    finally:
        pods.clear(cluster, company.home)
        company.release.uninstall()


def test_at_audit_it_warns_and_changes_nothing(company):
    warnings = company.kubectl("apply", "-f", company.sources).stderr
    assert "secret-mode" in warnings and "host-path" in warnings
    working = company.at_work()
    assert closed(working) == set()
    assert not any("volwarden/changed" in pod["metadata"].get("annotations", {}) for pod in working.values())


def test_a_baseline_hides_what_is_there_and_shows_what_is_new(company):
    first = company.audit("--level=safe", "--output=json")
    expected = {("web", "secret-mode"), ("cache", "secret-mode"), ("database", "secret-mode"), ("logs", "host-path")}
    assert first.returncode == 1 and expected <= findings(first)
    baseline = company.folder / "baseline.json"
    baseline.write_text(first.stdout)
    again = company.audit("--level=safe", "--output=json", f"--baseline={baseline}")
    assert (again.returncode, findings(again)) == (0, set())

    [newcomer] = [item for item in yaml.safe_load_all(SOURCES.read_text()) if item["metadata"]["name"] == "logs"]
    newcomer["metadata"]["name"], newcomer["spec"]["paused"] = "newcomer", True
    company.api.create(newcomer, company.home).check()
    later = company.audit("--level=safe", "--output=json", f"--baseline={baseline}")
    company.api.delete("Deployment", "newcomer", company.home).check()
    assert later.returncode == 1 and {name for name, _ in findings(later)} == {"newcomer"}


def test_at_safe_the_secrets_close_with_no_edit_and_everything_works(company):
    company.label("safe")
    working = company.restart()
    # An fsGroup would rewrite the database's disk, so that is left to its owner.
    assert closed(working) == {"web", "cache"}
    assert [working[name]["spec"]["securityContext"]["fsGroup"] for name in ("web", "cache")] == [101, 1000]


def test_strict_is_previewed_and_the_sources_are_mended(company):
    preview = json.loads(company.audit("--level=strict", "--output=json").stdout)["findings"]
    denied = {finding["name"]: finding["help"] for finding in preview if finding["action"] == "deny"}
    assert denied.keys() == {"database", "logs"}
    assert "999" in denied["database"] and "OnRootMismatch" in denied["database"]

    old = company.at_work()
    group = "      securityContext: {fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}\n"
    containers = "      containers:\n        - name: postgres\n"
    company.sources.write_text(company.sources.read_text().replace(containers, group + containers))
    company.volwarden("check", "--level=strict", "--fix", company.sources)
    company.kubectl("apply", "-f", company.sources)
    assert closed(company.at_work(replacing=[old[name] for name in ("web", "cache", "database")])) == {
        "web",
        "cache",
        "database",
    }
    left = findings(company.audit("--level=strict", "--output=json"))
    assert {name for name, rule in left if rule in ("secret-mode", "fs-group")} == set()


def test_at_strict_an_exception_lets_the_log_shipper_in_and_everything_works(company):
    # It must outlast one rollout of volwarden and one of the workloads, on a machine of any speed.
    company.lifetime = 20 + 5 * company.rollout_seconds
    company.expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=company.lifetime)
    exception = {
        "namespaces": [company.home],
        "selector": {"app": "logs"},
        "hostPaths": [{"prefix": "/var/log", "readOnly": True}],
        "reason": "until the logs go to the collector",
        "expires": company.expiry.isoformat(timespec="seconds"),
    }
    company.set_policy("upgrade", level="safe", overrides=[exception])
    company.label("strict")
    working = company.restart()
    assert closed(working) == {"web", "cache", "database"}
    assert "tokenless" not in cases.observe(working["orders"])
    assert exception["reason"] in company.audit().stdout


def test_meanwhile_every_case_is_right_through_the_chart(company):
    runs = [(level, file) for level in ("safe", "strict") for file in (cases.CASES, zoo.CASES)]
    with cases.running(company.cluster, *runs, warm=company.has_read_its_images) as trials:
        assert cases.wrong(trials) == {}


def test_the_exception_ends_by_itself_and_the_running_pod_goes_on(company):
    [replica] = company.release.pods()
    template = company.api.get("Deployment", "logs", company.home).check()["spec"]["template"]
    pod = {"apiVersion": "v1", "kind": "Pod", **template, "metadata": {**template["metadata"], "name": "next"}}
    refusal = eventually(
        lambda: company.api.create(pod, company.home, dry_run=True).message, "its end", company.lifetime
    )
    assert "host-path" in refusal and datetime.datetime.now(datetime.UTC) >= company.expiry.replace(microsecond=0)
    assert [pod["metadata"]["uid"] for pod in company.release.pods()] == [replica["metadata"]["uid"]]
    assert replica["status"]["containerStatuses"][0]["restartCount"] == 0
    assert ("logs", "host-path") in findings(company.audit("--output=json"))
    company.at_work()
