"""Run a file of cases on a real node, under whatever admission is installed, and score them.

cases.yaml says how a case is written. The cases get a new namespace, labelled with the level, and in it:
- a claim named `disk` that holds data/ (owner 101:101, mode 0700);
- a storage class $NAMESPACE-new, which gives each claim an empty disk of root's, and a class $NAMESPACE-used, which
  does too, but has one unclaimed disk with that data/ on it;
- a class $NAMESPACE-ext4, whose new disks have a lost+found;
- $TLS_CRT, $TLS_KEY and $SSH_KEY, in base64.
"""

import base64
import contextlib
import functools
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from cryptography.hazmat.primitives.asymmetric import rsa

from lab import Json, certs, disks, pods
from lab.api import Response
from lab.cluster import Cluster
from lab.process import eventually

CASES = Path(__file__).with_name("cases.yaml")
DISKS = Path(__file__).with_name("disks.yaml")
# What the two files assume of the policy.
POLICY = {"fsGroup": {"images": {"lab.test/busybox:user": "never"}, "provisioners": [disks.PROVISIONER]}}

_WORKLOADS = "Pod", "StatefulSet"
_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


@functools.cache
def _keys() -> dict[str, str]:
    identity = certs.issue("case", key=rsa.generate_private_key(65537, 2048))
    files = {"$TLS_CRT": identity.pem, "$TLS_KEY": identity.key_pem, "$SSH_KEY": identity.key_pem}
    return {name: base64.b64encode(content).decode() for name, content in files.items()}


def load(file: Path, namespace: str) -> list[Json]:
    """The objects of a file, with its variables filled in and its Lists opened."""
    text = file.read_text()
    for name, value in {**_keys(), "$NAMESPACE": namespace}.items():
        text = text.replace(name, value)
    return [item for document in yaml.safe_load_all(text) if document for item in document.get("items", [document])]


def _storage(cluster: Cluster, namespace: str) -> list[Json]:
    return [
        disks.storage_class(f"{namespace}-new"),
        disks.storage_class(f"{namespace}-ext4", fsType="ext4"),
        disks.storage_class(f"{namespace}-used"),
        disks.volume(f"{namespace}-used", disks.used_folder(cluster), storageClassName=f"{namespace}-used"),
        disks.volume(namespace, disks.used_folder(cluster), claimRef={"namespace": namespace, "name": "disk"}),
        disks.claim("disk", volumeName=namespace),
    ]


def _secret_modes(volume: Json) -> list[int]:
    holder = volume.get("secret") or volume.get("projected") or {}
    sources = [holder] if "secret" in volume else [s["secret"] for s in holder.get("sources", []) if "secret" in s]
    return [item.get("mode", holder["defaultMode"]) for source in sources for item in source.get("items", [{}])]


def observe(pod: Json | None) -> set[str]:
    """The words of cases.yaml that hold for a Pod."""
    if pod is None:
        return {"denied"}
    spec = pod["spec"]
    volumes = spec.get("volumes", [])
    containers = spec["containers"] + spec.get("initContainers", [])
    api = {m["name"] for c in containers for m in c.get("volumeMounts", []) if m["mountPath"] == _TOKEN_FOLDER}
    facts = {
        "works": pods.works(pod),
        "fails": pod["status"]["phase"] == "Failed",
        "closed": not any(mode & 0o007 for volume in volumes for mode in _secret_modes(volume)),
        "tokenless": not any("serviceAccountToken" in json.dumps(v) for v in volumes if v["name"] in api),
        "merged": sum(v["name"] not in api for v in volumes) == 1,
    }
    return {name for name, holds in facts.items() if holds}


def expected(case: Json, level: str) -> set[str]:
    """The words that must hold for a case at a level."""
    return set(case["metadata"].get("annotations", {}).get(f"case/{level}", "").split())


