"""`make demo`: the examples through a throwaway API server, with volwarden registered as the chart registers it."""

import contextlib
import difflib
import json
import re
import sys

import yaml

from lab import ROOT, Json, reviews, webhook
from lab.cluster import Cluster, control_plane
from lab.process import eventually
from lab.workloads import pod_of

_COLOURS = {"+": "32", "-": "31", "#": "1", "$": "36"}


def _show(*lines: str) -> None:
    for line in lines:
        colour = _COLOURS.get(line[:1]) if sys.stdout.isatty() else None
        print(f"\033[{colour}m{line}\033[0m" if colour else line, flush=True)


def _apply(cluster: Cluster, level: str, example: str, *, admitted: bool = True) -> None:
    command = ["apply", "--dry-run=server", "-n", level, "-f"]
    result = cluster.kubectl(*command, ROOT / "examples" / example, check=False)
    _show(f"$ kubectl {' '.join(command)} examples/{example}")
    _show(*(result.stderr + result.stdout).replace(f"{ROOT}/", "").splitlines(), "")
    if (result.returncode == 0) != admitted:
        sys.exit(f"{example} should have been {'admitted' if admitted else 'refused'} at level {level}")


def _as_admitted(cluster: Cluster, level: str, pod: Json) -> Json:
    result = cluster.kubectl("apply", "--dry-run=server", "-n", level, "-f-", "-ojson", stdin=json.dumps(pod))
    admitted: Json = json.loads(re.sub("kube-api-access-.....", "kube-api-access-xxxxx", result.stdout))
    return admitted


def _lines(pod: Json) -> list[str]:
    """The parts of a Pod that volwarden can change, with its modes in octal."""
    spec = {key: pod["spec"].get(key) for key in ("automountServiceAccountToken", "securityContext", "volumes")}
    spec["containers"] = [{key: it[key] for key in ("name", "volumeMounts")} for it in pod["spec"]["containers"]]
    changed = pod["metadata"].get("annotations", {}).get("volwarden/changed")
    shown = {"metadata": {"annotations": {"volwarden/changed": changed}}} if changed else {}
    text = yaml.safe_dump({**shown, "spec": {key: value for key, value in spec.items() if value not in (None, {})}})
    return re.sub(r"(?<=[mM]ode: )\d+", lambda mode: f"{int(mode[0]):04o}", text).splitlines()


def _diff(before: Json, after: Json) -> None:
    lines = difflib.unified_diff(_lines(before), _lines(after), "before", "after", lineterm="")
    _show(*("  ..." if line.startswith("@@") else line for line in lines), "")


def _load(example: str) -> Json:
    item: Json = yaml.safe_load((ROOT / "examples" / example).read_text())
    return item


def main() -> None:
    _show("# Starting etcd, kube-apiserver and volwarden on loopback", "")
    with control_plane() as cluster, webhook.volwarden(cluster) as server:
        for level in "ignore", "safe", "strict":
            cluster.namespace(level, name=level)
        eventually(lambda: reviews.takes_token(server, "strict"), "volwarden to see the namespaces' accounts")

        _show("# A Deployment is not changed. It is told what its Pods will get")
        _apply(cluster, "safe", "envoy-sidecar.yaml")
        _show("# One of those Pods: secret-mode, fs-group and token-automount")
        pod = pod_of(_load("envoy-sidecar.yaml"), "shop")
        _diff(_as_admitted(cluster, "ignore", pod), _as_admitted(cluster, "safe", pod))

        _show("# Two volumes in one folder, without volwarden and with it: projected-merge")
        _apply(cluster, "ignore", "same-folder.yaml", admitted=False)
        _apply(cluster, "safe", "same-folder.yaml")
        pod = _load("same-folder.yaml")
        _diff(pod, _as_admitted(cluster, "safe", pod))

        _show("# At strict, what cannot be fixed is denied")
        _apply(cluster, "strict", "docker-socket.yaml", admitted=False)
    _show("# Done. The cluster is gone")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
        sys.exit(0)
    sys.exit(130)
