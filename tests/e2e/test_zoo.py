"""Ordinary Pods of real programs are closed, and still work, once volwarden has read their images."""

from pathlib import Path

from lab import cases
from lab import webhook as lab_webhook
from lab.usage import metric
from lab.zoo import CASES

SWITCHES, TOKENS = (Path(__file__).with_name(name) for name in ("switches.yaml", "tokens.yaml"))


def reading(cluster, registry, wait):
    policy = {"images": {"registries": [registry.address], "wait": wait}}
    return lab_webhook.volwarden(cluster, policy, arguments=[f"--registry-ca={registry.ca}"])


def test_safe_breaks_no_pod_when_it_reads_no_image(cluster, binary, zoo):
    with lab_webhook.volwarden(cluster), cases.running(cluster, ("safe", CASES)) as [trial]:
        assert trial.broken() == {}


def test_safe_breaks_no_pod_while_it_is_still_reading(cluster, binary, zoo):
    with reading(cluster, zoo, wait="50ms"), cases.running(cluster, ("safe", CASES)) as [trial]:
        assert trial.broken() == {}


def test_every_case_is_right_once_its_image_is_read(cluster, binary, ways):
    runs = ("safe", CASES), ("strict", CASES), ("safe", SWITCHES), ("safe", TOKENS), ("strict", TOKENS)
    with reading(cluster, ways, wait="10s") as server:
        with cases.running(cluster, *runs, warm=lambda: metric(server, "images", state="reading") == [0]) as trials:
            assert cases.wrong(trials) == {}
