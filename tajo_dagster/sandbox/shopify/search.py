"""Shopify's search syntax, with its ways of matching more or less than was asked."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from .errors import QueryError
from .records import PRODUCT_STATUSES
from .state import ShopState, whole_second
from .table import Index, sort_key

TERM = re.compile(
    r"""(?P<either>OR\s+)?(?P<negated>-|NOT\s+)?(?P<name>[\w.]+):(?P<sign>[<>]=?)?"""
    r"""(?:(?P<quote>['"])(?P<quoted>(?:\\.|[^\\])*?)(?P=quote)|(?P<bare>[^\s()]+))"""
)
FILTERS = {
    "customer": {"id", "updated_at", "created_at", "email"},
    "order": {"id", "updated_at", "created_at", "processed_at", "email", "status", "test"},
    "product": {"id", "updated_at", "created_at", "status"},
    "collection": {"id", "updated_at"},
}
ORDER_STATUSES = {"any": {"open", "cancelled"}, "not_closed": {"open", "cancelled"}}
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)
ORDER_HISTORY = timedelta(days=60)


def order_horizon(shop: ShopState) -> datetime | None:
    """Orders created before this do not exist for the app."""
    if "read_all_orders" in shop.scopes:
        return None
    return shop.now().replace(second=0) - ORDER_HISTORY


@dataclass
class Search:
    low: dict[str, Any] = field(default_factory=dict)  # inclusive
    high: dict[str, Any] = field(default_factory=dict)  # exclusive
    among: dict[str, set[str]] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)

    def bound(self, name: str, low: Any = None, high: Any = None) -> None:
        if low is not None:
            self.low[name] = max(low, self.low.get(name, low))
        if high is not None:
            self.high[name] = min(high, self.high.get(name, high))

    def select(self, index: Index[Any], sort: str | None) -> tuple[list[Any], int, int]:
        """A sorted list, and the span of it that matches. With no `sort`, any order does."""
        bounded = sorted({*self.low, *self.high})
        sort = sort or (bounded[0] if bounded else "id")
        if not self.among and bounded in ([], [sort]):
            return self._span(index, sort)
        key = repr((self, sort))
        if key not in index.selections:
            spans = [self._span(index, name) for name in (sort, *bounded)]
            rows, start, stop = min(spans, key=lambda span: span[2] - span[1])
            if len(index.selections) > 32:
                index.selections.clear()
            index.selections[key] = sorted(self._sift(rows[start:stop]), key=sort_key(sort))
        return index.selections[key], 0, len(index.selections[key])

    def _span(self, index: Index[Any], name: str) -> tuple[list[Any], int, int]:
        rows, key = index.sorted_by(name), attrgetter(name)
        start = bisect_left(rows, self.low[name], key=key) if name in self.low else 0
        stop = bisect_left(rows, self.high[name], key=key) if name in self.high else len(rows)
        return rows, start, max(start, stop)

    def _sift(self, rows: list[Any]) -> list[Any]:
        for name, low in self.low.items():
            rows = [row for row in rows if getattr(row, name) >= low]
        for name, high in self.high.items():
            rows = [row for row in rows if getattr(row, name) < high]
        for name, values in self.among.items():
            rows = [row for row in rows if str(getattr(row, name)).lower() in values]
        return rows


def parse_search(shop: ShopState, kind: str, query: str, counting: bool = False) -> Search:
    search = Search()
    known = FILTERS[kind] - ({"email"} if counting and kind == "customer" else set())
    for term in TERM.finditer(query):
        name, sign = term["name"], term["sign"] or ""
        value = term["bare"] or re.sub(r"\\(.)", r"\1", term["quoted"])
        if name not in known:
            search.ignored.append(name)
        elif term["negated"] or (term["either"] and (sign or name not in search.among)):
            raise QueryError("The sandbox supports no NOT, and OR only among one field's values.")
        elif name.endswith("_at"):
            search.bound(name, *_time_bounds(shop, kind, name, sign, value, bool(term["quote"])))
        elif name == "id" and sign and value.isdecimal():
            search.bound(name, *_bounds(sign, int(value), int(value) + 1))
        else:
            values = set(value.lower().split(",")) if name == "status" else {value.lower()}
            if (kind, name) == ("order", "status"):
                values = ORDER_STATUSES.get(value, values)
            earlier = search.among.get(name, values)
            search.among[name] = earlier | values if term["either"] else earlier & values
    if kind == "product":
        if shop.quirks.products_default_to_active:
            search.among.setdefault("status", {"active"})
        if search.among.get("status") == {status.lower() for status in PRODUCT_STATUSES}:
            del search.among["status"]
    if kind == "order":
        search.bound("created_at", order_horizon(shop))
    return search


def _bounds(sign: str, start: Any, end: Any) -> tuple[Any, Any]:
    """The range that `sign` gives around a value that lasts from `start` up to `end`."""
    ranges = {">=": (start, None), ">": (end, None), "<": (None, start), "<=": (None, end)}
    return ranges.get(sign, (start, end))


def _time_bounds(
    shop: ShopState, kind: str, name: str, sign: str, value: str, quoted: bool
) -> tuple[datetime | None, datetime | None]:
    zone = ZoneInfo(shop.timezone)
    try:
        if not quoted or len(value) <= 10:
            start = datetime.combine(date.fromisoformat(value[:10]), time(), zone)
            return _bounds(sign, whole_second(start), whole_second(start + DAY))
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise QueryError(f"Invalid timestamp for query filter `{name}`.", "BAD_REQUEST") from None
    moment = whole_second(moment.replace(tzinfo=moment.tzinfo or zone))
    if (kind, name) == ("customer", "updated_at") and shop.quirks.customer_day_precision:
        day = datetime.combine(moment.date(), time(), UTC)
        return _bounds(sign and sign[0] + "=", day, day + DAY)
    if sign.startswith("<") and shop.quirks.loose_upper_bounds:
        sign = "<=" if kind == "order" else "<"
    return _bounds(sign, moment, moment + SECOND)