@dataclass
class Trial:
    """The cases of one file at one level. `answers` holds what the API server said to each."""

    cluster: Cluster
    level: str
    namespace: str
    cases: dict[str, Json]
    answers: dict[str, Response] = field(default_factory=dict)

    def send(self, *, dry_run: bool = False) -> None:
        """Create the cases. A dry run has volwarden start reading their images, as a workload's review would."""

        def create(case: Json) -> Response:
            if dry_run:
                return self.cluster.api.create(case, self.namespace, dry_run=True)
            return pods.create(self.cluster, case, self.namespace)

        with ThreadPoolExecutor(8) as pool:
            self.answers = dict(zip(self.cases, pool.map(create, self.cases.values()), strict=True))

    def pods(self) -> dict[str, Json]:
        """Each case's Pod, if it has one."""
        found = {pod["metadata"]["name"]: pod for pod in self.cluster.api.list("Pod", self.namespace)}
        names = {name: name if case["kind"] == "Pod" else f"{name}-0" for name, case in self.cases.items()}
        return {case: found[pod] for case, pod in names.items() if pod in found}

    def wrong(self) -> dict[str, str]:
        """Wait for the Pods, and tell what went wrong with each case that is not right."""
        return self._unmet({name: expected(case, self.level) for name, case in self.cases.items()})

    def broken(self) -> dict[str, str]:
        """The same for the cases that work on plain Kubernetes, and do not work here."""
        return self._unmet({name: expected(case, "ignore") & {"works"} for name, case in self.cases.items()})

    def _unmet(self, wanted: dict[str, set[str]]) -> dict[str, str]:
        assert any(wanted.values()), "nothing is expected of these cases"
        admitted = sum(answer.ok for answer in self.answers.values())
        with contextlib.suppress(TimeoutError):  # A Pod that never settles has not worked, and is scored so.
            eventually(lambda: sum(map(pods.settled, self.pods().values())) == admitted, timeout=pods.PATIENCE)
        found, wrong = self.pods(), {}
        for name, words in wanted.items():
            if unmet := words - observe(found.get(name)):
                answer = self.answers[name]
                story = pods.story(self.cluster, found[name]) if name in found else answer.message
                wrong[name] = f"not {', not '.join(sorted(unmet))}: {story} {answer.warnings}"
        return wrong


def wrong(trials: list[Trial]) -> dict[str, str]:
    """What went wrong in any of them. It is also printed, as pytest shortens a long message."""
    found = {f"{name} at {trial.level}": why for trial in trials for name, why in trial.wrong().items()}
    for name, why in found.items():
        print(f"{name}: {why}")
    return found


@contextlib.contextmanager
def prepared(cluster: Cluster, level: str, file: Path = CASES) -> Iterator[Trial]:
    """Make all that the cases need, but not the cases."""
    namespace = cluster.namespace(level)
    objects = load(file, namespace)
    for item in _storage(cluster, namespace) + [item for item in objects if item["kind"] not in _WORKLOADS]:
        cluster.api.create(item, namespace).check()
    workloads = {item["metadata"]["name"]: item for item in objects if item["kind"] in _WORKLOADS}
    cases = {name: item for name, item in workloads.items() if expected(item, level)}
    try:
        yield Trial(cluster, level, namespace, cases)
    finally:
        pods.clear(cluster, namespace)


@contextlib.contextmanager
def running(
    cluster: Cluster, *runs: tuple[str, Path], warm: Callable[[], object] | None = None
) -> Iterator[list[Trial]]:
    """Start several files and levels together. With `warm`, true when no image is being read, dry runs go first."""
    with contextlib.ExitStack() as stack:
        trials = [stack.enter_context(prepared(cluster, level, file)) for level, file in runs]
        if warm:
            for trial in trials:
                trial.send(dry_run=True)
            eventually(warm, "the images to be read", timeout=pods.PATIENCE)
        for trial in trials:
            trial.send()
        yield trials
