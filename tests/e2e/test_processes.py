"""Who the model says that a container starts as and becomes is what /proc shows of its running processes.

The containers are those of the cases. One that would read its secret and end gets a pipe in the file's place, and so
stays, as its last self, for as long as the test holds the pipe open.
"""

import contextlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from lab import cases, disks, node, pods, zoo
from lab.cluster import manifest
from lab.process import eventually, run

# A further group of every Pod, which shows whether a switch keeps such groups.
MARK = 65534
PIPED_FOLDERS = "/secret", "/var/run/secrets/kubernetes.io/serviceaccount"
# What the cases lack: containers of these images that stay up, or that read a pipe.
MORE = {
    "tools:root": {"command": ["cat", "/secret/password"]},
    "postgres:15-small": {"env": [{"name": "POSTGRES_PASSWORD", "value": "open"}], "args": ["postgres", "-i"]},
    "orders:1": {"env": [{"name": "LOGIN_ADDRESS", "value": "https://login.example"}]},
    "python:packed": {},
    "erlang:25": {"command": ["erl", "-noshell", "-eval", 'file:read_file("/secret/password")']},
    "mongo:8": {"args": ["mongod", "--bind_ip_all"]},
}
PORTS = {"postgres:15-small": 5432, "mongo:8": 27017}
# Where the model may say that it does not know what the container becomes.
MAY_BE_UNKNOWN = {
    "doas",
    "ids-from-environment",
    "mongo-8",
    "mounted-start-up-folder",
    "nginx-own-configuration",
    "python-drops-groups",
    "python-starts-gosu",
    "runit",
    "sudo",
    "supervised",
    "unread-variable-chooses-user",
}


@dataclass(frozen=True)
class Identity:
    user: int
    group: int
    groups: frozenset[int]

    @staticmethod
    def of(user, group, groups):
        return Identity(user, group, frozenset({group, *groups}))


def running(status):
    """The identities of a container's processes."""
    found = set()
    for pid in node.processes(status):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # A probe has ended meanwhile.
            fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
            users, groups, further = ([*map(int, fields[key].split())] for key in ("Uid", "Gid", "Groups"))
            name = fields["Name"].strip()
            # su and runuser only wait for their child, as root with the child's groups.
            if name not in ("su", "runuser") and not name.startswith("runc:"):
                found.add(Identity.of(users[1], groups[1], further))
    return found


def is_comparable(case):
    """It has one container, which works as it is and has the secret."""
    first, *others = case["spec"]["containers"]
    has_secret = any(mount["mountPath"] == "/secret" for mount in first.get("volumeMounts", []))
    # No process of a probe lasts long enough to be seen.
    is_brief = case["metadata"]["name"] == "only-the-probe-switches"
    return has_secret and not others and not is_brief and "fails" not in cases.expected(case, "ignore")


def further_specs(registry):
    for name, fields in MORE.items():
        container = {"name": "app", "image": f"{registry.address}/{name}", **fields}
        if name in PORTS:
            container["readinessProbe"] = {"tcpSocket": {"port": PORTS[name]}, "periodSeconds": 1}
        yield name.replace(":", "-"), {"restartPolicy": "Never", "containers": [container]}


def with_pipe(spec, folder):
    os.mkfifo(folder / "password")
    (folder / "password").chmod(0o666)
    (folder / "token").symlink_to("password")
    [container] = spec["containers"]
    mounts = [mount for mount in container.get("volumeMounts", []) if mount["name"] not in ("secret", "disk")]
    mounts += [{"name": "pipe", "mountPath": path} for path in PIPED_FOLDERS]
    volumes = [volume for volume in spec.get("volumes", []) if volume["name"] not in ("secret", "disk")]
    volumes.append({"name": "pipe", "hostPath": {"path": str(folder)}})
    return {**spec, "containers": [{**container, "volumeMounts": mounts}], "volumes": volumes}


@pytest.fixture(scope="module")
def started(cluster, ways):
    """The Pods as written, and as they run once each is ready or has opened its pipe."""
    home = cluster.namespace("ignore")
    items = [*cases.load(Path(__file__).with_name("switches.yaml"), home), *cases.load(zoo.CASES, home)]
    for item in items:
        # Both files have a Secret of the same name, which gets the keys of both.
        if item["kind"] != "Pod" and not cluster.api.create(item, home).ok:
            cluster.api.patch(item["kind"], item["metadata"]["name"], item, home).check()
    specs = {item["metadata"]["name"]: item["spec"] for item in items if item["kind"] == "Pod" and is_comparable(item)}
    written, pipes = [], {}
    for name, spec in [*specs.items(), *further_specs(ways)]:
        if "readinessProbe" not in spec["containers"][0]:
            pipes[name] = disks.empty_folder(cluster) / "password"
            spec = with_pipe(spec, pipes[name].parent)
        written.append(manifest("v1", "Pod", name, spec={**spec, "securityContext": {"supplementalGroups": [MARK]}}))
        cluster.api.create(written[-1], home).check()

    def is_up(pod):
        return pod["status"]["phase"] != "Pending" if pod["metadata"]["name"] in pipes else pods.settled(pod)

    with contextlib.ExitStack() as stack:
        stack.callback(pods.clear, cluster, home)
        live = pods.wait(cluster, home, until=is_up)
        assert {
            name: pods.story(cluster, pod) for name, pod in live.items() if pod["status"]["phase"] != "Running"
        } == {}
        for name, pipe in pipes.items():
            # This fails until the pipe has a reader.
            stack.callback(os.close, eventually(lambda pipe=pipe: os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), name))
        yield written, live


def test_every_image_of_the_zoo_is_among_them(started, registry):
    images = {pod["spec"]["containers"][0]["image"] for pod in started[0]}
    assert {f"{registry.address}/{name}" for name in zoo.recipes()} <= images


def test_the_model_equals_the_running_processes(started, binary, registry, tmp_path):
    written, live = started
    command = binary, "explain", "--images", f"--registry-ca={registry.ca}", f"--image-cache={tmp_path}", "-ojson", "-"
    workloads = json.loads(run(*command, stdin="\n".join(map(json.dumps, written))).stdout)["workloads"]
    sights = {workload["name"]: workload["before"][0]["image"] for workload in workloads}
    assert sights.keys() == live.keys()

    wrong = {}
    for name, sight in sights.items():
        [status] = live[name]["status"]["containerStatuses"]
        start, becomes = sight["start"], sight["becomes"]
        first = Identity.of(start["user"], start["group"], [*start["furtherGroups"], MARK])
        switched = running(status) - {first}
        if becomes["answer"] == "stays":
            is_right = running(status) == {first}
        elif becomes["answer"] == "ends" and becomes["user"] is None:
            # The model knows only which groups outlast the switch.
            kept = {becomes["group"], MARK}
            is_right = becomes["keepsGroups"] and switched and all(kept <= process.groups for process in switched)
        elif becomes["answer"] == "ends":
            seen = {(process.user, process.group, MARK in process.groups) for process in switched}
            is_right = seen == {(becomes["user"], becomes["group"], becomes["keepsGroups"])}
        else:
            is_right = name in MAY_BE_UNKNOWN
        print(f"{name}: {start}, {becomes}; switched to {switched}")
        if not is_right or first != Identity.of(*node.starting_identity(status)):
            wrong[name] = start, becomes, running(status)
    assert wrong == {}
