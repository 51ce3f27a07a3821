"""Opening and closing chains of attempts, apart from the work itself."""

from collections.abc import Sequence

from tajo_dagster.errors import CancelledError, LeaseLostError
from tajo_dagster.rules import Sync
from tajo_dagster.store.attempts import Attempt, Attempts, Kind, Request
from tajo_dagster.store.database import Database


def issue(
    database: Database, sync: Sync, request: Request, *, queued: bool, launched: bool = True
) -> Attempt | None:
    """A ticket for the first attempt of a chain, or None if the daemon has such a chain open.

    The daemon retries a `queued` chain, and launches its first attempt unless `launched`.
    """
    return Attempts(database).create(
        sync.id,
        request,
        queued=queued,
        launched=launched,
        retry_waits=sync.policy.retry_waits,
        pause_after=sync.policy.pause_after,
    )


def close_abandoned(database: Database, sync: str | None = None) -> list[Attempt]:
    """Fail the attempts whose worker is dead or frozen, which queues their retries."""
    attempts = Attempts(database)
    abandoned = attempts.abandoned(sync)
    for attempt in abandoned:
        attempts.finish(attempt.id, "failed", f"Its worker died or froze. {LeaseLostError()}")
    return abandoned


def cancel(
    database: Database,
    sync: str,
    kinds: Sequence[Kind] = ("person", "sweep", "reconcile"),
    states: Sequence[str] = ("due", "running"),
) -> int:
    """End a sync's long work, running or waiting. Returns how many attempts that was."""
    attempts = Attempts(database)
    tickets = database.rows("attempts.unfinished", sync=sync, kinds=[*kinds], states=[*states])
    for (ticket,) in tickets:
        attempts.finish(ticket, "cancelled", str(CancelledError()))
    return len(tickets)
