"""What a query costs, and the bucket that pays for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from .state import ShopState

UNLIMITED_RATE = 1_000_000.0


@dataclass
class Cost:
    """One selected object. A slot numbers a field's arguments within its query."""

    own: int = 1
    children: list["Cost"] = field(default_factory=list)
    dearest_only: bool = False  # the children are the cases of an interface
    page_slot: int | None = None
    ids_slot: int | None = None

    def total(self, sizes: Mapping[int, int]) -> int:
        """`sizes` gives the rows asked for, or returned, by slot."""
        parts = [child.total(sizes) for child in self.children]
        inner = max(parts, default=0) if self.dearest_only else sum(parts)
        if self.page_slot is not None:
            rows = sizes.get(self.page_slot, 0)
            return 2 + (max(1, inner) * math.floor(2 * math.log(max(2, rows))) if rows else 0)
        if self.ids_slot is not None:
            return (self.own + inner) * sizes.get(self.ids_slot, 1)
        return self.own + inner


class Bucket:
    def __init__(self, shop: ShopState) -> None:
        self._shop = shop
        self._used = 0.0
        self._at = shop.clock.time()

    @property
    def rate(self) -> float:
        return self._shop.quirks.restore_rate if self._shop.limits else UNLIMITED_RATE

    def available(self) -> float:
        now = self._shop.clock.time()
        self._used = max(0.0, self._used - max(0.0, now - self._at) * self.rate)
        self._at = now
        return 20 * self.rate - self._used

    def spend(self, points: int) -> None:
        self._used += points

    def status(self) -> dict[str, float]:
        return {
            "maximumAvailable": 20 * self.rate,
            "currentlyAvailable": math.floor(self.available()),
            "restoreRate": self.rate,
        }
