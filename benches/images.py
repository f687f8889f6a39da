"""Times the reading of images beside `crane export`, and weighs the server. It prints the tables of docs/images.md."""

import argparse
import contextlib
import gzip
import http.client
import io
import os
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from lab import image, reviews
from lab.cluster import Cluster, control_plane
from lab.image import Image, Layer
from lab.process import Argument, eventually, free_port
from lab.registry import Registry, distribution
from lab.tools import tool
from lab.usage import memory_mb, metric
from lab.webhook import BINARY, Server, serve
from lab.zoo import debian

PROGRAMS = [debian.BASE, ("postgresql-15",), ("python3",), ("nats-server",), ("erlang-base",)]
JARS = [debian.BASE, ("libtomcat10-java", "libjetty9-java", "libguava-java", "libbcprov-java", "liblucene8-java")]
NEW_LAYER = 20e6
PAUSE = 0.002


def made_of(layers: Sequence[Layer]) -> Image:
    return Image(layers, cmd=["sleep", "infinity"])


def megabytes(layers: Sequence[Layer]) -> float:
    return sum(len(layer.blob) for layer in layers) / 1e6


def repacked(layer: Layer, *command: Argument) -> Layer:
    packed = subprocess.run(command, input=gzip.decompress(layer.blob), capture_output=True, check=True).stdout
    return Layer(packed, layer.diff_id)


