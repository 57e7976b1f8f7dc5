"""The Redis store beside rate-limiter-flexible and a plain script call for each decision, on one Redis."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from harness import LOAD_CORE, AtLeast, Process, Row, apt, interleave, medians, npm_peer, output, redis_server

from .limiter import NAMES, program

KEYS = 10_000
PLAIN = "a plain script call"


def prepare() -> None:
    program("redis")
    apt("redis-server")
    npm_peer("redis")


class Run(NamedTuple):
    rate: float
    redis_us: float
    """Redis's CPU time for each decision. It holds only for our own program, which has no warm-up."""


def race(redis: Process, contenders: list[str], callers: int, seconds: float, runs: int) -> dict[str, list[Run]]:
    """`on` and `off` are rate-limiter-flexible with and without its client's automatic pipelining."""

    def once(contender: str) -> Run:
        flexible = ["node", str(npm_peer("redis") / "flexible.js")]
        command = flexible if contender in {"on", "off"} else [str(program("redis"))]
        url, before = f"redis://127.0.0.1:{redis.port}", redis.cpu_seconds()
        rate = float(output([*command, url, contender, callers, KEYS, str(seconds)], core=LOAD_CORE))
        return Run(rate, (redis.cpu_seconds() - before) / (rate * seconds) * 1e6)

    return interleave({name: partial(once, name) for name in contenders}, runs)


def run() -> Iterator[Row]:
    with redis_server() as redis:
        busy_runs = race(redis, [*NAMES, "plain", "on", "off"], 64, 1, runs=5)
        alone = medians(race(redis, ["FixedWindow", "plain"], 1, 0.3, runs=21), attrgetter("rate"))
    busy, cpu = medians(busy_runs, attrgetter("rate")), medians(busy_runs, attrgetter("redis_us"))

    for measure, figure, peer, peer_figure, times in [
        ("Fixed window, 64 callers", busy["FixedWindow"], "rate-limiter-flexible", max(busy["on"], busy["off"]), 4),
        ("Fixed window, 64 callers", busy["FixedWindow"], PLAIN, busy["plain"], 2),
        ("Sliding window, 64 callers", busy["SlidingWindow"], PLAIN, busy["plain"], None),
        ("Token bucket, 64 callers", busy["TokenBucket"], PLAIN, busy["plain"], None),
        ("Fixed window, 1 caller", alone["FixedWindow"], PLAIN, alone["plain"], 1),
    ]:
        target = AtLeast(times, of_ratio=True) if times else None
        yield Row(f"{measure}, {KEYS:,} keys", figure, "decisions/s", peer, peer_figure, target=target)
    for algorithm, name in NAMES.items():
        measure = f"{name}, 64 callers, Redis's CPU time"
        yield Row(measure, cpu[algorithm], "µs a decision", PLAIN, cpu["plain"], lower_is_better=True)
