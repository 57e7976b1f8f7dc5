"""Finds the suites, prepares them all, then times them one by one."""

import argparse
import importlib
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterable

from .report import HEADER, Row
from .tools import ROOT


def main() -> int:
    known = sorted(path.stem for path in (ROOT / "bench/suites").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measure paceline beside its peers. Exits with 1 if a target is missed.",
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--prepare", action="store_true", help="build and install, but measure nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in known]:
        parser.error(f"no suite named {', '.join(unknown)}; choose from {', '.join(known)}")

    # Unwinding stops the servers, which a plain SIGTERM would leave running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    suites = {name: importlib.import_module(f"suites.{name}") for name in options.suites or known}
    for suite in suites.values():
        suite.prepare()
    if options.prepare:
        return 0

    failed = False
    for name, suite in suites.items():
        print(f"\n### {name}\n\n{HEADER}", flush=True)
        # In a process of its own, since a program's peak memory starts from that of whatever started it.
        process = multiprocessing.get_context("fork").Process(target=measure, args=[suite.run])
        process.start()
        try:
            process.join()
        finally:
            process.terminate()
        failed |= process.exitcode != 0
    return int(failed)


def measure(run: Callable[[], Iterable[Row]]) -> None:
    missed = False
    for row in run():
        print(row.markdown(), flush=True)
        missed |= row.met is False
    sys.exit(int(missed))


if __name__ == "__main__":
    sys.exit(main())
