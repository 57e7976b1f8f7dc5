"""Every other call, in a workspace of 1,000,000 links beside one of 10,000, on both databases."""

import json
import random
import statistics
import time
from collections.abc import Callable, Iterator
from urllib.parse import quote

from harness import (
    ADMIN_TOKEN,
    BROWSER,
    Node,
    Row,
    Services,
    apt,
    bearer,
    in_turn,
    interleave,
    link_rows,
    medians,
    node,
    paceline,
    scratch,
    shared_services,
    wrk,
)

SMALL, LARGE = 10_000, 1_000_000
CALLS = 21


def prepare() -> None:
    paceline()
    apt("wrk")
    apt("redis-server")
    apt("initdb", "postgresql")


def timings(ours: Node, count: int) -> dict[str, float]:
    """Each call's median milliseconds, for one caller."""
    workspace = ours.workspace()
    rare = {"url": "https://example.com/needle", "tags": ["rare"], "external_id": "oldest"}
    oldest = workspace.call("POST", "/links", rare)
    links = workspace.fill(count, labelled=True)
    deep, unused = links[200][0], random.sample(links, 10 * CALLS)

    def call(method: str, path: str, body: object = None) -> float:
        return ours.send(method, f"/api/v1{path}", json.dumps(body).encode() if body else None, workspace.headers)[1]

    calls: dict[str, Callable[[], float]] = {
        "Get a link": lambda: call("GET", f"/links/{unused.pop()[0]}"),
        "Redirect, not cached": lambda: ours.send("GET", f"/{unused.pop()[1]}", headers={"User-Agent": BROWSER})[1],
        "First page of 100": lambda: call("GET", "/links?size=100"),
        "Deepest page": lambda: call("GET", f"/links?size=100&cursor={deep}"),
        "Page by a common tag": lambda: call("GET", "/links?size=100&tag=sale"),
        "Page by a rare tag": lambda: call("GET", "/links?tag=rare"),
        "Find by external id": lambda: call("GET", "/links?external_id=oldest"),
        "Find by short URL": lambda: ours.send(
            "GET", f"/api/admin/links?short_url={quote(oldest['short_url'])}", None, bearer(ADMIN_TOKEN)
        )[1],
        "Search that reads every link": lambda: call("GET", "/links?search=NEEDLE"),
        "Create": lambda: call("POST", "/links", link_rows(1, labelled=True)[0]),
        "Edit": lambda: call("PATCH", f"/links/{unused.pop()[0]}", {"title": "Edited", "tags": ["edited"]}),
        "Delete": lambda: call("DELETE", f"/links/{unused.pop()[0]}"),
        "Bulk of 10,000 with tags": lambda: call("POST", "/links/bulk", {"links": link_rows(10_000, labelled=True)}),
        "QR code": lambda: call("GET", f"/links/{oldest['id']}/qr.svg"),
        "Workspace's clicks": lambda: call("GET", "/clicks"),
        "Usage": lambda: call("GET", "/usage"),
        "Me": lambda: call("GET", "/me"),
    }
    slow = ("Search", "Bulk")
    return {
        name: statistics.median(one() for _ in range(3 if name.startswith(slow) else CALLS))
        for name, one in calls.items()
    }


def growth(ours: Node, database: str) -> Iterator[Row]:
    small, large = timings(ours, SMALL), timings(ours, LARGE)
    for name in small:
        yield Row(f"{name}, {database}", large[name], "ms", f"at {SMALL:,} links", small[name], lower_is_better=True)


def shared_load(ours: Node) -> Iterator[Row]:
    workspace = ours.workspace(ours.plan("metered", requests=100_000_000), keys=100)
    checks = in_turn(("/api/v1/check", bearer(key)) for key in workspace.keys)
    visits = in_turn((f"/{slug}", {"User-Agent": BROWSER}) for _, slug in workspace.fill(100))
    post = """wrk.method = "POST"; wrk.body = '{"url": "https://www.example.com/"}'"""
    loads = interleave(
        {
            "Checks": lambda: wrk(ours.process, script=checks).expect(204),
            "Redirects": lambda: wrk(ours.process, script=visits).expect(302),
            "Single creates": lambda: wrk(ours.process, "/api/v1/links", headers=workspace.headers, script=post).expect(
                201
            ),
        }
    )
    rate, cpu = medians(loads, lambda load: load.rate), medians(loads, lambda load: load.cpu_us)
    for name in loads:
        yield Row(f"{name}, PostgreSQL and Redis: rate", rate[name], "/s")
        yield Row(f"{name}, PostgreSQL and Redis: the node's CPU", cpu[name], "µs")


def scattered_visits() -> Iterator[Row]:
    """PostgreSQL's worst case: no link is cached, and each click makes a new tally."""
    with shared_services() as services, node(*services.options) as ours:
        empty = table_bytes(services)
        workspace = ours.workspace()
        slugs = [slug for _, slug in workspace.fill(LARGE, labelled=True)]
        filled = table_bytes(services)
        yield Row("Disk a link with a title and a tag, PostgreSQL", (filled - empty) / LARGE, "bytes")

        script = in_turn((f"/{slug}", {"User-Agent": BROWSER}) for slug in random.sample(slugs, LARGE))
        before = services.postgres.cpu_seconds()
        load = wrk(ours.process, script=script, seconds=20, settle=3).expect(302)
        visits, spent = load.warm_up[302] + load.requests, services.postgres.cpu_seconds() - before
        if workspace.call("GET", "/clicks")["total"] < visits:
            raise ours.process.failure("did not store every click")
        name = "Redirects to links that are not cached, PostgreSQL"
        yield Row(f"{name}: rate", load.rate, "/s")
        yield Row(f"{name}: the node's CPU", load.cpu_us, "µs")
        yield Row(f"{name}: the database's CPU", spent / visits * 1e6, "µs")
        yield Row("Disk a link's first click, PostgreSQL", (table_bytes(services) - filled) / load.requests, "bytes")


def table_bytes(services: Services) -> int:
    return sum(file.stat().st_size for file in services.tables.glob("*/*"))


def run() -> Iterator[Row]:
    with scratch() as folder:
        file = folder / "large.db"
        with node(database=file) as ours:
            yield from growth(ours, "SQLite")
        yield Row("Disk a link with a title and a tag, SQLite", file.stat().st_size / (SMALL + LARGE + 60_000), "bytes")
        started = time.perf_counter()
        with node(database=file) as ours:
            ours.call("GET", "/api/ready")
            yield Row("Start until ready, SQLite", (time.perf_counter() - started) * 1e3, "ms")
    with shared_services() as services, node(*services.options) as ours:
        yield from growth(ours, "PostgreSQL")
        yield from shared_load(ours)
    yield from scattered_visits()
