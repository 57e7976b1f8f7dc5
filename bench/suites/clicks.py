"""A report over a busy year, and redirects while a webhook takes every click."""

import json
import multiprocessing
import os
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from harness import (
    BROWSER,
    LOAD_CORE,
    AtLeast,
    AtMost,
    Load,
    Row,
    apt,
    in_turn,
    interleave,
    medians,
    node,
    paceline,
    scratch,
    wrk,
)

DAYS = 365
CLICKS_A_DAY = 2_800
REFERRERS_A_DAY = 200


def prepare() -> None:
    paceline()
    apt("wrk")


def report() -> Iterator[Row]:
    with scratch() as folder:
        with node(database=folder / "year.db") as ours:
            workspace = ours.workspace()
            [(link, slug)] = workspace.fill(1)
            for click in range(CLICKS_A_DAY):
                referrer = f"https://site{click % REFERRERS_A_DAY}.example.org/"
                ours.send("GET", f"/{slug}", headers={"User-Agent": BROWSER, "Referer": referrer})
        # A server counts only today, so the rest of the year is copied from it.
        with closing(sqlite3.connect(folder / "year.db")) as database, database:
            today = database.execute("SELECT day, subject, tally FROM click_days").fetchall()
            earlier = ((day - back, *rest) for back in range(1, DAYS) for day, *rest in today)
            database.executemany("INSERT INTO click_days (day, subject, tally) VALUES (?, ?, ?)", earlier)
            database.execute("UPDATE click_totals SET first_day = first_day - ?", [DAYS])
        with node(database=folder / "year.db") as ours:
            answers = [ours.send("GET", f"/api/v1/links/{link}/clicks", None, workspace.headers) for _ in range(9)]
            if json.loads(answers[0][0])["total"] != DAYS * CLICKS_A_DAY:
                raise ours.process.failure("reported another total")
    took = statistics.median(took for _, took in answers)
    yield Row("Report on 1,022,000 clicks over a year", took, "ms", target=AtMost(50))


@contextmanager
def receiver() -> Iterator[tuple[str, Any]]:
    """Its URL, and its count of the events that it has had."""
    events = multiprocessing.Value("q", 0)

    class Counter(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            events.value += self.rfile.read(int(self.headers["Content-Length"])).count(b'"link_id"')
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Counter) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        os.sched_setaffinity(process.pid or 0, {LOAD_CORE})
        try:
            yield f"http://127.0.0.1:{server.server_port}/", events
        finally:
            process.kill()


def with_a_subscriber() -> Iterator[Row]:
    with receiver() as (url, events), node("--webhook-allow", "127.0.0.1/32") as ours:
        plain, subscribed = ours.workspace(), ours.workspace()
        subscribed.call("POST", "/webhooks", {"url": url, "events": ["link.clicked"]})
        scripts = [
            in_turn((f"/{slug}", {"User-Agent": BROWSER}) for _, slug in one.fill(100)) for one in (plain, subscribed)
        ]
        delivered: list[float] = []

        def subscribed_load() -> Load:
            before, started = events.value, time.monotonic()
            load = wrk(ours.process, script=scripts[1], seconds=5).expect(302)
            clicks = load.warm_up[302] + load.requests
            while events.value - before < clicks:
                if time.monotonic() - started > 90:
                    raise ours.process.failure("did not deliver every click")
                time.sleep(0.02)
            delivered.append(clicks / (time.monotonic() - started))
            return load

        contenders = {
            "with": subscribed_load,
            "without": lambda: wrk(ours.process, script=scripts[0], seconds=5, settle=2).expect(302),
        }
        rate = medians(interleave(contenders), lambda load: load.rate)
    half = AtLeast(0.5, of_ratio=True)
    yield Row("Redirects with a click subscriber", rate["with"], "/s", "no subscriber", rate["without"], target=half)
    yield Row("Clicks delivered", statistics.median(delivered), "/s", target=AtLeast(10_000))


def run() -> Iterator[Row]:
    yield from report()
    yield from with_a_subscriber()
