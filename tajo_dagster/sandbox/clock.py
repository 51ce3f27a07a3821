"""The vendors' time."""

import time
from datetime import UTC, datetime, timedelta


class Clock:
    """Real time plus an offset that only grows."""

    def __init__(self) -> None:
        self.offset = 0.0
        self._stopped_at: float | None = None

    def time(self) -> float:
        return (self._stopped_at or time.time()) + self.offset

    def stop_at(self, moment: datetime) -> None:
        """From here only `advance` moves it, so a scenario can be replayed. Call it first."""
        self._stopped_at, self.offset = moment.timestamp(), 0.0

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.time(), UTC)

    def advance(self, span: float | timedelta = 0.0, **parts: float) -> None:
        """Jump forward by seconds, a timedelta, or its keywords: `advance(hours=2)`."""
        step = (span if isinstance(span, timedelta) else timedelta(0, span)) + timedelta(**parts)
        if step < timedelta(0):
            raise ValueError("The sandbox clock only moves forward: give a positive span.")
        self.offset += step.total_seconds()
