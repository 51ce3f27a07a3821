"""Shopify's leaky bucket of query points, shared with other processes through Postgres."""

import time

from tajo_dagster.shopify.nodes import Shape
from tajo_dagster.store.paces import Pace
from tajo_dagster.transport import Sleep

RESERVE = 0.1  # of the bucket, left for requests that were not booked
NEARLY_FULL = 0.75
TRUSTED_SECONDS = 2.0  # after which other processes may have drained a full bucket
LONGEST_THROTTLE = 60.0


class Level(Shape):
    maximum_available: float
    currently_available: float
    restore_rate: float

    @property
    def usable(self) -> float:
        return self.currently_available - RESERVE * self.maximum_available


class Cost(Shape):
    requested_query_cost: float = 0
    actual_query_cost: float | None = None
    throttle_status: Level | None = None


class Bucket:
    def __init__(self, pace: Pace, sleep: Sleep) -> None:
        self._pace = pace
        self._sleep = sleep
        # Shopify's smallest plan, until a reply says better.
        self._level = Level(2000, 2000, 100)
        self._seen_at = time.monotonic()
        self.last_spent = 0.0

    def seconds_for(self, points: float) -> float:
        """How long it would take to get so many, if nobody else spent any."""
        return max(0, points - self._level.usable) / self._level.restore_rate

    def take(self, points: float) -> float:
        """Wait for a turn. Returns the points booked: none while the bucket is nearly full."""
        level = self._level
        if _nearly_full(level, points) and time.monotonic() - self._seen_at < TRUSTED_SECONDS:
            return 0
        if wait := self._book(level, points):
            self._sleep(wait)
        return points

    def settle(self, booked: float, cost: Cost) -> None:
        level = cost.throttle_status
        if not level or level.restore_rate <= 0:
            return
        self._level, self._seen_at = level, time.monotonic()
        self.last_spent = cost.actual_query_cost or 0
        if not booked and _nearly_full(level, 0):
            return
        # A throttled query keeps its booking: somebody else has spent those points.
        spent = booked if cost.actual_query_cost is None else cost.actual_query_cost
        if not booked:
            self._book(level, spent)
            booked = spent
        self._pace.correct(
            not_before=-level.usable / level.restore_rate,
            refund=(booked - spent) / level.restore_rate,
        )

    def wait_for_refill(self, cost: Cost, at_least: float) -> None:
        missing = cost.requested_query_cost - self._level.currently_available
        self._sleep(min(max(missing / self._level.restore_rate, at_least), LONGEST_THROTTLE))

    def _book(self, level: Level, points: float) -> float:
        burst = (1 - RESERVE) * level.maximum_available
        return self._pace.book(points / level.restore_rate, burst / level.restore_rate)


def _nearly_full(level: Level, less: float) -> bool:
    return level.currently_available - less >= NEARLY_FULL * level.maximum_available
