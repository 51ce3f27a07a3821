"""What a command costs, from its start to its exit."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

SAMPLE_SECONDS = 0.2
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class BenchmarkError(Exception):
    """A command failed or left a wrong end state, so its time means nothing."""


@dataclass
class Cost:
    wall: float = 0
    cpu: float = 0
    postgres_cpu: float = 0
    sandbox_cpu: float = 0
    megabytes: float = 0
    requests: int = 0
    throttled: int = 0
    writes: int = 0


class Command:
    """A running process. Its CPU time and memory include its descendants'."""

    def __init__(self, arguments: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        self._arguments = arguments
        self._output = TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            arguments,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )
        self.ended = threading.Event()
        self.cpu = self.peak = 0.0
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        self.cpu = usage.ru_utime + usage.ru_stime
        # The kernel's peak is exact, but a child's starts at its parent's.
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            self.peak = max(self.peak, usage.ru_maxrss * _MAXRSS_BYTES)
        self.ended.set()

    def sample(self) -> None:
        with suppress(psutil.Error):
            now = sum(member.memory_info().rss for member in _family(self.process.pid))
            self.peak = max(self.peak, now)

    def interrupt(self) -> None:
        os.kill(self.process.pid, signal.SIGINT)

    def finish(self, cost: Cost, *, check: bool = True) -> str:
        """Wait for the exit, add to `cost`, and return the output."""
        while not self.ended.wait(SAMPLE_SECONDS):
            self.sample()
        cost.cpu += self.cpu
        cost.megabytes = max(cost.megabytes, self.peak / 1e6)
        self._output.seek(0)
        said = self._output.read()
        if check and (code := self.process.returncode):
            raise BenchmarkError(f"{' '.join(self._arguments)} exited with {code}: {said[-2000:]}")
        return said

    def close(self) -> None:
        if not self.ended.is_set():
            with suppress(psutil.Error):
                for member in _family(self.process.pid):
                    member.kill()
            self.ended.wait()
        self._output.close()


@contextmanager
def stopwatch(cost: Cost) -> Iterator[None]:
    began = time.perf_counter()
    yield
    cost.wall += time.perf_counter() - began


def family_cpu(pid: int) -> float:
    """Of a server and its workers, living or gone. Read again if one leaves meanwhile."""
    while True:
        with suppress(psutil.NoSuchProcess):
            family = _family(pid)
            total = sum(sum(member.cpu_times()[:4]) for member in family)
            if family == _family(pid):
                return total
        if not psutil.pid_exists(pid):
            raise BenchmarkError(f"The server with process id {pid} has ended.")


def _family(pid: int) -> list[psutil.Process]:
    head = psutil.Process(pid)
    return [head, *head.children(recursive=True)]