def copied(layers: Sequence[Layer], folder: str, most: float = float("inf")) -> Layer:
    """A layer that no cache has: these layers' files under a folder, until about `most` bytes are packed."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as copy:
        for layer in layers:
            with tarfile.open(fileobj=io.BytesIO(layer.blob), mode="r|gz") as original:
                for entry in original:
                    if entry.isfile() and packed.tell() < most:
                        entry.name = f"{folder}/{entry.name}"
                        entry.pax_headers = {}
                        copy.addfile(entry, original.extractfile(entry))
    return Layer(packed.getvalue(), image.digest(gzip.decompress(packed.getvalue())))


def seconds(registry: Registry, *command: Argument) -> float:
    """From start to exit, with an empty cache."""
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        env = {"HOME": home, "SSL_CERT_FILE": str(registry.ca)}
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def compare_with_crane(registry: Registry, rounds: int) -> None:
    programs = [repacked(debian.layer(packages), "gzip") for packages in PROGRAMS]
    kinds = {
        "gzip": programs,
        "zstd": [repacked(layer, tool("zstd")) for layer in programs],
        "jars": [repacked(debian.layer(packages), "gzip") for packages in JARS],
    }
    print("| An image never seen | `volwarden images` | `crane export` | Ratio |\n| --- | --- | --- | --- |")
    for kind, layers in kinds.items():
        reference = registry.push(f"kinds:{kind}", made_of(layers))
        commands: list[list[Argument]] = [[BINARY, "images", reference], [tool("crane"), "export", reference, "-"]]
        times = [[seconds(registry, *command) for command in commands] for _ in range(rounds)]
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        print(
            f"| {kind}, {megabytes(layers):.0f} MB | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x |", flush=True
        )


def review_of(reference: str) -> bytes:
    """A Pod with a secret and no securityContext, whose secret only the image can close."""
    review = reviews.example()
    container = {"name": "app", "image": reference, "volumeMounts": [{"name": "key", "mountPath": "/key"}]}
    volume = {"name": "key", "secret": {"secretName": "key", "defaultMode": 0o644}}
    review["request"]["object"]["spec"] = {"containers": [container], "volumes": [volume]}
    return reviews.encode(review)


@contextlib.contextmanager
def server_for(cluster: Cluster, registry: Registry) -> Iterator[Server]:
    policy = {"images": {"registries": [registry.address], "wait": "25s"}}
    with serve(cluster, policy, arguments=[f"--registry-ca={registry.ca}"]) as server:
        yield server


@contextlib.contextmanager
def reviewer(server: Server) -> Iterator[Callable[[bytes], float]]:
    """Gives the seconds that a review takes on one open connection. The review must close its secret."""
    connection = http.client.HTTPSConnection("127.0.0.1", server.port, context=server.tls())

    def review(body: bytes) -> float:
        start = time.perf_counter()
        connection.request("POST", "/mutate/safe", body, {"Content-Type": "application/json"})
        answer = connection.getresponse().read()
        assert b'"patch"' in answer, answer
        return time.perf_counter() - start

    with contextlib.closing(connection):
        connection.connect()
        yield review


def time_a_new_tag(server: Server, registry: Registry, rounds: int) -> None:
    base, programs = debian.layer(debian.BASE), [debian.layer(packages) for packages in PROGRAMS[2:]]
    layers = [copied(programs, f"opt/{index}", NEW_LAYER) for index in range(rounds)]
    tags = [registry.push(f"app:{index}", made_of([base, layer])) for index, layer in enumerate(layers)]
    with reviewer(server) as review:
        review(review_of(registry.push("app:base", made_of([base]))))
        took = statistics.median(review(review_of(tag)) for tag in tags)
    print(f"| The first review of a tag with one new {megabytes(layers[:1]):.0f} MB layer | {took:.2f} s |", flush=True)


def learn_many(server: Server, registry: Registry, count: int) -> None:
    base = debian.layer(debian.BASE)

    def push(index: int) -> str:
        return registry.push(f"team/app-{index}:1", made_of([base, image.files({"/etc/app": str(index)})]))

    with ThreadPoolExecutor(4) as pool:
        references = list(pool.map(push, range(count)))
    with reviewer(server) as review:
        for reference in references:
            review(review_of(reference))
    [known] = metric(server, "images", state="known")
    assert known >= count
    print(f"| Memory with {count:,} images known | {memory_mb(server.daemon, 'VmRSS'):.0f} MB |", flush=True)


def read_a_large_one(server: Server, registry: Registry, gigabytes: float) -> None:
    base, programs = debian.layer(debian.BASE), [debian.layer(packages) for packages in PROGRAMS]
    count = max(1, round(gigabytes * 1e3 / megabytes(programs)))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        layers = [base, *pool.map(lambda index: copied(programs, f"opt/{index}"), range(count))]
    large, warm = registry.push("large:1", made_of(layers)), review_of(f"{registry.address}/app:base")
    os.sync()

    def p99_ms(is_over: Callable[[], bool]) -> float:
        times: list[float] = []
        with reviewer(server) as review:
            review(warm)
            while not is_over():
                times.append(review(warm))
                time.sleep(PAUSE)
        return statistics.quantiles(times, n=100)[-1] * 1e3

    def read() -> None:
        with reviewer(server) as review:
            eventually(lambda: review(review_of(large)), "the large image to be read", timeout=600)

    end = time.monotonic() + 5
    idle = p99_ms(lambda: time.monotonic() > end)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        busy = p99_ms(reading.done)
        reading.result()
    print(f"| Peak memory, after also reading {megabytes(layers) / 1e3:.1f} GB | {memory_mb(server.daemon):.0f} MB |")
    print(f"| p99 of other reviews meanwhile | {busy:.2f} ms, against {idle:.2f} ms when idle |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["crane", "server"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--images", type=int, default=2000, help="how many images the server learns")
    parser.add_argument("--gigabytes", type=float, default=2, help="the large image's size in the registry")
    options = parser.parse_args()
    debian.build([*PROGRAMS, *JARS])
    with distribution(f"127.0.0.1:{free_port()}") as registry:
        if options.only != "server":
            compare_with_crane(registry, options.rounds)
        if options.only != "crane":
            print("\n| In the server | Measured |\n| --- | --- |")
            with control_plane() as cluster, server_for(cluster, registry) as server:
                time_a_new_tag(server, registry, options.rounds)
                learn_many(server, registry, options.images)
                read_a_large_one(server, registry, options.gigabytes)


if __name__ == "__main__":
    main()
