"""A paceline server with default settings, and the calls that fill it."""

import http.client
import json
import os
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process import SERVER_CORE, Process, output, redis_server, scratch, serve
from .tools import apt, paceline

ADMIN_TOKEN = "the-admin-token-of-the-benchmarks"
BULK_ROWS = 10_000
BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36"
WORDS = ("spring", "sale", "guide", "launch", "pricing", "blog", "event", "careers", "report", "video", "help", "shop")


class Node:
    """Calls share one kept-alive connection."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._connection = http.client.HTTPConnection("127.0.0.1", process.port, timeout=120)
        self._last_used = time.monotonic()

    def send(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[bytes, float]:
        """Returns a successful answer's body, and the milliseconds that it took."""
        if time.monotonic() - self._last_used > 10:
            self._connection.close()
        started = time.perf_counter()
        self._connection.request(method, path, body, headers or {})
        response = self._connection.getresponse()
        text = response.read()
        took = (time.perf_counter() - started) * 1e3
        self._last_used = time.monotonic()
        if response.status >= 400:
            raise self.process.failure(f"answered {method} {path} with {response.status} {text[:300]!r}")
        return text, took

    def call(self, method: str, path: str, body: object = None, token: str = ADMIN_TOKEN) -> Any:  # noqa: ANN401
        text, _ = self.send(method, path, None if body is None else json.dumps(body).encode(), bearer(token))
        return json.loads(text) if text else None

    def plan(self, name: str, **rate_limit: int | str) -> str:
        """A plan whose only limit is its rate."""
        self.call("PUT", f"/api/admin/plans/{name}", {"features": ["ApiAccess"], "rate_limit": rate_limit})
        return name

    def workspace(self, plan: str = "unlimited", keys: int = 1, name: str = "benchmark") -> "Workspace":
        made = self.call("POST", "/api/admin/workspaces", {"name": name, "plan": plan})
        path = f"/api/admin/workspaces/{made['id']}/keys"
        secrets = [self.call("POST", path, {"name": f"key {number}"})["secret"] for number in range(keys)]
        return Workspace(self, made["id"], secrets)


@dataclass(frozen=True)
class Workspace:
    node: Node
    id: str
    keys: list[str]

    @property
    def headers(self) -> dict[str, str]:
        return bearer(self.keys[0])

    @property
    def env(self) -> dict[str, str]:
        """For the CLI."""
        return {"PACELINE_URL": self.node.process.url, "PACELINE_KEY": self.keys[0]}

    def call(self, method: str, path: str, body: object = None) -> Any:  # noqa: ANN401
        return self.node.call(method, f"/api/v1{path}", body, self.keys[0])

    def fill(self, count: int, *, labelled: bool = False) -> list[tuple[str, str]]:
        """Creates links, with titles and tags if `labelled`, and returns each one's id and slug."""
        made: list[tuple[str, str]] = []
        for first in range(0, count, BULK_ROWS):
            rows = link_rows(min(BULK_ROWS, count - first), labelled=labelled)
            results = self.call("POST", "/links/bulk", {"links": rows})["results"]
            made += [(result["link"]["id"], result["link"]["slug"]) for result in results]
        return made


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def link_rows(count: int, *, labelled: bool = False) -> list[dict[str, object]]:
    """Fresh random rows, so that nothing can be tuned to them."""

    def row() -> dict[str, object]:
        first, second = random.choices(WORDS, k=2)
        url = f"https://www.example.com/{first}/{second}?ref={random.getrandbits(48):x}"
        return {"url": url, "title": f"{first} {second}".title(), "tags": [first]} if labelled else {"url": url}

    return [row() for _ in range(count)]


@contextmanager
def node(*options: str | Path, core: int | None = SERVER_CORE, database: Path | None = None) -> Iterator[Node]:
    """On a new SQLite file, unless `database` or the options name another."""
    with scratch() as folder:
        env = {"PACELINE_ADMIN_TOKEN": ADMIN_TOKEN, "PACELINE_DATABASE": str(database or folder / "paceline.db")}
        with serve([paceline(), "serve", "--listen", "127.0.0.1:{port}", *options], core=core, env=env) as process:
            yield Node(process)


@dataclass(frozen=True)
class Services:
    options: Sequence[str]
    """For `node`."""
    postgres: Process
    tables: Path
    """The folder of PostgreSQL's tables and indexes."""

    def table_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.tables.glob("*/*"))


@contextmanager
def shared_services() -> Iterator[Services]:
    """A private PostgreSQL and Redis with default settings."""
    programs = apt("initdb", "postgresql").resolve().parent
    # PostgreSQL refuses to run as root.
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        if user:
            os.chown(folder, 65534, 65534)
        there = [*user, "env", f"--chdir={folder}"]
        output([*there, programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"])
        where = ["-D", "data", "-h", "127.0.0.1", "-p", "{port}", "-k", ""]
        postgres = stack.enter_context(serve([*there, programs / "postgres", *where], core=None))
        redis = stack.enter_context(redis_server(core=None))
        options = [
            f"--database=postgres://postgres@127.0.0.1:{postgres.port}/postgres",
            f"--redis=redis://127.0.0.1:{redis.port}",
        ]
        yield Services(options, postgres, folder / "data/base")
