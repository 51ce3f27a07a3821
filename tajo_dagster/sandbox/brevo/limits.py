"""Brevo's rate limits: one pool per family for the whole account."""

import math
from dataclasses import dataclass

from ..clock import Clock
from .quirks import BrevoQuirks

HOUR = 3600
# Calls allowed per window, by the window's length in seconds.
FAMILIES = {
    "contacts": {1: 10, HOUR: 36_000},
    "events": {1: 10, HOUR: 36_000},
    "orders": {1: 5, HOUR: 18_000},
    "products": {1: 2, HOUR: 7_200},
    "other": {HOUR: 100},
}
SINGLE_POSTS = {"/events": "events", "/orders/status": "orders", "/products": "products"}


def family_of(method: str, path: str) -> str:
    if path.startswith("/contacts"):
        return "contacts"
    return SINGLE_POSTS.get(path, "other") if method == "POST" else "other"


@dataclass
class _Window:
    ends: float = 0.0
    used: int = 0


class Allowance:
    """A window opens with the first call after the last one closed."""

    def __init__(self, clock: Clock, quirks: BrevoQuirks) -> None:
        self._clock, self._quirks = clock, quirks
        self._windows = {
            family: {span: _Window() for span in spans} for family, spans in FAMILIES.items()
        }

    def spend(self, family: str, calls: int) -> None:
        """Use up hourly calls, as the merchant's other apps do."""
        self._current(family, self._clock.time())[HOUR].used += calls

    def admit(self, family: str) -> tuple[bool, dict[str, str]]:
        """Whether a call may go, and the headers of the window with the least left."""
        now = self._clock.time()
        windows = self._current(family, now)
        limits = {span: n * self._quirks.limit_factor for span, n in FAMILIES[family].items()}
        allowed = all(windows[span].used < limit for span, limit in limits.items())
        for window in windows.values():
            window.used += allowed
        left = {span: max(0, limit - windows[span].used) for span, limit in limits.items()}
        span = min(left, key=lambda one: (left[one], -one))
        unit = 1000 if self._quirks.reset_in_milliseconds else 1
        return allowed, {
            "x-sib-ratelimit-limit": str(limits[span]),
            "x-sib-ratelimit-remaining": str(left[span]),
            "x-sib-ratelimit-reset": str(math.ceil(round(windows[span].ends - now, 4) * unit)),
        }

    def _current(self, family: str, now: float) -> dict[int, _Window]:
        for span, window in self._windows[family].items():
            if now >= window.ends:
                window.ends, window.used = now + span, 0
        return self._windows[family]
