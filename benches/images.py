"""Times the reading of images beside `crane export`, and of a new tag. It prints the figures of docs/images.md."""

import argparse
import statistics
import subprocess
import tempfile
import time

from benches import catalog, layers
from benches.catalog import Catalog
from lab import reviews, webhook
from lab.cluster import control_plane
from lab.image import Image
from lab.process import Argument
from lab.registry import Registry
from lab.tools import tool
from lab.usage import metric

NEW_LAYER = 20e6


def seconds(registry: Registry, *command: Argument) -> float:
    """From start to exit, with an empty cache."""
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        env = {"HOME": home, "SSL_CERT_FILE": str(registry.ca)}
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def compare_with_crane(registry: Registry, rounds: int) -> None:
    programs = [layers.repacked(layer, "gzip") for layer in layers.of_packages(layers.PROGRAMS)]
    kinds = {
        "gzip": programs,
        "zstd": [layers.repacked(layer, tool("zstd")) for layer in programs],
        "jars": [layers.repacked(layer, "gzip") for layer in layers.of_packages(layers.JARS)],
    }
    print("| An image never seen | `volwarden images` | `crane export` | Ratio |\n| --- | --- | --- | --- |")
    for kind, stack in kinds.items():
        reference = registry.push(f"kinds:{kind}", Image(stack, cmd=["sleep", "infinity"]))
        commands: list[list[Argument]] = [
            [webhook.BINARY, "images", reference],
            [tool("crane"), "export", reference, "-"],
        ]
        times = [[seconds(registry, *command) for command in commands] for _ in range(rounds)]
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        size = f"{layers.megabytes(stack):.0f} MB"
        print(f"| {kind}, {size} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x |", flush=True)


def time_a_new_tag(shop: Catalog, rounds: int) -> None:
    own = layers.joined(layers.of_packages(layers.PROGRAMS[2:]), NEW_LAYER)
    tags = [shop.push_app(f"web:new-{number}", layer) for number, layer in enumerate(layers.variants(own, rounds))]
    with control_plane() as cluster, webhook.serve(cluster, shop.policy, arguments=shop.arguments) as server:
        shop.warm(server)
        times = []
        for review in tags:
            known = metric(server, "images", state="known")
            start = time.perf_counter()
            reviews.ask(server, "/mutate/safe", review)
            times.append(time.perf_counter() - start)
            assert metric(server, "images", state="known") > known, "the review did not wait for its image"
    size = f"{layers.megabytes([own]):.0f} MB"
    print(f"\nThe first review of a tag with one new {size} layer takes {statistics.median(times):.2f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with catalog.serve() as shop:
        compare_with_crane(shop.registry, rounds)
        time_a_new_tag(shop, rounds)


if __name__ == "__main__":
    main()
