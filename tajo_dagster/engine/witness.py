"""Tells a quiet shop from a bad read, by evidence that does not come from the read."""

from collections.abc import Callable
from datetime import timedelta
from itertools import islice

from tajo_dagster.engine.holds import hold_name
from tajo_dagster.engine.run import Run
from tajo_dagster.engine.source import Evidence, Item, Source
from tajo_dagster.errors import UnreadableError
from tajo_dagster.store.cursors import Cursor, Pass

WAITS = (0.0, 1.0, 3.0)
MAX_LOOKUPS = 1000
# Shopify may widen a filter to whole days, so an accepted mismatch can last that much longer.
WIDENED = timedelta(days=1)


class Witness:
    def __init__(self, run: Run, source: Source[Item], cursor: Cursor, read: Pass) -> None:
        self._run, self._source, self._cursor, self._pass = run, source, cursor, read
        # The next pass reads from here, so search may still be catching up with later changes.
        self._recent = read.started - run.sync.policy.overlap

    def check(self, read_recent: Callable[[], None]) -> bool:
        """Raises if the read was short. True if the evidence shows nothing unread at all."""
        window = self._pass.window
        evidence = self._source.evidence(window)
        unread = self._unread(evidence)
        short = max(evidence.total - self._seen_and_counted(evidence), self._overdue(unread))
        for wait in WAITS:
            if short <= 0 or short <= self._accepted():
                break
            # A healthy shop changes between the read and the count, so look again.
            self._run.sleep(wait)
            read_recent()
            earlier, evidence = evidence, self._source.evidence(window)
            unread = self._unread(evidence)
            short = self._shortfall(earlier, evidence, unread)
        if short > 0 and short > self._accepted():
            raise self._unreadable(short, evidence)
        self._run.ledger.rows("holds.clear_read", cursor=self._cursor.name)
        return not unread and short <= 0

    def _unread(self, evidence: Evidence) -> list[Item]:
        window = self._pass.window
        expected = [i for i in evidence.newest if window.contains(i.updated_at, i.created_at)]
        unseen = self._cursor.not_seen([item.id for item in expected]) if expected else ()
        return [item for item in expected if item.id in unseen]

    def _seen_and_counted(self, evidence: Evidence) -> int:
        """A new record that the count still lacks must not make up for a withheld one."""
        new = {item.id for item in evidence.newest if item.updated_at >= self._recent}
        seen = sorted(new - self._cursor.not_seen(new)) if new else []
        uncounted = max(0, len(seen) - self._source.count_among(seen, self._pass.window))
        return self._cursor.count_seen() - uncounted

    def _overdue(self, unread: list[Item]) -> int:
        return sum(item.updated_at < self._recent for item in unread)

    def _shortfall(self, earlier: Evidence, evidence: Evidence, unread: list[Item]) -> int:
        known = {(item.id, item.updated_at) for item in earlier.newest}
        arrived = {item.id for item in evidence.newest if (item.id, item.updated_at) not in known}
        if len(arrived) == len(evidence.newest):
            count = min(earlier.total, evidence.total)  # a burst hides how many came after the read
        else:
            count = evidence.total - len(self._cursor.not_seen(arrived))
        short = count - self._seen_and_counted(evidence)
        if short > 0:
            short -= self._deleted()
        return max(short, self._overdue(unread))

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

    def _unreadable(self, short: int, evidence: Evidence) -> UnreadableError:
        run, cursor = self._run, self._cursor
        seen = cursor.count_seen()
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
            f"Shopify was unreadable: it returned {seen:,} records, but its own count "
            f"({evidence.total:,}) and newest records show {short:,} more. The cursor is kept, so "
            "the next run reads them again. If the count is what is wrong, accept it with: "
            f"tajo release {run.sync.id} {name}"
        )
