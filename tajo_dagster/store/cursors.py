"""A cursor is a watermark, plus the position within the pass that is under way."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

import msgspec

from tajo_dagster.store.database import Session, array, json
from tajo_dagster.store.records import Ledger

Position = dict[str, Any]


class Window(msgspec.Struct, frozen=True):
    """The records with `since <= time < until`, by the time they were updated or created."""

    since: datetime | None = None
    until: datetime | None = None
    by: Literal["updated", "created"] = "updated"
    changed_since: datetime | None = None

    def contains(self, updated: datetime, created: datetime) -> bool:
        time = updated if self.by == "updated" else created
        return (self.since is None or time >= self.since) and (
            self.until is None or time < self.until
        )


class Pass(msgspec.Struct, frozen=True):
    id: str
    rule: str
    started: datetime
    window: Window = Window()
    total: int = 0
    read: int = 0
    position: Position = {}
    is_read: bool = False  # to its end, but not yet witnessed


class Cursor:
    def __init__(self, ledger: Ledger, name: str) -> None:
        self.name = name
        self._ledger = ledger
        self._names = {"ledger": ledger.id, "cursor": name}
        watermark, rule, stored = (ledger.rows("cursors.load", cursor=name) or [(None,) * 3])[0]
        self.watermark: datetime | None = watermark
        self.rule: str | None = rule
        self.open_pass: Pass | None = msgspec.convert(stored, Pass | None)

    def advance(self, session: Session, reached: Pass, ids: Collection[str] = ()) -> None:
        session.rows("cursors.save", open_pass=json(reached), **self._names)
        if ids:
            session.rows("cursors.see", ids=array(ids), **self._names)
        self.open_pass = reached

    def abandon(self, session: Session) -> None:
        """Drop the open pass. The watermark stays, so the next pass reads it all again."""
        session.rows("cursors.save", open_pass=None, **self._names)
        session.rows("cursors.forget_seen", **self._names)
        self.open_pass = None

    def finish(self, session: Session, done: Pass) -> None:
        self.abandon(session)
        session.rows("cursors.finish", watermark=done.started, rule=done.rule, **self._names)
        self.watermark, self.rule = done.started, done.rule

    def delete(self, session: Session) -> None:
        self.abandon(session)
        session.rows("cursors.delete", **self._names)

    def seen(self, ids: Collection[str]) -> tuple[int, set[str]]:
        """How many records the open pass has read, and which of these."""
        [(count, among)] = self._ledger.rows("cursors.seen", cursor=self.name, ids=array(ids))
        return count, set(among or ())
