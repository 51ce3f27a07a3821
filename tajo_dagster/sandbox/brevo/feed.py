"""Filtered views of changing rows, kept current from a log of changes instead of by scanning."""

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Generic, TypeVar

from .records import Contact, Item

Row = TypeVar("Row", Contact, Item)
by_id = attrgetter("id")
KEPT_VIEWS = 16
FEW = 50  # up to here, inserting rows one by one beats sorting again


@dataclass
class Change(Generic[Row]):
    stamp: str
    created: list[Row] = field(default_factory=list)
    edited: list[Row] = field(default_factory=list)


@dataclass
class _View(Generic[Row]):
    position: int
    rows: list[Row] = field(default_factory=list)


class Feed(Generic[Row]):
    def __init__(self) -> None:
        self._log: list[Change[Row]] = []
        self._views: dict[Hashable, _View[Row]] = {}
        self.deleted: set[int] = set()

    def begin(self, stamp: str) -> Change[Row]:
        """Open the log entry for one write, or for one batch of them."""
        self._log.append(Change(max(stamp, self._log[-1].stamp) if self._log else stamp))
        return self._log[-1]

    def view(self, key: Hashable, keep: Callable[[Row], bool], since: str, until: str) -> list[Row]:
        """The rows changed between the two stamps that pass `keep`, oldest first."""
        start = bisect_left(self._log, since, key=attrgetter("stamp"))
        view = self._views.pop(key, _View(start))
        self._views[key] = view
        if len(self._views) > KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        edited: dict[int, Row] = {}
        while view.position < len(self._log) and self._log[view.position].stamp <= until:
            change = self._log[view.position]
            view.rows += filter(keep, change.created)
            edited.update((row.id, row) for row in change.edited)
            view.position += 1
        self._revise(view, edited, keep)
        return view.rows

    def _revise(
        self, view: _View[Row], edited: dict[int, Row], keep: Callable[[Row], bool]
    ) -> None:
        rows, joining, leaving = view.rows, [], []
        for row in edited.values():
            place = bisect_left(rows, row.id, key=by_id)
            listed = place < len(rows) and rows[place] is row
            wanted = row.id not in self.deleted and keep(row)
            if wanted and not listed:
                joining.append(row)
            elif listed and not wanted:
                leaving.append(place)
        for place in sorted(leaving, reverse=True):
            del rows[place]
        if len(joining) > FEW:
            rows += joining
            rows.sort(key=by_id)
        else:
            for row in joining:
                insort(rows, row, key=by_id)
