"""Where each sync stands, from its file and Postgres alone. Safe to show anywhere."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

import msgspec
from cronsim import CronSim

from tajo_dagster.operations.state import State, refusal, state_of
from tajo_dagster.rules import Catalog, Sync, load_workspaces
from tajo_dagster.store.attempts import Kind, Outcome
from tajo_dagster.store.database import Database, Row
from tajo_dagster.store.syncs import Published, all_published, published

if TYPE_CHECKING:
    from tajo_dagster.operations.services import Services


class LastRun(msgspec.Struct):
    kind: Kind
    outcome: Outcome
    message: str
    counts: dict[str, int] | None
    finished_at: datetime
    run_id: str | None


class OpenAttempt(msgspec.Struct):
    kind: Kind
    state: Literal["due", "running"]
    number: int
    due_at: datetime
    run_id: str | None


class CursorMark(msgspec.Struct):
    name: str
    watermark: datetime | None
    read: int | None  # of the pass that is under way
    total: int | None


class Hold(msgspec.Struct):
    name: str
    kind: Literal["join", "leave", "read"]
    count: int
    created_at: datetime

    def __str__(self) -> str:
        if self.kind == "read":
            return f"{self.name}: Shopify counts {self.count:,} more records than it returns"
        return f"{self.name}: {self.count:,} contacts would {self.kind} the list"


class Status(msgspec.Struct):
    sync: str
    state: State
    last_error: str | None = None
    stopped_because: str | None = None  # why it does not run, with the fix
    failures: int = 0  # finished runs in a row
    published_at: datetime | None = None
    last_run: LastRun | None = None  # scheduled or person-started
    last_success: datetime | None = None
    next_attempt: datetime | None = None  # a queued retry, or else the schedule's next tick
    attempts: list[OpenAttempt] = []  # running or waiting
    cursors: list[CursorMark] = []
    holds: list[Hold] = []
    rejected: dict[str, int] = {}  # records, by reason


def status(database: Database, sync_id: str, sync: Sync | None) -> Status:
    """`sync` is None if its file is broken or gone."""
    rows = database.rows("status.activity", sync=sync_id)
    under = published(database, sync_id)
    return _status(database, sync_id, sync, under, rows[0] if rows else None)


def statuses(services: "Services", catalog: Catalog | None = None) -> list[Status]:
    """Every sync that a file defines or that was ever published, by name."""
    database, catalog = services.database, catalog or load_workspaces(services.folder)
    publications = all_published(database)
    rows = {row[0]: row for row in database.rows("status.activity", sync=None)}
    found = [
        _status(database, name, catalog.syncs.get(name), publications.get(name), rows.get(name))
        for name in sorted(catalog.syncs.keys() | publications.keys())
    ]
    for each in found:
        each.stopped_because = catalog.broken.get(each.sync.partition("/")[0], each.stopped_because)
    return found


def _status(
    database: Database, sync_id: str, sync: Sync | None, under: Published | None, row: Row | None
) -> Status:
    _, ledger, has_holds, activity = row or (None, None, False, {})
    state = state_of(sync, under) if sync else "paused" if under and under.paused_by else "draft"
    found = msgspec.convert({"sync": sync_id, "state": state, **activity}, Status)
    if sync:
        found.stopped_because = refusal(sync, under) or (under.invalid if under else None)
    else:
        found.stopped_because = f"No readable workspace file defines {sync_id}. Restore its file."
    if under:
        found.last_error = under.invalid or under.last_error
        found.failures, found.published_at = under.failures, under.published_at
    if has_holds:
        found.holds = [Hold(*hold) for hold in database.rows("holds.open", ledger=ledger)]
    if sync and state == "published":
        due = [it.due_at for it in found.attempts if (it.kind, it.state) == ("scheduled", "due")]
        ticks = CronSim(sync.policy.schedule, datetime.now(UTC))
        found.next_attempt = due[0] if due else next(ticks, None)
    return found
