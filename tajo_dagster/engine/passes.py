"""A pass reads one window from a cursor, and moves the cursor only when each batch has landed."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, Protocol

from more_itertools import chunked
from msgspec.structs import replace

from tajo_dagster.engine.delivery import Step
from tajo_dagster.engine.diff import diff
from tajo_dagster.engine.flow import Change, Flow
from tajo_dagster.engine.reading import assess, read
from tajo_dagster.engine.run import Run
from tajo_dagster.engine.witness import Witness
from tajo_dagster.store.cursors import Cursor, Pass, Position, Window
from tajo_dagster.store.database import json

BY_ID, COUNTED = 1000, 250


class Sink(Protocol):
    """Where a pass puts its batches."""

    def settle(self, changes: Sequence[Change], page: str, advance: Step | None = None) -> None: ...

    def drain(self) -> None: ...


class Passes:
    def __init__(self, run: Run, flow: Flow[Any], sink: Sink, scope: Window) -> None:
        """Records outside `scope` are read past."""
        self._run, self._flow, self._sink, self.scope = run, flow, sink, scope
        self._source = flow.source
        self.saw_everything = False

    def resumable(self, cursor: Cursor) -> Pass | None:
        opened = cursor.open_pass
        return opened if opened and opened.rule == self._run.sync.digest else None

    def open(self, cursor: Cursor, window: Window) -> Pass:
        """The cursor's interrupted pass, or else a new one over `window`."""
        if interrupted := self.resumable(cursor):
            return interrupted
        started = self._source.now()
        size = self._source.size(window)
        opened = Pass(uuid.uuid4().hex, self._run.sync.digest, started, window, size)
        with self._run.transaction() as session:
            cursor.abandon(session)
            cursor.advance(session, opened)
        return opened

    def read(self, cursor: Cursor, opened: Pass, step: str) -> Pass:
        """Read to the end and have the read witnessed. The caller finishes the cursor."""
        run, reached = self._run, opened
        if not opened.is_read:
            overtaken = opened.started
            report = run.progress(step, opened.total, opened.read)
            where = (opened.window, self.scope, opened.position, opened.total)
            with read(run, self._flow, *where) as batches:
                for changes, ids, position in batches:
                    self._checkpoint()
                    if not ids and position == reached.position:
                        continue
                    if ids and self._is_stale(overtaken, position):
                        # Newer versions go first, and then the export's cannot win.
                        overtaken = self._source.now()
                        self._read_recent(cursor, reached)
                    if ids and self._is_stale(opened.started, position):
                        changes = self._freshened(changes)
                    page = f"{reached.id}/{json(reached.position)}"
                    reached = replace(reached, position=position, read=reached.read + len(ids))
                    self._settle(cursor, reached, changes, ids, page)
                    run.has_progressed |= bool(ids) and self._flow.keeps_records
                    report(reached.read)
            reached = replace(reached, is_read=True)
            self._sink.drain()
            self._settle(cursor, reached, [], [], reached.id)
        witness = Witness(run, self._source, cursor, reached)
        self.saw_everything = witness.check(partial(self._read_recent, cursor, reached))
        return reached

    def _checkpoint(self) -> None:
        """Unsubscribes wait for no budget."""
        if self._flow.keeps_records:
            self._run.checkpoint()
        else:
            self._run.interrupt()

    def _is_stale(self, since: datetime, position: Position) -> bool:
        """An old export shows old consent."""
        is_old = self._source.now() - since > self._run.sync.policy.overlap
        return is_old and self._source.is_snapshot(position)

    def _freshened(self, changes: list[Change]) -> list[Change]:
        """No search shows a deletion or a silent change, so members are read again by id.

        That is too slow for a large load, where a count at least shows who is gone.
        """
        if not self._flow.keeps_records:
            return changes
        members = [change for change in changes if change.record.member]
        ids = [change.record.id for change in diff(self._run.ledger, members).changed]
        fresh, outdated = list[Change](), set[str]()
        for part in chunked(ids, COUNTED):
            self._run.interrupt()
            if len(ids) <= BY_ID or self._source.count_among(part, Window()) != len(part):
                fresh += assess(self._flow, self._source.fetch(part), self.scope)
                outdated.update(part)
        return [change for change in changes if change.record.id not in outdated] + fresh

    def _read_recent(self, cursor: Cursor, reached: Pass) -> None:
        """Whatever has changed since shortly before the pass began."""
        window = replace(
            reached.window, changed_since=reached.started - self._run.sync.policy.overlap
        )
        size = self._source.size(window)
        with read(self._run, self._flow, window, self.scope, {}, size) as batches:
            for changes, ids, _ in batches:
                self._run.interrupt()
                self._settle(cursor, reached, changes, ids, uuid.uuid4().hex)
        self._sink.drain()

    def _settle(
        self, cursor: Cursor, reached: Pass, changes: list[Change], ids: list[str], page: str
    ) -> None:
        self._sink.settle(changes, page, partial(cursor.advance, reached=reached, ids=ids))

    def by_id(self, ids: Sequence[str], step: str) -> None:
        """Settle these records as they are now. Absence by id is proof of deletion."""
        report = self._run.progress(step, len(ids))
        for number, part in enumerate(chunked(ids, BY_ID)):
            self._run.checkpoint()
            items = self._source.fetch(part)
            absent = self._run.ledger.load(set(part).difference(item.id for item in items))
            changes = assess(self._flow, items, self.scope)
            changes += self._flow.gone(list(absent.values())) if absent else []
            self._sink.settle(changes, uuid.uuid4().hex)
            report(number * BY_ID + len(part))
        self._sink.drain()

    def find_deleted(self, cursor: Cursor) -> None:
        """After a pass over everything: look up the records that it did not meet."""
        if not self._flow.history_on_request:
            unseen = self._run.ledger.column("records.unseen", cursor=cursor.name, since=None)
            self.by_id(unseen, "Confirming deletions")
