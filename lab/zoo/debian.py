"""Layers of Debian's packages, unpacked without their install scripts and kept in the lab's cache."""

import fcntl
import functools
import io
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.image import Layer
from lab.process import run
from lab.tools import CACHE

Packages = tuple[str, ...]

BASE: Packages = ("base-files", "bash", "coreutils", "dash", "findutils", "grep", "sed", "util-linux")
_FOLDER = CACHE / "zoo"
_LINKS_INTO_USR = "bin", "sbin", "lib", "lib64"
# Translations and PostgreSQL's JIT compiler: half of all the bytes, and nothing here uses them.
_LEFT_OUT = re.compile(r"usr/share/(locale|i18n)/|.*/(libLLVM|libz3|bitcode/)")


def _apt(*arguments: str) -> str:
    """As if nothing were installed, and into the cache."""
    options = "-oDir::State::status=/dev/null", f"-oDir::Cache::archives={_FOLDER}/debs", "-oDebug::NoLocking=1"
    # Without usr-is-merged, many packages would bring usrmerge and with it all of Perl.
    command = "apt-get", "install", "--yes", "--no-install-recommends", *options, *arguments, "usr-is-merged"
    return run(*command, timeout=900).stdout


@functools.cache
def _debs(packages: Packages) -> frozenset[Path]:
    """The files of the packages and of all that they depend on."""
    found = re.findall(r"^Inst (\S+) \((\S+) .*\[(\w+)\]\)", _apt("--simulate", *packages), re.MULTILINE)
    return frozenset(_FOLDER / "debs" / f"{'_'.join(parts).replace(':', '%3a')}.deb" for parts in found)


def _under_usr(path: str) -> str:
    path = path.removeprefix("./").removeprefix("/")
    return f"usr/{path}" if path.partition("/")[0] in _LINKS_INTO_USR else path


def _unpack(deb: Path, layer: tarfile.TarFile) -> None:
    content = subprocess.run(["dpkg-deb", "--fsys-tarfile", deb], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(content)) as package:
        for entry in package:
            data = package.extractfile(entry) if entry.isfile() else None
            entry.name = _under_usr(entry.name)
            if entry.islnk():
                entry.linkname = _under_usr(entry.linkname)
            links_to_itself = entry.linkname.startswith("/") and _under_usr(entry.linkname) == entry.name
            if not links_to_itself and not _LEFT_OUT.match(entry.name):
                layer.addfile(entry, data)


def _paths(packages: Packages) -> tuple[Path, Path]:
    """The layer, and its diff id, which is written last."""
    name = "+".join(packages)
    return _FOLDER / f"{name}.tar.gz", _FOLDER / f"{name}.id"


def _make(packages: Packages) -> None:
    debs = _debs(BASE) if packages == BASE else _debs(packages) - _debs(BASE)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for deb in sorted(debs):
            _unpack(deb, archive)
        if packages == BASE:
            for name in _LINKS_INTO_USR:
                link = tarfile.TarInfo(name)
                link.type, link.linkname = tarfile.SYMTYPE, f"usr/{name}"
                archive.addfile(link)
    made = Layer.of(packed.getvalue())
    blob, diff_id = _paths(packages)
    blob.write_bytes(made.blob)
    diff_id.write_text(made.diff_id)


def build(wanted: Iterable[Packages]) -> None:
    """Make the layers that the cache lacks, which needs the network."""
    missing = {packages for packages in wanted if not _paths(packages)[1].exists()}
    if not missing:
        return
    (_FOLDER / "debs/partial").mkdir(parents=True, exist_ok=True)
    with (_FOLDER / "lock").open("w") as lock, ThreadPoolExecutor(3) as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)
        making = []
        for packages in sorted(missing, key=lambda packages: packages != BASE):
            if not _paths(packages)[1].exists():
                print(f"Making a layer of {', '.join(packages)} in {_FOLDER}", file=sys.stderr)
                _apt("--download-only", *packages)
                making.append(pool.submit(_make, packages))
        for job in making:
            job.result()


@functools.cache
def layer(packages: Packages) -> Layer:
    """What these packages add to the base, or the base itself."""
    build([packages])
    blob, diff_id = _paths(packages)
    return Layer(blob.read_bytes(), diff_id.read_text())
