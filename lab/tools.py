"""Pinned programs from conda-forge, fetched on first use into the user's cache folder.

`python -m lab.tools PROGRAM ARGUMENT...` runs one. LAB_K8S (1.34 or 1.29) and LAB_HELM (4 or 3) choose versions.
"""

import asyncio
import fcntl
import os
import sys
from pathlib import Path

import rattler


def _choose(variable: str, versions: dict[str, str]) -> str:
    choice = os.environ.get(variable) or next(iter(versions))
    if choice not in versions:
        raise SystemExit(f"{variable}={choice}: choose one of {', '.join(versions)}")
    return versions[choice]


KUBERNETES = _choose("LAB_K8S", {"1.34": "1.34.3", "1.29": "1.29.4"})
HELM = _choose("LAB_HELM", {"4": "4.2.0", "3": "3.19.0"})
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "volwarden-lab"

_KUBERNETES_PROGRAMS = "kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet".split()
_PACKAGES = {
    **dict.fromkeys(_KUBERNETES_PROGRAMS, ("kubernetes-server", KUBERNETES)),
    "kubectl": ("kubernetes-client", KUBERNETES),
    "cargo-deny": ("cargo-deny", "0.19.0"),
    "crane": ("crane", "0.21.6"),
    "etcd": ("etcd", "3.4.16"),
    "helm": ("kubernetes-helm", HELM),
    "kustomize": ("kustomize", "5.8.1"),
    "mongod": ("mongodb", "8.0.23"),
    "opa": ("opa", "1.17.0"),
    "pre-commit": ("pre-commit", "4.7.0"),
    "socat": ("socat", "1.8.1.3"),
    "wrk": ("wrk", "4.2.0"),
    "shellcheck": ("shellcheck", "0.11.0"),
    "zstd": ("zstd", "1.5.7"),
}


async def _install(spec: str, prefix: Path) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def tool(program: str) -> Path:
    """The path of a pinned program, which is installed first if need be."""
    package, version = _PACKAGES[program]
    prefix = CACHE / f"{package}-{version}"
    complete = prefix / ".complete"
    if not complete.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / f"{package}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching {package} {version} from conda-forge into {CACHE}", file=sys.stderr)
                asyncio.run(_install(f"{package}=={version}", prefix))
                complete.touch()
    return prefix / "bin" / program


def fetch_cluster_tools() -> None:
    """Install them now, ahead of going where there is no network."""
    for program in "etcd", "kubelet", "kubectl", "helm":
        tool(program)


if __name__ == "__main__":
    os.execv(tool(sys.argv[1]), sys.argv[1:])
