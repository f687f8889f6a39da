"""volwarden's own image."""

import functools
import os
import tempfile
from pathlib import Path

from lab import image
from lab.image import Image
from lab.process import run
from lab.webhook import BINARY


def image_of(binary: Path) -> Image:
    """As the Dockerfile makes it, but with the shared libraries that a debug build needs."""
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder) / "volwarden"
        run("strip", "-o", stripped, binary)
        layer = image.files({"/volwarden": stripped, **image.libraries(binary)})
    return Image([layer], user="65532:65532", entrypoint=["/volwarden"])


@functools.cache
def under_test() -> Image:
    """The archive in $VOLWARDEN_IMAGE, as under `make e2e`, or else an image of the binary under test."""
    archive = os.environ.get("VOLWARDEN_IMAGE")
    return image.from_archive(Path(archive)) if archive else image_of(BINARY)
