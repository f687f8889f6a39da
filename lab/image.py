"""Layered images, built without Docker and without root."""

import gzip
import hashlib
import io
import json
import os
import re
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from lab import Json
from lab.process import run

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Entry = str | bytes | Path | Json | None


def digest(blob: bytes) -> str:
    return f"sha256:{hashlib.sha256(blob).hexdigest()}"


@dataclass(frozen=True)
class Layer:
    """A gzipped tar file. `diff_id` is the digest of the tar file itself."""

    blob: bytes = field(repr=False)
    diff_id: str

    @staticmethod
    def of(tar: bytes) -> "Layer":
        return Layer(gzip.compress(tar, compresslevel=1, mtime=0), digest(tar))


@dataclass(frozen=True)
class Image:
    layers: Sequence[Layer]
    user: str = ""
    entrypoint: Sequence[str] = ()
    cmd: Sequence[str] = ()
    env: Sequence[str] = ()
    workdir: str = ""

    def config(self) -> bytes:
        start = {
            "User": self.user,
            "Env": [PATH, *self.env],
            "Entrypoint": self.entrypoint or None,
            "Cmd": self.cmd or None,
            "WorkingDir": self.workdir,
        }
        rootfs = {"type": "layers", "diff_ids": [layer.diff_id for layer in self.layers]}
        return json.dumps({"architecture": ARCHITECTURE, "os": "linux", "rootfs": rootfs, "config": start}).encode()

    def archive(self, name: str) -> bytes:
        """As `docker save` writes it."""
        layers = {f"{index}.tar.gz": layer.blob for index, layer in enumerate(self.layers)}
        index = [{"Config": "config.json", "RepoTags": [name], "Layers": [*layers]}]
        return _tar({"manifest.json": json.dumps(index), "config.json": self.config(), **layers})


def from_archive(path: Path) -> Image:
    """The image that buildah or docker saved."""
    with tarfile.open(path) as archive:

        def read(name: str) -> bytes:
            member = archive.extractfile(name)
            assert member, f"{name} in {path} is not a file"
            return member.read()

        [index] = json.loads(read("manifest.json"))
        config = json.loads(read(index["Config"]))["config"]
        layers = [Layer.of(read(name)) for name in index["Layers"]]
    return Image(layers, config.get("User", ""), config.get("Entrypoint") or (), config.get("Cmd") or ())


def files(entries: Mapping[str, Entry]) -> Layer:
    """A layer of these paths. What each becomes depends on its value:

    text or bytes          a file, executable if it starts with #!
    a Path                 a copy of that file, with its mode
    None                   the removal of what a lower layer has there
    {"link": TARGET}       a symbolic link
    {"zip": {NAME: TEXT}}  a compressed archive, such as a jar
    {"gzip": TEXT}         a compressed file
    {"text": TEXT}         a file, which may have an "encoding"
    {}                     a folder

    Each of the last five may have an "owner", as [UID, GID], and a "mode".
    """
    return Layer.of(_tar(entries))


def accounts(users: Mapping[str, Sequence[int]]) -> Layer:
    """/etc/passwd and /etc/group with Debian's own users and these, each given as its uid, gid and further groups."""
    every = {"root": [0, 0], "www-data": [33, 33], "nobody": [65534, 65534], **users}
    names = {65534: "nogroup"}
    for name, (_, gid, *_) in every.items():
        names.setdefault(gid, name)
    members: dict[int, list[str]] = {gid: [] for gid in names}
    for name, (_, _, *further) in every.items():
        for gid in further:
            members.setdefault(gid, []).append(name)
    passwd = [f"{name}:x:{uid}:{gid}::/root:/bin/sh\n" for name, (uid, gid, *_) in every.items()]
    group = [f"{names.get(gid, f'group{gid}')}:x:{gid}:{','.join(members[gid])}\n" for gid in sorted(members)]
    return files({"/etc/passwd": "".join(passwd), "/etc/group": "".join(group)})


def libraries(program: Path) -> dict[str, Entry]:
    """The shared libraries that a program of this machine loads, by their paths."""
    listing = run("ldd", program, check=False).stdout  # ldd fails on a static program, which loads none.
    return {os.path.normpath(path): Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def _compressible(text: str) -> bytes:
    """Deflate stores a short text as it is, where a plain search would find it."""
    return text.encode() + b"\n" * 200


def _zip(members: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), _compressible(text), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _member(path: PurePosixPath, entry: Entry) -> tuple[tarfile.TarInfo, bytes]:
    header, content = tarfile.TarInfo(str(path)), b""
    match entry:
        case None:
            header.name = str(path.with_name(f".wh.{path.name}"))
        case str():
            return _member(path, entry.encode())
        case bytes():
            content, header.mode = entry, 0o755 if entry.startswith(b"#!") else 0o644
        case Path():
            content, header.mode = entry.read_bytes(), entry.stat().st_mode & 0o777
        case {"link": target}:
            header.type, header.linkname, header.mode = tarfile.SYMTYPE, target, 0o777
        case {"zip": members}:
            content = _zip(members)
        case {"gzip": text}:
            content = gzip.compress(_compressible(text), mtime=0)
        case {"text": text}:
            header, content = _member(path, text.encode(entry.get("encoding", "utf-8")))
        case _:
            header.type, header.mode = tarfile.DIRTYPE, 0o755
    if isinstance(entry, dict):
        header.uid, header.gid = entry.get("owner", (0, 0))
        header.mode = entry.get("mode", header.mode)
    header.size = len(content)
    return header, content


def _tar(entries: Mapping[str, Entry]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, entry in entries.items():
            header, content = _member(PurePosixPath(path.lstrip("/")), entry)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()
