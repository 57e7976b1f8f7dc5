"""The Redis store beside rate-limiter-flexible and a plain script call for each decision, on one Redis."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import LOAD_CORE, AtLeast, Row, apt, cargo_bench, interleave, medians, npm_peer, output, scratch, serve

KEYS = 10_000
PLAIN = "a plain script call"


def program() -> Path:
    return cargo_bench("paceline-limit", "redis", "http", "redis")


def prepare() -> None:
    program()
    apt("redis-server")
    npm_peer("redis")


def rates(url: str, contenders: list[str], callers: int, seconds: float, runs: int) -> dict[str, float]:
    """`on` and `off` are rate-limiter-flexible with and without its client's automatic pipelining."""

    def rate(contender: str) -> float:
        command = ["node", str(npm_peer("redis") / "flexible.js")] if contender in {"on", "off"} else [str(program())]
        return float(output([*command, url, contender, callers, KEYS, str(seconds)], core=LOAD_CORE))

    return medians(interleave({name: partial(rate, name) for name in contenders}, runs), float)


def run() -> Iterator[Row]:
    options = ["--bind", "127.0.0.1", "--port", "{port}", "--save", ""]
    with scratch() as folder, serve([apt("redis-server"), *options, "--dir", folder]) as redis:
        url = f"redis://127.0.0.1:{redis.port}"
        busy = rates(url, ["FixedWindow", "SlidingWindow", "TokenBucket", "plain", "on", "off"], 64, 1.5, runs=3)
        alone = rates(url, ["FixedWindow", "plain"], 1, 0.4, runs=9)

    for measure, figure, peer, peer_figure, times in [
        ("Fixed window, 64 callers", busy["FixedWindow"], "rate-limiter-flexible", max(busy["on"], busy["off"]), 4),
        ("Fixed window, 64 callers", busy["FixedWindow"], PLAIN, busy["plain"], 2),
        ("Sliding window, 64 callers", busy["SlidingWindow"], PLAIN, busy["plain"], None),
        ("Token bucket, 64 callers", busy["TokenBucket"], PLAIN, busy["plain"], None),
        ("Fixed window, 1 caller", alone["FixedWindow"], PLAIN, alone["plain"], 1),
    ]:
        target = AtLeast(times, of_ratio=True) if times else None
        yield Row(f"{measure}, {KEYS:,} keys", figure, "decisions/s", peer, peer_figure, target=target)
