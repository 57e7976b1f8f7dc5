"""What benchmark suites share.

A suite is a module in bench/suites with two functions:

    def prepare() -> None:         # build and install; runs before any suite is timed
    def run() -> Iterable[Row]:    # measure

Servers run on one core and load comes from another, all on loopback.
"""

from .load import Load, wrk
from .process import LOAD_CORE, SERVER_CORE, Process, free_port, nginx, output, scratch, serve, start
from .report import AtLeast, AtMost, Row, interleave, medians
from .tools import ROOT, apt, cargo_bench, npm_peer, paceline

__all__ = [
    "LOAD_CORE",
    "ROOT",
    "SERVER_CORE",
    "AtLeast",
    "AtMost",
    "Load",
    "Process",
    "Row",
    "apt",
    "cargo_bench",
    "free_port",
    "interleave",
    "medians",
    "nginx",
    "npm_peer",
    "output",
    "paceline",
    "scratch",
    "serve",
    "start",
    "wrk",
]
