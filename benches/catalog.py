"""The images that volwarden reads while it is measured."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import Json, image, registry, reviews, usage
from lab.image import Image, Layer
from lab.process import eventually, free_port
from lab.registry import Registry
from lab.webhook import Server

_PROGRAM = Path("/bin/sleep")
_START = '#!/bin/sh\nset -e\nif [ "$(id -u)" = 0 ]; then\n  exec su-exec envoy "$@"\nfi\nexec "$@"\n'
# As many entries as a slim Debian has.
_SYSTEM = {f"/usr/share/package-{number // 50}/file-{number}": "text\n" for number in range(5000)}
_BASE = [image.files({**_SYSTEM, "/bin/sh": Path("/bin/sh").resolve()}), image.accounts({"envoy": [101, 101]})]


@dataclass(frozen=True)
class Catalog:
    """A registry that mirrors the Envoy Pod's images, so that its reviews stay the same."""

    registry: Registry

    @property
    def policy(self) -> Json:
        mirrors = {"shop.example": f"{self.registry.address}/shop", "docker.io": f"{self.registry.address}/hub"}
        return {
            **reviews.FORCED,
            "images": {"registries": ["shop.example", "docker.io/envoyproxy"], "mirrors": mirrors},
        }

    @property
    def arguments(self) -> list[str]:
        return [f"--registry-ca={self.registry.ca}"]

    def push_app(self, name: str, *layers: Layer) -> bytes:
        """Push an image with a layer of its own. Returns the review of an Envoy Pod whose app has that image."""
        own = image.files({"/app/web": _PROGRAM, **{f"/app/page-{number}": name for number in range(50)}})
        self.registry.push(f"shop/{name}", Image([*_BASE, *layers, own], user="1000", entrypoint=["/app/web"]))
        review = reviews.example()
        review["request"]["object"]["spec"]["containers"][0]["image"] = f"shop.example/{name}"
        return reviews.encode(review)

    def warm(self, server: Server) -> None:
        def knows_both() -> bool:
            reviews.ask(server, "/mutate/safe", reviews.example())
            return sum(usage.metric(server, "images", state="known")) >= 2

        eventually(knows_both, "the Envoy Pod's images to be read")


@contextlib.contextmanager
def serve() -> Iterator[Catalog]:
    # In memory, since the registry shares wrk's core, and a read from disk would hold that for milliseconds.
    with (
        tempfile.TemporaryDirectory(prefix="volwarden-blobs-", dir="/dev/shm") as storage,
        registry.distribution(f"127.0.0.1:{free_port()}", Path(storage)) as real,
    ):
        own = image.files({"/start": _START, "/usr/bin/su-exec": _PROGRAM, "/usr/bin/envoy": _PROGRAM})
        real.push("hub/envoyproxy/envoy:v1.31-latest", Image([*_BASE, own], entrypoint=["/start"], cmd=["envoy"]))
        catalog = Catalog(real)
        catalog.push_app("web:1.4")
        yield catalog
