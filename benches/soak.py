"""Steady mixed load, with the cluster changing and images being read. Fails on a lost answer or on growing memory."""

import argparse
import json
import secrets
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor

from benches import catalog, load, throughput
from lab import image, reviews, usage, webhook
from lab.cluster import Cluster, control_plane, manifest

TURN_SECONDS = 5
TURNS_BETWEEN_RESTARTS = 24
# Large reviews make the resident size swing by about this much. A leak of a few bytes a review exceeds it.
ALLOWED_GROWTH_MB = 8


def churn(cluster: Cluster, stop: threading.Event) -> int:
    """Create and delete accounts and bindings, each with a new name, for as long as the turn lasts."""
    count = 0
    while not stop.wait(0.02):
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"generateName": "churn-"}}
        name = cluster.api.create(account).check()["metadata"]["name"]
        grant = {"subjects": [{"kind": "ServiceAccount", "name": name}], "roleRef": {"kind": "Role", "name": "any"}}
        cluster.api.create(manifest("rbac.authorization.k8s.io/v1", "RoleBinding", name, None, **grant)).check()
        for kind in "RoleBinding", "ServiceAccount":
            cluster.api.delete(kind, name, "default").check()
        count += 1
    return count


def release(shop: catalog.Catalog, server: webhook.Server, stop: threading.Event) -> None:
    """Push new images and have each reviewed, for as long as the turn lasts."""
    while not stop.wait(1):
        tag = secrets.token_hex(4)
        reviews.ask(
            server, "/mutate/safe", shop.push_app(f"web:{tag}", image.files({"/app/data": secrets.token_hex(1 << 20)}))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    turns = parser.parse_args().minutes * 60 // TURN_SECONDS

    example = reviews.EXAMPLE.read_bytes().strip()
    expect = f'"uid":"{json.loads(example)["request"]["uid"]}"'
    large = [reviews.grown("volumes", 1000), reviews.grown("containers", 100), reviews.grown("kilobytes", 1000)]
    with (
        control_plane() as cluster,
        catalog.serve() as shop,
        webhook.serve(cluster, shop.policy, arguments=shop.arguments) as server,
        ThreadPoolExecutor(2) as pool,
    ):
        file = server.folder / "reviews"
        file.write_bytes(b"\n".join([example] * 2000 + large))
        answers, changes, sizes = 0, 0, []
        for turn in range(1, turns + 1):
            target = load.Target(server.daemon, server.url + throughput.PATHS[turn % len(throughput.PATHS)])
            stop = threading.Event()
            restart = turn % TURNS_BETWEEN_RESTARTS == 0
            beside = pool.submit(restart_api_server, cluster) if restart else pool.submit(churn, cluster, stop)
            releases = pool.submit(release, shop, server, stop)
            try:
                answers += load.measure(target, file, TURN_SECONDS, expect=expect).answers
            finally:
                stop.set()
            changes += beside.result()
            releases.result()
            sizes.append(usage.memory_mb(server.daemon, "VmRSS"))
            if turn % 12 == 0:
                print(f"{turn // 12} min: {answers:,} answers, {statistics.median(sizes[-12:]):.1f} MB", flush=True)

        # The first quarter is the warm-up.
        early, late = statistics.median(sizes[turns // 4 : turns // 2]), statistics.median(sizes[-turns // 4 :])
        print(f"{answers:,} answers and none lost, while {changes:,} accounts and bindings came and went")
        read = sum(usage.metric(server, "image_readings_total", result="known"))
        print(f"{read:,.0f} images were read")
        assert read > turns and not any(usage.metric(server, "images", state="unreadable")), "an image was not read"
        print(f"Memory: {early:.1f} MB early, {late:.1f} MB late, {usage.memory_mb(server.daemon):.1f} MB at its peak")
        assert not any(usage.metric(server, "panics_total")), "a review panicked"
        assert late - early <= ALLOWED_GROWTH_MB, "memory grew"


def restart_api_server(cluster: Cluster) -> int:
    cluster.stop_api_server()
    cluster.start_api_server()
    return 0


if __name__ == "__main__":
    main()
