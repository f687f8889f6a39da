"""A real one-node cluster, with no Docker and no registry. It runs only inside `lab.sandbox`.

Its images are lab.test/busybox:root and lab.test/busybox:user (uid 101, named `app`).
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lab import Json
from lab.cluster import Cluster, control_plane, flags
from lab.process import Daemon, run
from lab.sandbox import MARKER, NODE_ADDRESS
from lab.tools import tool

POD_NETWORK = "10.244.0.0/24"
_CTR = "ctr", "--namespace=k8s.io"


def import_image(archive: Path) -> None:
    """Load an image that buildah or docker saved."""
    run(*_CTR, "images", "import", archive)


def make_image(name: str, root: Path, config: Json) -> None:
    """Load the folder `root` as an image, with `config` holding its User, Entrypoint and the like."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        layer = Path(shutil.make_archive(str(folder / "layer"), "tar", root))
        image = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
            "os": "linux",
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.read_bytes()).hexdigest()}"]},
            "config": {"Env": ["PATH=/bin:/usr/bin:/usr/local/bin"], **config},
        }
        (folder / "config.json").write_text(json.dumps(image))
        index = [{"Config": "config.json", "RepoTags": [name], "Layers": [layer.name]}]
        (folder / "manifest.json").write_text(json.dumps(index))
        run("tar", "-C", folder, "-cf", folder / "image.tar", "manifest.json", "config.json", layer.name)
        import_image(folder / "image.tar")


def _make_busybox_images(root: Path) -> None:
    for name in "bin", "etc", "tmp":
        (root / name).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    shutil.copy("/bin/busybox", root / "bin")
    for applet in set(run("/bin/busybox", "--list").stdout.split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\napp:x:101:101::/:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\napp:x:101:\n")
    make_image("lab.test/pause:1", root, {"Entrypoint": ["/bin/sleep", "inf"]})
    make_image("lab.test/busybox:root", root, {})
    make_image("lab.test/busybox:user", root, {"User": "101"})


def _write_configuration(folder: Path) -> None:
    addresses = {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "hairpinMode": True, "ipam": addresses}
    (folder / "cni").mkdir()
    (folder / "cni/lab.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}))
    # restrict_oom_score_adj and KubeletInUserNamespace let the node run without CAP_SYS_RESOURCE.
    (folder / "containerd.toml").write_text(f"""
        version = 2
        root = "{folder}/containerd"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "lab.test/pause:1"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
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
        "maxPods": 250,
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
    if tasks := run(*_CTR, "tasks", "list", "--quiet").stdout.split():
        run(*_CTR, "tasks", "delete", "--force", *tasks, check=False)


@contextlib.contextmanager
def cluster_with_node() -> Iterator[Cluster]:
    """The usual control plane, with its controllers and one node, named `node`. A sandbox has room for one."""
    if MARKER not in os.environ:
        raise RuntimeError("a node runs only in the sandbox: use `make e2e`, or `python -m lab.sandbox COMMAND`")
    with control_plane(node_address=NODE_ADDRESS) as cluster, contextlib.ExitStack() as stack:
        folder = cluster.folder
        _write_configuration(folder)
        containerd = stack.enter_context(Daemon(["containerd", "-c", "containerd.toml"], folder / "containerd.log"))
        containerd.wait_until(lambda: run("ctr", "version"))
        stack.callback(_remove_containers)
        _make_busybox_images(folder / "busybox")
        daemons = {}
        for name, options in _components(folder).items():
            command = [str(tool(name)), *flags({"kubeconfig": cluster.kubeconfig, **options})]
            daemons[name] = stack.enter_context(Daemon(command, folder / f"{name}.log", cluster.env()))
        # A new node is tainted until it is ready, and every Pod mounts this ConfigMap.
        daemons["kubelet"].wait_until(lambda: not cluster.api.get("Node", "node").check()["spec"].get("taints"))
        daemons["kube-controller-manager"].wait_until(
            lambda: cluster.api.get("ConfigMap", "kube-root-ca.crt", "default").ok
        )
        yield cluster
