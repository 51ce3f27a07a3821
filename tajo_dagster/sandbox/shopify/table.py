"""One kind of record: the truth, and the search indexes that trail it."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Any, Generic, TypeVar

from .records import Record, Ref, id_of

R = TypeVar("R", bound=Record)
SORT_FIELDS = ("id", "created_at", "updated_at")


def sort_key(field: str) -> Callable[[Any], Any]:
    return attrgetter(field, "id")


class Index(Generic[R]):
    """Records as search last saw them, sorted by each field that a query has asked for."""

    def __init__(self, orders: dict[str, list[R]]) -> None:
        self._orders = orders
        self.pending: deque[tuple[float, R | None, R | None]] = deque()
        self.version = 0
        self.selections: dict[Hashable, list[R]] = {}

    def catch_up(self, until: float) -> None:
        while self.pending and self.pending[0][0] <= until:
            _, old, new = self.pending.popleft()
            self.version += 1
            self.selections.clear()
            for field, rows in self._orders.items():
                key = sort_key(field)
                if old and new and key(old) == key(new):
                    rows[bisect_left(rows, key(old), key=key)] = new
                    continue
                if old:
                    del rows[bisect_left(rows, key(old), key=key)]
                if new:
                    insort(rows, new, key=key)

    def sorted_by(self, field: str) -> list[R]:
        if field not in self._orders:
            self._orders[field] = sorted(self._orders["id"], key=attrgetter(field))
        return self._orders[field]


class Table(Generic[R]):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.load(())

    def load(self, records: Iterable[R]) -> None:
        """Replace everything with records that search already knows."""
        self.live = {record.id: record for record in records}
        self.ids = list(self.live)  # in creation order, deleted ones included
        by_id = sorted(self.live.values(), key=attrgetter("id"))
        orders = {field: sorted(by_id, key=attrgetter(field)) for field in SORT_FIELDS}
        self.lists = Index(orders)
        self.counts = Index({field: rows.copy() for field, rows in orders.items()})

    def get(self, ref: Ref) -> R:
        if (record := self.live.get(id_of(ref))) is None:
            raise LookupError(f"The shop has no {self.kind} {id_of(ref)}.")
        return record

    def write(self, time: float, record_id: int, new: R | None) -> None:
        old = self.live.get(record_id)
        if new is None:
            del self.live[record_id]
        else:
            self.live[record_id] = new
        if old is None:
            self.ids.append(record_id)
        for index in (self.lists, self.counts):
            index.pending.append((time, old, new))
