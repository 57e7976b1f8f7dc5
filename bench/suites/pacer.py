"""The pacer beside reqwest-retry and plain backoff, against express-rate-limit; and what it adds to a request."""

import json
import statistics
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import (
    SERVER_CORE,
    AtMost,
    Process,
    Row,
    cargo_bench,
    interleave,
    medians,
    npm_peer,
    output,
    paceline,
    serve,
    start,
)

# The ideal is 8 s: five bursts, with four waits between them.
REQUESTS, LIMIT, WINDOW_SECONDS = 100, 20, 2
PEERS = {
    "reqwest-retry": "reqwest-retry",
    "backoff": "backoff by Retry-After",
    "spaced": "even spacing at the limit, then backoff",
}
# Keeps the bursts of overlapping jobs apart.
STAGGER_SECONDS = 0.37


class Job(NamedTuple):
    seconds: float
    refused: int


def prepare() -> None:
    paceline()
    cargo_bench("paceline-pacer", "job")
    cargo_bench("paceline-pacer", "overhead")
    npm_peer("express")


def job(api: Process, approach: str, processes: int, through: Process | None = None) -> Job:
    """Shares the requests among the processes, on one new key."""
    key = uuid.uuid4().hex
    command = [str(cargo_bench("paceline-pacer", "job")), approach, f"{(through or api).url}/items", key]
    started = time.monotonic()
    with ExitStack() as stack:
        for worker in [stack.enter_context(start([*command, REQUESTS // processes])) for _ in range(processes)]:
            worker.wait()
    seconds = time.monotonic() - started
    count = urllib.request.Request(f"{api.url}/refusals", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.urlopen(count) as answer:
        return Job(seconds, json.load(answer))


def overlap(jobs: dict[str, Callable[[], Job]]) -> dict[str, list[Job]]:
    """Runs each job three times. They mostly sleep and each has its own key, so they need not wait for each other."""
    with ThreadPoolExecutor(3 * len(jobs)) as pool:

        def launch(work: Callable[[], Job]) -> Future[Job]:
            time.sleep(STAGGER_SECONDS)
            return pool.submit(work)

        running = {name: [launch(work) for _ in range(3)] for name, work in jobs.items()}
    return {name: [run.result() for run in runs] for name, runs in running.items()}


def compare(setting: str, ours: list[Job], peers: dict[str, list[Job]]) -> Iterator[Row]:
    seconds, refused = medians(peers, lambda job: job.seconds), medians(peers, lambda job: job.refused)
    # One refusal in any run misses the target, so ours is the worst run and not the median.
    typical, worst = statistics.median(job.seconds for job in ours), max(job.refused for job in ours)
    for peer in peers:
        yield Row(f"{setting}: time", typical, "s", peer, seconds[peer], True, AtMost(8.4))
    for peer in peers:
        yield Row(f"{setting}: refusals", worst, "", peer, refused[peer], True, AtMost(0))


def overhead() -> Iterator[Row]:
    for line in output([cargo_bench("paceline-pacer", "overhead")], core=SERVER_CORE).splitlines():
        added = json.loads(line)
        measure, peer = f"Added to a request, headers: {added['headers']}", "reqwest-retry (reads no header)"
        yield Row(measure, added["pacer"] / 1000, "µs", peer, added["reqwest-retry"] / 1000, True, AtMost(2))


def run() -> Iterator[Row]:
    yield from overhead()
    express: list[str | int | Path] = ["node", npm_peer("express") / "server.js", "{port}", LIMIT, WINDOW_SECONDS]
    with (
        serve([*express, "draft-6"]) as api,
        serve([*express, "legacy"]) as legacy,
        serve([paceline(), "proxy", "--upstream", api.url, "--listen", "127.0.0.1:{port}"], core=None) as proxy,
    ):
        ours = interleave({"1": partial(job, api, "pacer", 1), "4": partial(job, api, "plain", 4, through=proxy)})
        variants: dict[str, Callable[[], Job]] = {
            "Four processes with a pacer each, no proxy": partial(job, api, "pacer", 4),
            "One process, reset in whole epoch seconds": partial(job, legacy, "pacer", 1),
        }
        peers = {f"{peer} {count}": partial(job, api, peer, count) for peer in PEERS for count in (1, 4)}
        rest = overlap({**peers, **variants})

    for count, setting in (("1", "One process"), ("4", "Four processes, ours through the proxy")):
        yield from compare(setting, ours[count], {name: rest[f"{peer} {count}"] for peer, name in PEERS.items()})
    seconds, refused = medians(rest, lambda job: job.seconds), medians(rest, lambda job: job.refused)
    for variant in variants:
        yield Row(f"{variant}: time", seconds[variant], "s")
        yield Row(f"{variant}: refusals", refused[variant], "")
