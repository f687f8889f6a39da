"""A real one-node cluster, with no Docker. It runs only inside `lab.sandbox`.

It holds lab.test/busybox:root and lab.test/busybox:user (uid 101, named `app`), pulls from a registry at
10.200.0.1:5000, and has the provisioner of `lab.disks`.
"""

import contextlib
import functools
import json
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path

from lab import Json, disks, image
from lab.cluster import Cluster, control_plane, flags
from lab.image import Image, Layer
from lab.process import Daemon, run
from lab.registry import Registry, distribution
from lab.sandbox import MARKER, NODE_ADDRESS
from lab.tools import tool

POD_NETWORK = "10.244.0.0/23"
REGISTRY = f"{NODE_ADDRESS}:5000"
_CTR = "ctr", "--namespace=k8s.io"


def load(name: str, built: Image) -> None:
    """Put an image straight on the node, where volwarden cannot read it."""
    with tempfile.NamedTemporaryFile() as archive:
        archive.write(built.archive(name))
        archive.flush()
        run(*_CTR, "images", "import", archive.name)


@functools.cache
def busybox() -> list[Layer]:
    """The layers of the busybox images."""
    applets = set(run("/bin/busybox", "--list").stdout.split()) - {"busybox"}
    links = {f"/bin/{applet}": {"link": "busybox"} for applet in sorted(applets)}
    programs = image.files({"/bin/busybox": Path("/bin/busybox"), **links, "/tmp": {"mode": 0o1777}})
    return [programs, image.accounts({"app": [101, 101]})]


def _container_id(status: Json) -> str:
    return str(status["containerID"]).removeprefix("containerd://")


def starting_identity(status: Json) -> tuple[int, int, list[int]]:
    """The user, group and further groups with which the runtime started the container of this status."""
    user = json.loads(run(*_CTR, "containers", "info", "--spec", _container_id(status)).stdout)["process"]["user"]
    return user["uid"], user["gid"], user.get("additionalGids", [])


def processes(status: Json) -> list[int]:
    """The ids of that container's processes."""
    _heading, *rows = run(*_CTR, "tasks", "ps", _container_id(status)).stdout.splitlines()
    return [int(row.split()[0]) for row in rows]


def _write_configuration(folder: Path, registry: Registry) -> None:
    addresses = {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "hairpinMode": True, "ipam": addresses}
    (folder / "cni").mkdir()
    (folder / "cni/lab.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}))
    # restrict_oom_score_adj and KubeletInUserNamespace let the node run without CAP_SYS_RESOURCE.
    (folder / "containerd.toml").write_text(f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "lab.test/pause:1"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
        registry.configs."{registry.address}".tls.ca_file = "{registry.ca}"
    """)
    (folder / "static-pods").mkdir()
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "resolvConf": "",
        "syncFrequency": "3s",
        "volumeStatsAggPeriod": "3s",
        "maxPods": 500,
        "registryPullQPS": 0,
        "kubeAPIQPS": 500,
        "kubeAPIBurst": 500,
        "staticPodPath": str(folder / "static-pods"),
        "volumePluginDir": str(folder / "volume-plugins"),
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "1Mi"},
        "featureGates": {"KubeletInUserNamespace": True},
    }
    (folder / "kubelet.json").write_text(json.dumps(kubelet))


def _components(folder: Path) -> dict[str, dict[str, object]]:
    single = {"leader-elect": "false", "secure-port": 0}
    return {
        "kube-controller-manager": {
            **single,
            "use-service-account-credentials": "true",
            "service-account-private-key-file": "tls.key",
            "root-ca-file": "ca.crt",
            "flex-volume-plugin-dir": folder / "volume-plugins",
        },
        "kube-scheduler": single,
        "kubelet": {
            "config": "kubelet.json",
            # Outside the cluster's folder, whose removal would reach through mounts into a Pod's host paths. The
            # sandbox's own folder is removed only once all its mounts are gone.
            "root-dir": folder.parent / "kubelet",
            "hostname-override": "node",
            "node-ip": NODE_ADDRESS,
            "container-runtime-endpoint": "unix:///run/containerd/containerd.sock",
        },
        "kube-proxy": {
            "hostname-override": "node",
            "conntrack-max-per-core": 0,
            "oom-score-adj": 0,
            "cluster-cidr": POD_NETWORK,
        },
    }


def _remove_containers() -> None:
    """Their cgroups would outlive the sandbox."""
    with ThreadPoolExecutor(16) as pool:
        for task in run(*_CTR, "tasks", "list", "--quiet").stdout.split():
            pool.submit(run, *_CTR, "tasks", "delete", "--force", task)


def own_registry() -> AbstractContextManager[Registry]:
    """The registry to start a node with."""
    if MARKER not in os.environ:
        raise RuntimeError("a node runs only in the sandbox: use `make e2e`, or `python -m lab.sandbox COMMAND`")
    return distribution(REGISTRY)


@contextlib.contextmanager
def cluster_with_node(registry: Registry) -> Iterator[Cluster]:
    """The usual control plane, with its controllers and one node, named `node`. A sandbox has room for one."""
    with control_plane(node_address=NODE_ADDRESS) as cluster, contextlib.ExitStack() as stack:
        folder = cluster.folder
        _write_configuration(folder, registry)
        command = ["containerd", "--config=containerd.toml"]
        containerd = stack.enter_context(Daemon(command, folder / "containerd.log", cluster.env()))
        containerd.wait_until(lambda: run("ctr", "version"))
        stack.callback(_remove_containers)
        load("lab.test/pause:1", Image(busybox(), entrypoint=["/bin/sleep", "inf"]))
        load("lab.test/busybox:root", Image(busybox()))
        load("lab.test/busybox:user", Image(busybox(), user="101"))
        daemons = {}
        for name, options in _components(folder).items():
            command = [str(tool(name)), *flags({"kubeconfig": cluster.kubeconfig, **options})]
            daemons[name] = stack.enter_context(Daemon(command, folder / f"{name}.log", cluster.env()))
        # A new node is tainted until it is ready, and every Pod mounts this ConfigMap.
        daemons["kubelet"].wait_until(lambda: not cluster.api.get("Node", "node").check()["spec"].get("taints"))
        daemons["kube-controller-manager"].wait_until(
            lambda: cluster.api.get("ConfigMap", "kube-root-ca.crt", "default").ok
        )
        with disks.provisioner(cluster):
            yield cluster
