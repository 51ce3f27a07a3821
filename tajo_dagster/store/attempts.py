"""Tickets and chains of attempts: retry the passing, stop the lasting."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple
from uuid import UUID

import msgspec

from tajo_dagster.store.database import Database, Row, json

Kind = Literal["scheduled", "person", "withdrawals", "sweep", "reconcile"]
Outcome = Literal["succeeded", "failed", "continues", "collision", "refused", "cancelled"]

# Only runs that sync count toward the pause: a healthy sweep must not hide a failing schedule.
_COUNTED: tuple[Kind, ...] = ("scheduled", "person")


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a run is asked to do. Dates stay as typed until the shop's time zone is known."""

    kind: Kind
    since: str | None = None
    until: str | None = None
    everything: bool = False
    limit: int | None = None
    repair: bool = False
    revive: bool = False

    @property
    def gives_way(self) -> bool:
        return self.kind not in ("scheduled", "withdrawals")


@dataclass(frozen=True)
class Attempt:
    id: str
    sync: str
    request: Request
    chain: str
    number: int
    queued: bool  # the daemon retries and continues it; a terminal run is left to its terminal
    follows: bool  # a retry, or a later slice
    delivered: int  # by its chain so far
    state: Literal["due", "running", "done"]
    run_id: str | None


class Next(NamedTuple):
    """The attempt that follows one which failed or gave way."""

    ticket: str
    due_at: datetime
    seconds: float


class Attempts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        sync: str,
        request: Request,
        *,
        queued: bool,
        launched: bool,
        retry_waits: Sequence[timedelta],
        pause_after: int,
    ) -> Attempt | None:
        """Start a chain. None if the daemon already has one of this kind open."""
        ticket = self._database.value(
            "attempts.create",
            sync=sync,
            kind=request.kind,
            request=json(request),
            queued=queued,
            launched=launched,
            retry_waits=[wait.total_seconds() for wait in retry_waits],
            pause_after=pause_after,
        )
        return self.get(ticket) if ticket else None

    def get(self, ticket: str) -> Attempt | None:
        try:
            found = self._select("attempts.load", id=str(UUID(ticket)))
        except ValueError:
            return None
        return found[0] if found else None

    def claim(self, ticket: str, token: str, run_id: str | None) -> datetime | None:
        """When the attempt began, or None if its ticket is already used."""
        began: datetime | None = self._database.value(
            "attempts.claim", id=ticket, token=token, run_id=run_id
        )
        return began

    def finish(
        self,
        ticket: str,
        outcome: Outcome,
        message: str,
        *,
        counts: object = None,
        until: datetime | None = None,
        run_id: str | None = None,
    ) -> Next | None:
        """Close an attempt, once, and queue its successor or count its chain toward the pause."""
        with self._database.transaction() as session:
            closed = session.rows(
                "attempts.finish",
                id=ticket,
                outcome=outcome,
                message=message,
                counts=None if counts is None else json(counts),
                run_id=run_id,
            )
            if not closed:
                return None
            [(sync, kind, ends_chain, pause_after, started_at)] = closed
            if kind in _COUNTED and outcome == "succeeded":
                session.rows("syncs.succeeded", sync=sync)
            if kind in _COUNTED and outcome == "failed":
                session.rows("syncs.attempt_failed", sync=sync, message=message)
                if ends_chain:
                    session.rows(
                        "syncs.chain_failed",
                        sync=sync,
                        pause_after=pause_after,
                        started_at=started_at,
                    )
            if ends_chain:
                return None
            return Next(*session.rows("attempts.follow", id=ticket, until=until)[0])

    def take_launchable(self, sync: str | None = None, limit: int | None = None) -> list[Attempt]:
        """Due attempts that can start now, marked as launched."""
        return self._select("attempts.take_launchable", sync=sync, limit=limit)

    def unclaimed(self, age: timedelta) -> list[Attempt]:
        """Launched at least `age` ago, and no run has claimed them."""
        return self._select("attempts.unclaimed", age=age)

    def unlaunch(self, ticket: str) -> None:
        self._database.rows("attempts.unlaunch", id=ticket)

    def abandoned(self, sync: str | None = None) -> list[Attempt]:
        """Running, though their worker is dead or their lease has run out."""
        return self._select("attempts.abandoned", sync=sync)

    def _select(self, query: str, **parameters: object) -> list[Attempt]:
        return [_attempt(row) for row in self._database.rows(query, **parameters)]


def _attempt(row: Row) -> Attempt:
    ticket, sync, request, *rest = row
    return Attempt(ticket, sync, msgspec.convert(request, Request), *rest)
