"""Layers of real programs, from Debian's packages, and ways to make ones that no cache has."""

import gzip
import hashlib
import io
import subprocess
import tarfile
from collections.abc import Iterator, Sequence

from lab import image
from lab.image import Layer
from lab.process import Argument
from lab.zoo import debian

PROGRAMS = [debian.BASE, ("postgresql-15",), ("python3",), ("nats-server",), ("erlang-base",)]
JARS = [debian.BASE, ("libtomcat10-java", "libjetty9-java", "libguava-java", "libbcprov-java", "liblucene8-java")]


def of_packages(sets: Sequence[tuple[str, ...]]) -> list[Layer]:
    debian.build(sets)
    return [debian.layer(packages) for packages in sets]


def megabytes(layers: Sequence[Layer]) -> float:
    return sum(len(layer.blob) for layer in layers) / 1e6


def repacked(layer: Layer, *command: Argument) -> Layer:
    packed = subprocess.run(command, input=gzip.decompress(layer.blob), capture_output=True, check=True).stdout
    return Layer(packed, layer.diff_id)


def joined(layers: Sequence[Layer], most: float = float("inf")) -> Layer:
    """These layers' files under /opt, until about `most` bytes are packed."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as copy:
        for layer in layers:
            with tarfile.open(fileobj=io.BytesIO(layer.blob), mode="r|gz") as original:
                for entry in original:
                    if entry.isfile() and packed.tell() < most:
                        entry.name = f"opt/{entry.name}"
                        entry.pax_headers = {}
                        copy.addfile(entry, original.extractfile(entry))
    return Layer(packed.getvalue(), image.digest(gzip.decompress(packed.getvalue())))


def variants(layer: Layer, count: int) -> Iterator[Layer]:
    """The layer with one more empty file, each time another. gzip streams can be joined, so little is packed anew."""
    plain = gzip.decompress(layer.blob)
    for number in range(count):
        entry = tarfile.TarInfo(f"variant-{number}").tobuf()
        digest = hashlib.sha256(entry)
        digest.update(plain)
        yield Layer(gzip.compress(entry) + layer.blob, f"sha256:{digest.hexdigest()}")
