"""Brevo's rate limits, learnt from its headers and shared by every process on the account."""

from collections import deque
from collections.abc import Mapping
from datetime import datetime
from statistics import median
from typing import NamedTuple

from tajo_dagster.errors import WaitError
from tajo_dagster.store.database import Database
from tajo_dagster.store.paces import Pace
from tajo_dagster.transport import Sleep

HOUR = 3600
HOURLY = "hourly"
# Calls a second on the base plan. Every other call shares one hourly allowance.
BASE_RATES = {"/contacts": 10.0, "POST /orders/status": 5.0, "POST /products": 2.0}
BASE_ALLOWANCE = 100
SCHEDULE_SHARE = 0.3
CALLS_AN_HOUR = round(BASE_ALLOWANCE * (1 - SCHEDULE_SHARE))  # for all other work
HEADROOM = 1.005  # for lateness too slight to show in a call's duration


class Limit(NamedTuple):
    quota: int
    remaining: int
    reset: float

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> "Limit | None":
        try:
            quota, remaining, reset = (
                int(headers[f"x-sib-ratelimit-{name}"]) for name in ("limit", "remaining", "reset")
            )
        except (KeyError, ValueError):
            return None
        # No window is longer than an hour, so a larger figure is in milliseconds.
        return cls(max(1, quota), remaining, min(HOUR, reset / 1000 if reset > HOUR else reset))


class Limits:
    def __init__(self, database: Database, sleep: Sleep) -> None:
        self.account: int | None = None
        self.has_priority = True  # may spend the share that is kept for scheduled runs
        self._database, self._sleep = database, sleep
        self._rates: dict[str, float | None] = dict(BASE_RATES)
        self._durations = deque[float](maxlen=20)

    def family(self, method: str, path: str) -> str:
        name = "/contacts" if path.startswith("/contacts") else f"{method} {path}"
        return name if name in self._rates else HOURLY

    def rate(self, family: str) -> float | None:
        """Calls a second, or None if nothing limits them."""
        return self._rates[family]

    def _pace(self, family: str) -> Pace:
        return Pace(self._database, f"brevo {self.account} {family}")

    def spare(self, *, beyond_share: bool = False) -> int | None:
        """The hourly calls that this run may still make, or None if nothing limits them."""
        if (left := self._pace(HOURLY).allowance()) is None:
            return None
        spends_share = self.has_priority and not beyond_share
        return max(0, left.remaining - (0 if spends_share else round(left.quota * SCHEDULE_SHARE)))

    def require(self, calls: int) -> None:
        """Wait for the next hour unless this many hourly calls are spare."""
        spare, left = self.spare(), self._pace(HOURLY).allowance()
        if left and spare is not None and spare < calls:
            raise _spent(left.reset_at)

    def take_turn(self, family: str) -> Pace | None:
        """Wait until a call may go. Returns its lane, if it has a limit per second."""
        if self.account is None:
            return None
        if family == HOURLY:
            self.require(1)
            self._pace(HOURLY).spend()
        elif rate := self._rates[family]:
            calls = max(1, int(rate))
            lane, wait = self._pace(family).book_in_window(calls, HEADROOM * calls / rate)
            self._sleep(wait)
            return lane
        return None

    def end_turn(self, lane: Pace, seconds: float) -> None:
        """Brevo may have counted a slow call late, so the lane's next one waits as much longer."""
        self._durations.append(seconds)
        lane.correct(not_before=-median(self._durations))

    def observe(self, method: str, path: str, headers: Mapping[str, str], throttled: bool) -> None:
        """Learn from a reply. After a 429, waits for a short window and raises for a long one."""
        family, limit = self.family(method, path), Limit.of(headers)
        if limit and family == HOURLY and not BASE_ALLOWANCE <= limit.quota < HOUR:
            family = f"{method} {path}"  # this call has a limit of its own after all
        if family != HOURLY and (limit or not throttled):
            self._rates[family] = limit and limit.quota / (HOUR if limit.quota >= HOUR else 1)
        is_hourly = limit is not None and limit.quota >= BASE_ALLOWANCE
        if limit and is_hourly and (family == HOURLY or throttled):
            reset_at = self._pace(family).observe(*limit)
            if throttled and limit.reset > 5:
                raise _spent(reset_at)
        if throttled:
            wait = limit.reset if limit and is_hourly else 1.0
            self._pace(family).correct(not_before=wait)
            self._sleep(wait)


def _spent(until: datetime) -> WaitError:
    return WaitError(
        f"Brevo's hourly allowance is spent until {until:%H:%M} UTC. The work goes on then.", until
    )
