"""Starts, measures and stops the programs under test."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .tools import apt

Command = Sequence[str | int | Path]

SERVER_CORE = min(os.sched_getaffinity(0))
LOAD_CORE = max(os.sched_getaffinity(0))
STARTUP_SECONDS = 60


@dataclass(frozen=True)
class Process:
    """A running program. Its measures cover all its threads and live descendants."""

    popen: "subprocess.Popen[bytes]"
    log: Path
    """Its standard output and error."""
    port: int = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        """User and system time so far, with that of children that have ended."""
        ticks = sum(int(field) for stat in self._read("stat") for field in stat.rpartition(")")[2].split()[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def peak_rss_mb(self) -> float:
        """The sum of each process's peak resident memory. Ask while it runs; afterwards `wait` tells."""
        return self._memory_mb("VmHWM:")

    def rss_mb(self) -> float:
        return self._memory_mb("VmRSS:")

    def _memory_mb(self, label: str) -> float:
        lines = (line.split() for status in self._read("status") for line in status.splitlines())
        return sum(int(line[1]) for line in lines if line[0] == label) / 1024

    def wait(self) -> float:
        """Waits for a successful end, and returns the peak resident memory in MB."""
        _, status, usage = os.wait4(self.popen.pid, 0)
        self.popen.returncode = os.waitstatus_to_exitcode(status)
        if self.popen.returncode != 0:
            raise self.failure(f"ended with {self.popen.returncode}")
        return usage.ru_maxrss / 1024

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{self.popen.args!r} {what}:\n{self.log.read_text(errors='replace')[-2000:]}")

    def _read(self, file: str) -> Iterator[str]:
        family = [Path(f"/proc/{self.popen.pid}")]
        for member in family:
            with suppress(FileNotFoundError, ProcessLookupError):
                for children in member.glob("task/*/children"):
                    family.extend(Path("/proc", pid) for pid in children.read_text().split())
                yield (member / file).read_text()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="paceline-bench-") as folder:
        yield Path(folder)


def _pinned(command: Command, core: int | None) -> list[str]:
    return [str(word) for word in (command if core is None else ["taskset", "--cpu-list", core, *command])]


def output(command: Command, *, core: int | None = None, env: Mapping[str, str] | None = None) -> str:
    """Runs a command to its end and returns what it printed."""
    environment = {**os.environ, **(env or {})}
    return subprocess.run(_pinned(command, core), check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout


@contextmanager
def start(command: Command, *, core: int | None = None, env: Mapping[str, str] | None = None) -> Iterator[Process]:
    """Runs a command in the background, and stops it and its children afterwards."""
    with scratch() as folder, (folder / "log").open("wb") as log:
        popen = subprocess.Popen(
            _pinned(command, core),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, **(env or {})},
            process_group=0,
        )
        try:
            yield Process(popen, folder / "log")
        finally:
            for request in (signal.SIGTERM, signal.SIGKILL):
                if popen.poll() is None:
                    os.killpg(popen.pid, request)
                    with suppress(subprocess.TimeoutExpired):
                        popen.wait(10)


@contextmanager
def serve(
    command: Command,
    *,
    core: int | None = SERVER_CORE,
    env: Mapping[str, str] | None = None,
    port: int | None = None,
) -> Iterator[Process]:
    """Starts a server and waits until it listens. `{port}` in the command or the environment is a free port."""
    chosen = port or free_port()
    words = [str(word).replace("{port}", str(chosen)) for word in command]
    variables = {name: value.replace("{port}", str(chosen)) for name, value in (env or {}).items()}
    with start(words, core=core, env=variables) as process:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not _listens(chosen):
            if process.popen.poll() is not None or time.monotonic() > deadline:
                raise process.failure("did not start")
            time.sleep(0.02)
        yield Process(process.popen, process.log, chosen)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(http: str, *, core: int | None = SERVER_CORE) -> Iterator[Process]:
    """One nginx worker with `http` as its http block, where `{port}` is a free port. It keeps no access log."""
    port = free_port()
    buffers = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with scratch() as folder:
        (folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events { worker_connections 4096; }\n"
            f"http {{ access_log off; keepalive_requests 1000000000; {buffers}\n"
            f"{http.replace('{port}', str(port))}\n}}\n"
        )
        with serve(
            [apt("nginx", "nginx-light"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], core=core, port=port
        ) as server:
            yield server


@contextmanager
def redis_server(*, core: int | None = SERVER_CORE, cluster: bool = False) -> Iterator[Process]:
    """A Redis that stores nothing. As a cluster, it is the one primary and holds every slot."""
    options: list[str | int] = ["--bind", "127.0.0.1", "--port", "{port}", "--save", ""]
    if cluster:
        options += ["--cluster-enabled", "yes", "--cluster-port", free_port(), "--cluster-announce-ip", "127.0.0.1"]
    with scratch() as folder, serve([apt("redis-server"), *options, "--dir", folder], core=core) as server:
        if cluster:
            ask: Command = [apt("redis-cli", "redis-server"), "-p", server.port, "cluster"]
            output([*ask, "addslotsrange", 0, 16_383])
            deadline = time.monotonic() + STARTUP_SECONDS
            while "cluster_state:ok" not in output([*ask, "info"]):
                if time.monotonic() > deadline:
                    raise server.failure("formed no cluster")
                time.sleep(0.1)
        yield server
