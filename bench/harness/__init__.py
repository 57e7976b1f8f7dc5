"""What benchmark suites share.

A suite is a module in bench/suites with two functions:

    def prepare() -> None:         # build and install; runs before any suite is timed
    def run() -> Iterable[Row]:    # measure

Servers run on one core and load comes from another, all on loopback.
"""

from .load import Load, in_turn, rate_and_latency, wrk
from .node import ADMIN_TOKEN, BROWSER, Node, Workspace, bearer, link_rows, node, shared_services
from .process import LOAD_CORE, SERVER_CORE, Process, free_port, nginx, output, redis_server, scratch, serve, start
from .report import AtLeast, AtMost, Row, interleave, medians
from .tools import ROOT, apt, cargo_bench, npm_peer, paceline

__all__ = [
    "ADMIN_TOKEN",
    "BROWSER",
    "LOAD_CORE",
    "ROOT",
    "SERVER_CORE",
    "AtLeast",
    "AtMost",
    "Load",
    "Node",
    "Process",
    "Row",
    "Workspace",
    "apt",
    "bearer",
    "cargo_bench",
    "free_port",
    "in_turn",
    "interleave",
    "link_rows",
    "medians",
    "nginx",
    "node",
    "npm_peer",
    "output",
    "paceline",
    "rate_and_latency",
    "redis_server",
    "scratch",
    "serve",
    "shared_services",
    "start",
    "wrk",
]
