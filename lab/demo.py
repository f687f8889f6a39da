"""`make demo`: the examples through a throwaway API server, with volwarden registered as the chart registers it."""

import contextlib
import difflib
import json
import re
import shutil
import sys
from pathlib import Path

import yaml

from lab import ROOT, Json, image, reviews, webhook
from lab.cluster import Cluster, control_plane
from lab.image import Image
from lab.process import eventually
from lab.registry import Registry, on_loopback

_COLOURS = {"+": "32", "-": "31", "#": "1", "$": "36"}
_START = """\
#!/bin/sh
if [ "$(id -u)" = 0 ]; then
  exec setpriv --reuid cache --regid cache --clear-groups "$0" "$@"
fi
exec "$@"
"""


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


def _diff(before: Json, after: Json, *expected: str) -> None:
    lines = list(difflib.unified_diff(_lines(before), _lines(after), "before", "after", lineterm=""))
    _show(*("  ..." if line.startswith("@@") else line for line in lines), "")
    changes = "\n".join(line for line in lines if line.startswith(("+", "-")))
    if missing := [words for words in expected if words not in changes]:
        sys.exit(f"the change should have shown {', '.join(missing)}")


def _load(example: str) -> Json:
    item: Json = yaml.safe_load((ROOT / "examples" / example).read_text())
    return item


def _push_images(registry: Registry) -> None:
    """The examples' images, made of this machine's own shell and tools."""
    programs = {f"/bin/{name}": Path(shutil.which(name) or f"/bin/{name}") for name in ("sh", "id", "cat", "setpriv")}
    libraries = {path: file for program in programs.values() for path, file in image.libraries(program).items()}
    layers = image.files(programs | libraries), image.accounts({"cache": [999, 1000]}), image.files({"/start": _START})
    registry.push("cache:7", Image(layers, entrypoint=["/start"], cmd=["cat", "/login/password"]))
    for name in "mailer:2.0", "web:1.4":
        registry.push(name, Image(layers, user="1000", cmd=["id"]))


def _scenes(cluster: Cluster) -> None:
    pod = _load("ordinary-pod.yaml")
    _show(f"# An ordinary Pod. Only its image, {pod['spec']['containers'][0]['image']}, says who will read its secret:")
    _show(*(f"    {line}" for line in _START.splitlines()), "")
    _show("# volwarden reads the image, and closes the secret with that user's group: secret-mode and fs-group")
    _apply(cluster, "safe", "ordinary-pod.yaml")
    _diff(_as_admitted(cluster, "ignore", pod), _as_admitted(cluster, "safe", pod), "fsGroup: 1000", "0640")

    _show("# Nothing in this Pod or its image can know of the API token, so it goes: token-automount")
    pod["spec"] = {"containers": [{"name": "id", "image": pod["spec"]["containers"][0]["image"], "command": ["id"]}]}
    _diff(_as_admitted(cluster, "ignore", pod), _as_admitted(cluster, "safe", pod), "serviceAccountToken")

    _show("# Two volumes in one folder, without volwarden and with it: projected-merge")
    _apply(cluster, "ignore", "same-folder.yaml", admitted=False)
    _apply(cluster, "safe", "same-folder.yaml")
    pod = _load("same-folder.yaml")
    _diff(pod, _as_admitted(cluster, "safe", pod), "projected")

    _show("# A Deployment is not changed. It is told what its Pods will get")
    _apply(cluster, "safe", "envoy-sidecar.yaml")

    _show("# At strict, what cannot be fixed is denied")
    _apply(cluster, "strict", "docker-socket.yaml", admitted=False)


def main() -> None:
    _show("# Starting etcd, kube-apiserver, an image registry and volwarden on loopback", "")
    with control_plane() as cluster, on_loopback() as registry:
        _push_images(registry)
        # A long wait, so that the first Pod is closed even on a busy machine.
        images = {"registries": ["shop.example"], "mirrors": {"shop.example": registry.address}, "wait": "20s"}
        with webhook.volwarden(cluster, {"images": images}, arguments=[f"--registry-ca={registry.ca}"]) as server:
            for level in "ignore", "safe", "strict":
                cluster.namespace(level, name=level)
            eventually(lambda: reviews.takes_token(server, "strict"), "volwarden to see the namespaces' accounts")
            _scenes(cluster)
    _show("# Done. The cluster is gone")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
        sys.exit(0)
    sys.exit(130)
