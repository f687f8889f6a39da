"""The model's owner, group, mode and readability equal what `stat` and `cat` show on a real kubelet."""

import json
import random
from collections import Counter

from lab.cluster import manifest
from lab.process import eventually, run

PODS, VOLUMES = 20, 6
MODES = [None, 0o644, 0o640, 0o600, 0o440, 0o400, 0o755, 0o750, 0o500, 0o604, 0o044, 0o040, 0o004, 0o620, 0]
CAPABILITIES = [{}, {"drop": ["ALL"]}, {"drop": ["DAC_OVERRIDE"]}, {"drop": ["ALL"], "add": ["DAC_READ_SEARCH"]}]
OBJECTS = [
    manifest("v1", "Secret", "s", stringData={"a": "a", "b": "b"}),
    manifest("v1", "ConfigMap", "c", data={"c": "c"}),
]
REPORT = """for file in /v/*/* /var/run/secrets/*/*/*; do
  test -e $file && echo $(stat -Lc '%n %u %g %a' $file) $(cat $file >/dev/null 2>&1 && echo yes || echo no)
done; true"""


def volume(pick, name):
    def listed(*keys):
        return pick([None, [{"key": key, "path": key, "mode": pick(MODES)} for key in keys]])

    fields = [{"path": "name", "fieldRef": {"fieldPath": "metadata.name"}, "mode": pick(MODES)}]
    sources = [
        {"secret": {"name": "s", "items": listed("a")}},
        {"configMap": {"name": "c", "items": listed("c")}},
        {"downwardAPI": {"items": fields}},
        {"serviceAccountToken": {"path": "token", "audience": "other"}},
    ]
    kind, content = pick(
        [
            ("secret", {"secretName": "s", "items": listed("a", "b")}),
            ("configMap", {"name": "c", "items": listed("c")}),
            ("downwardAPI", {"items": fields}),
            ("projected", {"sources": sources}),
        ]
    )
    return {"name": name, kind: {**content, "defaultMode": pick(MODES)}}


def pod(pick, name):
    volumes = [volume(pick, f"v{index}") for index in range(VOLUMES)]
    containers = [
        {
            "name": container,
            "image": pick(["lab.test/busybox:root", "lab.test/busybox:user"]),
            "command": ["sh", "-c", REPORT],
            "securityContext": {
                "runAsUser": pick([None, None, 0, 101, 2000]),
                "runAsGroup": pick([None, 0, 101, 3000]),
                "capabilities": pick(CAPABILITIES),
            },
            "volumeMounts": [{"name": it["name"], "mountPath": f"/v/{it['name']}"} for it in volumes],
        }
        for container in ("one", "two")
    ]
    security = {
        "runAsUser": pick([None, 0, 101, 2000]),
        "fsGroup": pick([None, None, 0, 4000]),
        "supplementalGroups": pick([[], [], [0], [4000]]),
    }
    # A group without a user is refused by the runtime where the image names no user either.
    for container in containers:
        if security["runAsUser"] is None and container["securityContext"]["runAsUser"] is None:
            container["securityContext"]["runAsGroup"] = None
    spec = {"restartPolicy": "Never", "securityContext": security, "containers": containers, "volumes": volumes}
    return manifest("v1", "Pod", name, spec={**spec, "automountServiceAccountToken": pick([True, False])})


def test_the_model_matches_the_kubelet(api, binary, namespace):
    pick, home = random.Random(7).choice, namespace("ignore")
    items = [*OBJECTS, *(pod(pick, f"p{index}") for index in range(PODS))]
    for item in items:
        api.create(item, home).check()
    explained = run(binary, "explain", "--output=json", "-", stdin="\n".join(map(json.dumps, items)))
    eventually(lambda: all(it["status"]["phase"] == "Succeeded" for it in api.list("Pod", home)), timeout=180)

    answers = Counter()
    for workload in json.loads(explained.stdout)["workloads"]:
        for container in workload["before"]:
            log = api.request("GET", api.path("Pod", f"{workload['name']}/log", home), container=container["name"]).text
            seen = {path: facts for path, *facts in map(str.split, log.splitlines())}
            predicted = {}
            for file in (file for mount in container["mounts"] for file in mount["files"]):
                # "Maybe" is an answer only where the Pod leaves the user or the group to the image.
                open_question = file["access"] == "maybe" and (
                    "image" in container["runs_as"] or ", group" not in container["runs_as"]
                )
                access = seen[file["path"]][3] if open_question else file["access"]
                predicted[file["path"]] = [str(file["owner"]), str(file["group"]), f"{file['mode']:o}", access]
                answers[file["access"]] += 1
            assert predicted == seen, f"{workload['name']}/{container['name']}: {container['runs_as']}"
    print(f"{PODS * 2 * VOLUMES} combinations of a container and a volume; files by predicted access: {dict(answers)}")
    assert answers["yes"] >= 200 and answers["no"] >= 20 and answers["maybe"] < answers.total() / 10
