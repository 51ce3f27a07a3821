"""Runs a few long-lived child processes, and leaves none of them behind."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import psutil

from tajo_dagster.errors import TajoError

_POLL_SECONDS = 0.2


@dataclass
class _Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path | None
    family: set[psutil.Process] = field(default_factory=set)

    def survey(self) -> set[psutil.Process]:
        """The child and its living descendants, with those seen before they lost their parent."""
        self.process.poll()
        living = set()
        for member in self.family:
            with suppress(psutil.Error):
                if member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                    living.add(member)
        for member in list(living):
            with suppress(psutil.Error):
                if member.parent() not in living:
                    living.update(member.children(recursive=True))
        self.family = living
        return living

    def send(self, number: signal.Signals) -> None:
        """Signal each member once: a second SIGTERM can cut a clean shutdown short."""
        for member in self.survey():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(member.pid) != self.process.pid:
                    member.send_signal(number)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)


def _identity(process: psutil.Process) -> str:
    """A process id alone may have been given to another program since."""
    return f"{process.pid} {process.create_time()}"


def _kill_listed(roster: Path) -> None:
    for line in roster.read_text().splitlines() if roster.exists() else ():
        with suppress(psutil.Error):
            process = psutil.Process(int(line.partition(" ")[0]))
            if _identity(process) == line:
                for member in (*process.children(recursive=True), process):
                    with suppress(psutil.Error):
                        member.kill()
    roster.unlink(missing_ok=True)


class Supervisor:
    """Stops its children and their descendants, last first, when the `with` block ends.

    Ctrl-C, SIGTERM and SIGHUP end the block quietly, wherever it is. A second Ctrl-C skips the
    grace period. Use it from the main thread.

    A supervisor that was killed stops nothing. The next one with the same `roster` file does.
    """

    def __init__(self, grace_seconds: float = 10, roster: Path | None = None) -> None:
        self._roster = roster
        self.interrupted = False
        self._grace_seconds = grace_seconds
        self._children: list[_Child] = []
        self._cleanup = ExitStack()
        self._shielded = False

    def __enter__(self) -> Self:
        # Children start with the default for a handled signal, even if our parent ignored it.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                self._cleanup.callback(signal.signal, number, signal.signal(number, self._signal))
        if self._roster:
            _kill_listed(self._roster)
            self._cleanup.callback(self._roster.unlink, missing_ok=True)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._shielded = True
        self._cleanup.close()
        return isinstance(error, KeyboardInterrupt)

    def on_stop(self, action: Callable[[], object]) -> None:
        """Call this at the end, once the children started from now on have stopped."""
        self._cleanup.callback(action)

    def start(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        log: Path | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start a child in its own group. `env` adds to ours; `log` takes all of its output."""
        self._shielded = True  # or an interruption could lose track of the new child
        try:
            with log.open("ab") if log else nullcontext() as output:
                process = subprocess.Popen(
                    command,
                    env={**os.environ, **(env or {})},
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            child = _Child(name, process, log, {psutil.Process(process.pid)})
            self._children.append(child)
            self._cleanup.callback(self._stop, child)
            if self._roster:
                with self._roster.open("a") as roster:
                    print(_identity(psutil.Process(process.pid)), file=roster)
        except OSError as error:
            raise TajoError(f"Cannot start the {name}: {error}.") from None
        finally:
            self._shielded = False
        if self.interrupted:
            raise KeyboardInterrupt
        return process

    def wait_until(self, ready: Callable[[], object], timeout: float = float("inf")) -> bool:
        """False if the time ran out. Raises `TajoError` as soon as a child has ended."""
        deadline = time.monotonic() + timeout
        while True:
            self._check()
            if ready():
                return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)

    def wait(self) -> None:
        """Block until a signal ends the `with` block, or a child ends."""
        self.wait_until(lambda: False)

    def _check(self) -> None:
        for child in self._children:
            child.survey()
            if (code := child.process.poll()) is not None:
                how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
                raise TajoError(f"The {child.name} {how}. See {child.log or 'its output above'}.")

    def _signal(self, number: int, frame: object) -> None:
        again, self.interrupted = self.interrupted, True
        if again and number == signal.SIGINT:
            self._grace_seconds = 0
        elif not again and not self._shielded:
            raise KeyboardInterrupt

    def _stop(self, child: _Child) -> None:
        child.send(signal.SIGTERM)
        child.send(signal.SIGCONT)
        began = time.monotonic()
        while child.survey() and time.monotonic() - began < self._grace_seconds:
            time.sleep(0.02)
        child.send(signal.SIGKILL)
        child.process.wait()
        deadline = time.monotonic() + 5
        while child.survey() and time.monotonic() < deadline:
            time.sleep(0.02)
