"""A vendor's rate limit, shared through Postgres by every process that uses the account."""

from datetime import datetime
from typing import NamedTuple

from tajo_dagster.store.database import Database


class Allowance(NamedTuple):
    quota: int
    remaining: int
    reset_at: datetime


class Pace:
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._name = name

    def book(self, cost: float, burst: float) -> float:
        """Book `cost` seconds of the limit, and return how long to wait first."""
        wait = self._database.value("paces.book", name=self._name, cost=cost, burst=burst)
        return max(0.0, float(wait))

    def book_in_window(self, calls: int, window: float) -> tuple["Pace", float]:
        """Book one of `calls` in any `window` seconds. Returns its lane, and how long to wait."""
        [(lane, wait)] = self._database.rows(
            "paces.book_in_window", name=self._name, lanes=calls, window=window
        )
        return Pace(self._database, lane), max(0.0, float(wait))

    def correct(self, *, not_before: float, refund: float = 0) -> None:
        self._database.rows("paces.correct", name=self._name, not_before=not_before, refund=refund)

    def allowance(self) -> Allowance | None:
        """What is left of the current hour, or None when nothing is known to limit it."""
        rows = self._database.rows("paces.allowance", name=self._name)
        return Allowance(*rows[0]) if rows else None

    def spend(self) -> None:
        self._database.rows("paces.spend", name=self._name)

    def observe(self, quota: int, remaining: int, reset: float) -> datetime:
        reset_at: datetime = self._database.value(
            "paces.observe", name=self._name, quota=quota, remaining=remaining, reset=reset
        )
        return reset_at
