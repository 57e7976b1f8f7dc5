"""Loads a server with wrk."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .process import LOAD_CORE, Process, output, scratch
from .report import Row, medians
from .tools import apt

# These follow the caller's script, which may define `request` and `init`.
SAMPLE = """
statuses = {}
function response(status) statuses[status] = (statuses[status] or 0) + 1 end

local threads = {}
function setup(thread) table.insert(threads, thread) end

function done()
  local counts = {}
  for status, count in pairs(threads[1]:get("statuses")) do
    table.insert(counts, string.format('"%d": %d', status, count))
  end
  print("{" .. table.concat(counts, ", ") .. "}")
end
"""
REPORT = """
function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "micros": %d, "p99": %d, "broken": %d, "failures": %d}',
    summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.timeout, errors.status))
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    """Requests a second. It understates a server that is faster than wrk; `cpu_us` does not."""
    p99_ms: float
    cpu_us: float
    """The server's CPU time for each request."""
    requests: int
    failures: int
    """Answers of 400 and above."""
    socket_errors: int
    warm_up: Counter[int]
    """Its statuses. Reading each one would halve wrk's rate, so the timed run only tells failures from the rest."""

    def expect(self, *statuses: int) -> "Load":
        """Fails unless the answers had these statuses, since errors are quick to serve."""
        fewest, most = (self.requests * (pick(statuses) >= 400) for pick in (min, max))
        if self.socket_errors or set(self.warm_up) - set(statuses) or not fewest <= self.failures <= most:
            raise RuntimeError(f"expected only {statuses}: {self}")
        return self


def wrk(
    server: Process,
    path: str = "/",
    *,
    headers: Mapping[str, str] | None = None,
    script: str = "",
    seconds: int = 3,
    connections: int = 64,
    settle: float = 0,
    core: int | None = LOAD_CORE,
) -> Load:
    """Runs one wrk thread, after a second's warm-up. `script` is Lua text.

    The server's CPU time runs on for `settle` seconds after the load, to take in the work that it puts off.
    """

    def load(ending: str, seconds: int) -> dict[str, int]:
        with scratch() as folder:
            (folder / "script.lua").write_text(f"{script}\n{ending}")
            options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"-s{folder / 'script.lua'}"]
            options += [f"-H{name}: {value}" for name, value in (headers or {}).items()]
            printed = output([apt("wrk"), *options, server.url + path], core=core)
        time.sleep(settle)
        return dict(json.loads(printed.splitlines()[-1]))

    warm_up = Counter({int(status): count for status, count in load(SAMPLE, 1).items()})
    cpu_before = server.cpu_seconds()
    report = load(REPORT, seconds)
    cpu = server.cpu_seconds() - cpu_before
    if not report["requests"]:
        raise server.failure("answered no request")
    return Load(
        rate=report["requests"] / report["micros"] * 1e6,
        p99_ms=report["p99"] / 1e3,
        cpu_us=cpu / report["requests"] * 1e6,
        requests=report["requests"],
        failures=report["failures"],
        socket_errors=report["broken"],
        warm_up=warm_up,
    )


def in_turn(requests: Iterable[tuple[str, Mapping[str, str]]]) -> str:
    """A script that sends these paths, each with its headers, round and round."""
    lines = (
        "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *map(": ".join, headers.items()), "", ""])
        for path, headers in requests
    )
    # One string, since a Lua function holds at most 65,536 constants.
    return f"""
local all, last = {{}}, 0
for one in string.gmatch({json.dumps("|".join(lines))}, "[^|]+") do all[#all + 1] = one end
function request() last = last % #all + 1; return all[last] end
"""


def rate_and_latency(measure: str, loads: Mapping[str, list[Load]], peer: str) -> Iterator[Row]:
    """The contender "ours" beside one peer."""
    rate, p99 = medians(loads, lambda load: load.rate), medians(loads, lambda load: load.p99_ms)
    yield Row(f"{measure}: rate", rate["ours"], "/s", peer, rate[peer])
    yield Row(f"{measure}: p99", p99["ours"], "ms", peer, p99[peer], lower_is_better=True)
