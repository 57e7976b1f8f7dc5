"""The pacer beside reqwest-retry and plain backoff, against express-rate-limit; and what it adds to a request."""

import json
import time
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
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
PEERS = ("reqwest-retry", "backoff")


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


def compare(setting: str, jobs: dict[str, list[Job]]) -> Iterator[Row]:
    seconds, refused = medians(jobs, lambda job: job.seconds), medians(jobs, lambda job: job.refused)
    # One refusal in any run misses the target, so ours is the worst run and not the median.
    worst = max(job.refused for job in jobs["ours"])
    for peer in PEERS:
        yield Row(f"{setting}: time", seconds["ours"], "s", peer, seconds[peer], True, AtMost(8.4))
        yield Row(f"{setting}: refusals", worst, "", peer, refused[peer], True, AtMost(0))


def overhead() -> Iterator[Row]:
    for line in output([cargo_bench("paceline-pacer", "overhead")], core=SERVER_CORE).splitlines():
        added = json.loads(line)
        measure, peer = f"Added to a request, headers: {added['headers']}", "reqwest-retry (reads no header)"
        yield Row(measure, added["pacer"] / 1000, "µs", peer, added["reqwest-retry"] / 1000, True, AtMost(2))


def run() -> Iterator[Row]:
    yield from overhead()
    with (
        serve(["node", npm_peer("express") / "server.js", "{port}", LIMIT, WINDOW_SECONDS]) as api,
        serve([paceline(), "proxy", "--upstream", api.url, "--listen", "127.0.0.1:{port}"], core=None) as proxy,
    ):
        for setting, processes, ours in (
            ("One process", 1, partial(job, api, "pacer", 1)),
            ("Four processes, ours through the proxy", 4, partial(job, api, "plain", 4, through=proxy)),
        ):
            peers = {peer: partial(job, api, peer, processes) for peer in PEERS}
            yield from compare(setting, interleave({"ours": ours, **peers}))
