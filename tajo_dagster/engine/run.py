"""One run: who it works for, what it has done, and when it has to stop."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from tajo_dagster.errors import BudgetError, LeaseLostError, WaitError
from tajo_dagster.rules import Sync, duration_text
from tajo_dagster.store.accounts import Account
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.database import Session
from tajo_dagster.store.leases import Lease
from tajo_dagster.store.records import Ledger
from tajo_dagster.transport import Sleep

# Long work goes on in a new run, so that no workspace keeps a run slot from the others.
SLICE_SECONDS = 600


class Progress(NamedTuple):
    step: str
    done: int
    total: int
    seconds_left: float | None

    def __str__(self) -> str:
        of_total = f" of {max(self.total, self.done):,}" if self.total else ""
        text = f"{self.step}: {self.done:,}{of_total} records"
        if self.seconds_left:
            left = duration_text(timedelta(seconds=max(1, round(self.seconds_left))))
            text += f", about {left} left"
        return text


@dataclass
class Run:
    sync: Sync
    ledger: Ledger
    account: Account
    request: Request
    sleep: Sleep
    report: Callable[[Progress], None]
    requests: Callable[[], int]  # made to both vendors so far
    lease: Lease | None = None  # a run without one only reads
    publication: int | None = None
    chain: str = ""
    began: datetime | None = None  # by Postgres's clock
    interrupt: Callable[[], None] = lambda: None  # raises once the run is cancelled or in the way
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    has_progressed: bool = False
    delivered: int = 0  # by the whole chain, unsubscribes aside
    # Cleared while a write is prepared. Reading is better done while the destination works on it.
    may_read_ahead: threading.Event = field(default_factory=threading.Event)
    _started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.may_read_ahead.set()

    @property
    def token(self) -> str:
        return self._held().token

    def transaction(self) -> AbstractContextManager[Session]:
        """Commits only while this run holds the lease."""
        return self._held().transaction()

    def _held(self) -> Lease:
        if self.lease is None:
            raise LeaseLostError
        return self.lease

    def progress(self, step: str, total: int, done: int = 0) -> Callable[[int], None]:
        """A reporter for one step, which takes the number of records done so far."""
        began, before = time.monotonic(), done

        def reached(done: int) -> None:
            each = (time.monotonic() - began) / (done - before) if done > before else 0
            self.report(Progress(step, done, total, each * max(0, total - done) or None))

        return reached

    def writes_left(self) -> int | None:
        caps = [cap for cap in (self.sync.policy.max_writes, self.request.limit) if cap]
        return min(caps) - self.delivered if caps else None

    def requests_left(self) -> int | None:
        cap = self.sync.policy.max_requests
        return None if cap is None else cap - self.requests()

    def checkpoint(self, *, to_write: bool = False) -> None:
        """Raise if the run should stop at this clean position. Every run gets something done."""
        self.interrupt()
        if self.request.limit and self.delivered >= self.request.limit:
            raise BudgetError(f"Stopped at the limit of {self.request.limit:,}. No cursor moved.")
        if not self.has_progressed:
            return
        policy, seconds = self.sync.policy, time.monotonic() - self._started
        writes, requests = self.writes_left(), self.requests_left()
        spent = {
            "max_writes": to_write and writes is not None and writes <= 0,
            "max_requests": requests is not None and requests <= 0,
            "max_duration": policy.max_duration and seconds >= policy.max_duration.total_seconds(),
        }
        for budget in filter(spent.get, spent):
            is_scheduled = self.request.kind in ("scheduled", "sweep")
            who = "The next run" if is_scheduled else "Not all is done: start it again, and it"
            raise BudgetError(f"Stopped at its budget, {budget}. {who} continues from here.")
        # A new slice would count its requests and its time afresh.
        if seconds >= SLICE_SECONDS and not (policy.max_requests or policy.max_duration):
            raise WaitError("Ended this slice of long work. It continues in a new run.")
