"""The work that falls due beside a sync's own schedule. A missed moment is caught up."""

import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta

from cronsim import CronSim

from tajo_dagster.operations.state import needs_withdrawals, state_of
from tajo_dagster.rules import Catalog, Sync
from tajo_dagster.store.attempts import Kind
from tajo_dagster.store.database import Database
from tajo_dagster.store.syncs import Published, all_published

# A publication older than this waits for its schedule like any other.
FRESH = timedelta(hours=1)


def first_runs(database: Database, catalog: Catalog) -> Iterator[Sync]:
    """Syncs that were just published, and have had no scheduled run since."""
    for sync, under, now, last in _timetable(database, catalog, "scheduled"):
        is_unrun = now - under.published_at < FRESH and (not last or last < under.published_at)
        if sync and is_unrun and state_of(sync, under) == "published":
            yield sync


def withdrawals(database: Database, catalog: Catalog) -> Iterator[Sync]:
    """Stopped or waiting contact syncs, once per tick. Their file may be broken or gone."""
    waiting = {sync for (sync,) in database.rows("timetable.waiting")}
    for sync, under, now, last in _timetable(database, catalog, "withdrawals"):
        if needs_withdrawals(sync, under, is_waiting=under.sync in waiting):
            known = sync or Sync.from_snapshot(under.snapshot)
            if _has_ticked(known.policy.schedule, last or under.published_at, now):
                yield known


def sweeps(database: Database, catalog: Catalog) -> Iterator[Sync]:
    """Running syncs, once a day, each in an hour of its own that its name decides."""
    for sync, under, now, last in _timetable(database, catalog, "sweep"):
        daily = f"0 {zlib.crc32(under.sync.encode()) % 24} * * *"
        is_due = _has_ticked(daily, last or under.published_at, now)
        if sync and is_due and state_of(sync, under) == "published":
            yield sync


def _has_ticked(cron: str, since: datetime, now: datetime) -> bool:
    tick = next(CronSim(cron, since), None)
    return tick is not None and tick <= now


def _timetable(
    database: Database, catalog: Catalog, kind: Kind
) -> Iterator[tuple[Sync | None, Published, datetime, datetime | None]]:
    rows = database.rows("timetable.last_issued", kind=kind)
    publications = all_published(database)
    for name, now, last in rows:
        yield catalog.syncs.get(name), publications[name], now, last
