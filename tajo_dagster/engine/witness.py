"""Tells a quiet shop from a bad read, by evidence that does not come from the read."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from tajo_dagster.engine.holds import hold_name
from tajo_dagster.engine.run import Run
from tajo_dagster.engine.source import Item, Source
from tajo_dagster.errors import UnreadableError
from tajo_dagster.store.cursors import Cursor, Pass

WAITS = (0.0, 1.0, 3.0)
MAX_LOOKUPS = 1000
# Shopify may widen a filter to whole days, so an accepted mismatch can last that much longer.
WIDENED = timedelta(days=1)


class _Look(NamedTuple):
    """The evidence, beside what had been read by then."""

    total: int
    newest: Sequence[Item]
    read: int
    unseen: set[str]  # of the newest
    unread: list[Item]  # those of them that the window holds


class Witness:
    def __init__(self, run: Run, source: Source[Item], cursor: Cursor, read: Pass) -> None:
        self._run, self._source, self._cursor, self._pass = run, source, cursor, read
        # The next pass reads from here, so search may still be catching up with later changes.
        self._recent = read.started - run.sync.policy.overlap

    def check(self, read_recent: Callable[[], None]) -> bool:
        """Raises if the read was short. True if the evidence shows nothing unread at all."""
        look = self._look()
        short = max(look.total - self._seen_and_counted(look), self._overdue(look))
        for wait in WAITS:
            if short <= 0 or short <= self._accepted():
                break
            # A healthy shop changes between the read and the count, so look again.
            self._run.sleep(wait)
            read_recent()
            earlier, look = look, self._look()
            short = self._shortfall(earlier, look)
        if short > 0 and short > self._accepted():
            raise self._unreadable(short, look)
        self._run.ledger.rows("holds.clear_read", cursor=self._cursor.name)
        return not look.unread and short <= 0

    def _look(self) -> _Look:
        window = self._pass.window
        total, newest = self._source.evidence(window)
        read, seen = self._cursor.seen([item.id for item in newest])
        unseen = [item for item in newest if item.id not in seen]
        unread = [item for item in unseen if window.contains(item.updated_at, item.created_at)]
        return _Look(total, newest, read, {item.id for item in unseen}, unread)

    def _seen_and_counted(self, look: _Look) -> int:
        """A new record that the count still lacks must not make up for a withheld one."""
        new = {item.id for item in look.newest if item.updated_at >= self._recent}
        seen = sorted(new - look.unseen)
        return look.read - max(0, len(seen) - self._source.count_among(seen, self._pass.window))

    def _overdue(self, look: _Look) -> int:
        return sum(item.updated_at < self._recent for item in look.unread)

    def _shortfall(self, earlier: _Look, look: _Look) -> int:
        known = {(item.id, item.updated_at) for item in earlier.newest}
        arrived = {item.id for item in look.newest if (item.id, item.updated_at) not in known}
        if len(arrived) == len(look.newest):
            count = min(earlier.total, look.total)  # a burst hides how many came after the read
        else:
            count = look.total - len(arrived & look.unseen)
        short = count - self._seen_and_counted(look)
        if short > 0:
            short -= self._deleted()
        return max(short, self._overdue(look))

    def _deleted(self) -> int:
        """Known records that are gone, but that a trailing count still includes."""
        window = self._pass.window
        since = window.since and window.since - WIDENED
        unseen = self._run.ledger.column("records.unseen", cursor=self._cursor.name, since=since)
        ids = list(islice(unseen, MAX_LOOKUPS))
        gone = sorted(set(ids).difference(item.id for item in self._source.fetch(ids)))
        return min(len(gone), self._source.count_among(gone, window))

    def _accepted(self) -> int:
        since = self._pass.window.since or self._recent
        accepted = self._run.ledger.value(
            "holds.accepted_shortfall",
            cursor=self._cursor.name,
            reaching_back_to=min(since, self._recent) - WIDENED,
        )
        return int(accepted)

    def _unreadable(self, short: int, look: _Look) -> UnreadableError:
        run, cursor = self._run, self._cursor
        with run.transaction() as session:
            cursor.abandon(session)
            name = session.value(
                "holds.hold_read",
                ledger=run.ledger.id,
                cursor=cursor.name,
                name=hold_name("read", short),
                count=short,
                found_at=self._source.now(),
            )
        return UnreadableError(
            f"Shopify was unreadable: it returned {look.read:,} records, but its own count "
            f"({look.total:,}) and newest records show {short:,} more. The cursor is kept, so "
            "the next run reads them again. If the count is what is wrong, accept it with: "
            f"tajo release {run.sync.id} {name}"
        )
