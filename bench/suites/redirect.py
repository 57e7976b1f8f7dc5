"""Redirects beside nginx's `map` with its access log on, and what a server's links cost in memory."""

import random
import time
from collections.abc import Iterator
from functools import partial

from harness import (
    BROWSER,
    AtLeast,
    AtMost,
    Row,
    apt,
    in_turn,
    interleave,
    link_rows,
    medians,
    nginx,
    node,
    paceline,
    rate_and_latency,
    scratch,
    wrk,
)

VISITOR = {"User-Agent": BROWSER, "Referer": "https://news.example.org/story"}
# Long enough for the last clicks to be stored, so that their cost is counted.
SETTLE = 2

MAP = """
map_hash_max_size 1048576; map_hash_bucket_size 256;
map $uri $destination { include {folder}/links; }
server { listen 127.0.0.1:{port}; access_log {folder}/access.log;
  add_header Cache-Control no-store;
  if ($destination) { return 302 $destination; } return 404;
}
"""


def prepare() -> None:
    paceline()
    apt("nginx", "nginx-light")
    apt("wrk")


def visits(slugs: list[str]) -> str:
    return in_turn((f"/{slug}", VISITOR) for slug in random.sample(slugs, len(slugs)))


def compare(links: int, most: float) -> Iterator[Row]:
    with node() as ours, scratch() as folder:
        workspace = ours.workspace()
        slugs = [slug for _, slug in workspace.fill(links)]
        # nginx's keys ignore case.
        destinations = zip({slug.lower() for slug in slugs}, link_rows(links), strict=False)
        (folder / "links").write_text("".join(f'/{slug} "{row["url"]}";\n' for slug, row in destinations))
        script = visits(slugs)
        with nginx(MAP.replace("{folder}", str(folder))) as peer:
            servers = {"ours": ours.process, "nginx map": peer}
            contenders = {
                name: partial(wrk, one, script=script, seconds=5, settle=SETTLE) for name, one in servers.items()
            }
            loads = interleave(contenders)
        for load in (*loads["ours"], *loads["nginx map"]):
            load.expect(302)
        if workspace.call("GET", "/clicks")["total"] < sum(load.warm_up[302] + load.requests for load in loads["ours"]):
            raise ours.process.failure("did not store every click")

    cpu, name = medians(loads, lambda load: load.cpu_us), f"Redirect, {links:,} links"
    target = AtLeast(round(1 / most, 2), of_ratio=True)
    yield Row(f"{name}: CPU", cpu["ours"], "µs", "nginx map", cpu["nginx map"], lower_is_better=True, target=target)
    yield from rate_and_latency(name, loads, "nginx map")


def memory() -> Iterator[Row]:
    with node() as ours:
        ours.call("GET", "/api/health")
        time.sleep(2)
        yield Row("Memory, idle", ours.process.rss_mb(), "MiB", target=AtMost(20))
        script = visits([slug for _, slug in ours.workspace().fill(1_000_000)])
        load = wrk(ours.process, script=script, seconds=40, settle=SETTLE).expect(302)
        yield Row("Redirect, 1,000,000 links: CPU", load.cpu_us, "µs")
        yield Row("Peak memory, creating and visiting them all", ours.process.peak_rss_mb(), "MiB", target=AtMost(256))


def run() -> Iterator[Row]:
    yield from compare(100, 1)
    yield from compare(100_000, 1.5)
    yield from memory()
