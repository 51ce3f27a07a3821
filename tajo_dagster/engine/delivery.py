"""A batch's way from the diff to the ledger: reserve, write, confirm, settle."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from tajo_dagster.engine.diff import diff
from tajo_dagster.engine.flow import Change, Flow
from tajo_dagster.engine.holds import park
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import InDoubtError, LeaseLostError, StoreError
from tajo_dagster.store.database import Session
from tajo_dagster.store.records import CONFIRMED, HELD, IN_DOUBT, Record, Reserved

# From this size on, a batch is committed while the next one is sent.
LARGE = 2000
MAX_ROUNDS = 4

Step = Callable[[Session], None]


class Delivery:
    def __init__(self, run: Run, flow: Flow[Any]) -> None:
        self._run, self._flow, self._ledger = run, flow, run.ledger
        self.parks = False  # whether joins and leaves wait to be counted
        self._committer = ThreadPoolExecutor(1)
        self._committing: Future[None] | None = None
        self._uncommitted: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._committer:
            self.drain()

    def drain(self) -> None:
        committing, self._committing = self._committing, None
        self._uncommitted = set()
        if committing:
            committing.result()

    def settle(self, changes: Sequence[Change], page: str, advance: Step | None = None) -> None:
        """Settle every change, and only then run `advance`, in the last one's transaction."""
        run = self._run
        page_hash = run.account.hash(f"{run.publication}/{run.sync.rule.source}/{page}".encode())
        ids = _keyed(changes, page_hash)
        if not self._uncommitted.isdisjoint(ids):
            self.drain()
        changed, touched = self._changed(changes, page_hash)
        run.may_read_ahead.clear()
        try:
            last, store = self._write(changed, touched, str(page_hash))
        finally:
            run.may_read_ahead.set()
        self.drain()
        if len(changes) >= LARGE and not 0 < last < LARGE:
            self._uncommitted = set(ids)
            self._committing = self._committer.submit(self._commit, store, advance)
        else:
            self._commit(store, advance)

    def _write(
        self, changed: list[Change], touched: list[Record], page: str
    ) -> tuple[int, Step | None]:
        """Returns the size of the last chunk, and the step that stores what is not yet stored."""
        self._flow.plan(changed)
        park(changed, everyone=self.parks)
        writes = [change for change in changed if change.action]
        quiet = [change for change in changed if not change.action]
        if writes and any(change.stored for change in quiet):
            # A write is weighed again as it goes, against a ledger that must be up to date.
            self.drain()
            self._commit(self._settling([], None, quiet, touched))
            quiet, touched = [], []
        try:
            last, reservation = self._deliver(writes, page) if writes else ([], None)
        except BaseException:
            # The cursor stays, but what needed no write need not be weighed again.
            with suppress(LeaseLostError, StoreError):
                self._commit(self._settling([], None, quiet, touched))
            raise
        return len(last), self._settling(last, reservation, quiet, touched)

    def _changed(self, changes: Sequence[Change], page: int) -> tuple[list[Change], list[Record]]:
        run = self._run
        changed: list[Change] = list(changes)
        touched: list[Record] = []
        if self._flow.keeps_records:
            asked = run.request.kind == "person" or run.request.repair
            changed, same, touched, new = diff(self._ledger, changes, retry_rejected=asked)
            run.counts.update(read=len(changed) + same.total(), unchanged=same.total(), new=new)
        if completed := changed and self._ledger.completed_keys(str(page)):
            count = len(changed)
            changed = [c for c in changed if c.key not in completed or _is_superseded(c)]
            run.counts["unchanged"] += count - len(changed)
        return changed, touched

    def _deliver(self, writes: list[Change], page: str) -> tuple[list[Change], int | None]:
        """Returns the last chunk with its reservation, confirmed but not yet committed."""
        flow = self._flow
        urgent = [change for change in writes if change.urgent]
        others = [change for change in writes if not change.urgent] if urgent else writes
        queue = deque((chunk, 1) for part in (urgent, others) for chunk in flow.chunks(part))
        while queue:
            chunk, round_number = queue.popleft()
            if len(chunk) < LARGE:
                self.drain()
            if chunk[0].urgent:
                self._run.interrupt()
            else:
                self._run.checkpoint(to_write=True)
                if (size := self._affordable(len(chunk))) < len(chunk):
                    queue.appendleft((chunk[size:], round_number))
                    chunk = chunk[:size]
            reservation = self._send(chunk, page)
            unsettled = [change for change in chunk if not change.settled]
            if not queue and not unsettled:
                return chunk, reservation
            self.drain()
            self._commit(self._settling(chunk, reservation))
            if unsettled and round_number == MAX_ROUNDS:
                raise InDoubtError(
                    f"Brevo accepted {len(unsettled):,} records but does not show them. "
                    "A later attempt looks again. Check Brevo's status."
                )
            for change in unsettled:
                change.stored = _doubted(change)
            queue.extend((again, round_number + 1) for again in flow.chunks(unsettled))
        return [], None

    def _affordable(self, size: int) -> int:
        writes, requests = self._run.writes_left(), self._run.requests_left()
        if writes is not None:
            size = max(1, min(size, writes))
        while requests is not None and size > 1 and self._flow.estimate(size).requests > requests:
            size //= 2
        return size

    def _send(self, chunk: list[Change], page: str) -> int:
        run = self._run
        self._flow.prepare(chunk)
        with run.transaction() as session:
            reservation = self._ledger.reserve(session, page, _reserved(chunk))
        run.may_read_ahead.set()
        try:
            self._flow.deliver(chunk)
        except BaseException:
            # If this fails too, the open reservation tells the next run what is in doubt.
            with suppress(LeaseLostError, StoreError):
                self.drain()
                self._commit(self._settling(chunk, reservation))
            raise
        run.has_progressed |= not chunk[0].urgent
        return reservation

    def _settling(
        self,
        sent: Sequence[Change],
        reservation: int | None,
        quiet: Sequence[Change] = (),
        touched: Sequence[Record] = (),
    ) -> Step | None:
        """Counts the outcomes now, and returns the step that stores them."""
        if not (sent or quiet or touched):
            return None
        done = [change for change in sent if change.settled]
        settled = [*done, *quiet]
        records, replaced = self._outcomes(settled)
        run = self._run
        if sent and not sent[0].urgent:
            run.delivered += len(done)
        delivered = run.delivered

        def store(session: Session) -> None:
            if reservation is not None:
                doubted = _reserved([c for c in sent if not c.settled])
                self._ledger.complete(session, reservation, [c.key for c in done], doubted)
                if run.writes_left() is not None:
                    session.rows("attempts.note_delivered", token=run.token, delivered=delivered)
            self._ledger.save(session, [*records, *touched], replaced + [r.id for r in touched])
            self._flow.remember(session, settled)

        return store

    def _outcomes(self, settled: Sequence[Change]) -> tuple[list[Record], list[str]]:
        """The records to store, and the ids of those that they replace."""
        counts, ledger, publication = self._run.counts, self._ledger.id, self._run.publication
        written = sum([change.written for change in settled])
        counts["written"] += written
        if not self._flow.keeps_records:
            return [], []
        records, replaced = [], []
        for change in settled:
            record, stored = change.record, change.stored
            record.ledger = ledger
            record.publication = (
                stored.publication if stored and not change.written else publication
            )
            if record == stored and not change.written:
                counts[HELD if record.outcome == HELD else "unchanged"] += 1
                continue
            records.append(record)
            if stored:
                replaced.append(record.id)
            if record.outcome != CONFIRMED:
                counts[record.outcome] += 1
            elif not change.written:
                counts["unchanged"] += 1
        return records, replaced

    def _commit(self, *steps: Step | None) -> None:
        if any(steps):
            with self._run.transaction() as session:
                for step in filter(None, steps):
                    step(session)


def _keyed(changes: Sequence[Change], page: int) -> list[str]:
    """Gives each change its delivery key, and returns their ids."""
    ids = []
    for position, change in enumerate(changes):
        record = change.record
        # The digest stands for the record, so a key holds nothing personal.
        change.key = page ^ record.digest ^ position
        ids.append(record.id)
    return ids


def _reserved(changes: Sequence[Change]) -> list[Reserved]:
    return [((r := c.record).id, r.version, r.parent, r.identity, c.key) for c in changes]


def _is_superseded(change: Change) -> bool:
    """Something else was written, or voided, after this key was completed."""
    return change.stored is not None and change.stored.digest != change.record.digest


def _doubted(change: Change) -> Record:
    stored = change.stored or Record(change.record.id, change.record.version, 0, IN_DOUBT)
    stored.outcome, stored.digest = IN_DOUBT, 0
    return stored
