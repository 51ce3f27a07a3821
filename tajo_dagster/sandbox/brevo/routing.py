"""What Brevo's endpoints share: the route table, query parameters and paging."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from ..wire import ReadFault, Reply, Request, json_reply
from .account import Brevo
from .errors import BrevoError, invalid
from .feed import Feed, Row, by_id
from .records import stamp

Endpoint = Callable[..., Reply]  # (account, request, *path parts)
Route = tuple[str, re.Pattern[str], Endpoint]
T = TypeVar("T")


class Routes(list[Route]):
    def on(self, method: str, path: str) -> Callable[[Endpoint], Endpoint]:
        def register(endpoint: Endpoint) -> Endpoint:
            self.append((method, re.compile(f"/v3{path}"), endpoint))
            return endpoint

        return register


def integers(request: Request, name: str) -> list[int]:
    values = request.params.get(name, [])
    if not all(value.isdecimal() and len(value) < 19 for value in values):
        raise invalid(f"{name} must be a whole number")
    return [int(value) for value in values]


def since(request: Request, name: str) -> str:
    """The time parameter as a stamp, or "", which sorts before every stamp."""
    try:
        return stamp(datetime.fromisoformat(request.param(name))) if request.param(name) else ""
    except (ValueError, OverflowError):
        raise invalid(f"{name} must be a URL-encoded ISO 8601 time") from None


def visible_until(account: Brevo) -> str:
    lag = account.quirks.read_lag
    return stamp(account.clock.now() - timedelta(seconds=lag)) if lag else "9999"


def changed_rows(
    account: Brevo,
    request: Request,
    feed: Feed[Row],
    wanted: Callable[[Row], bool] | None = None,
    scope: object = None,
) -> list[Row]:
    """The rows that pass modifiedSince, createdSince and `wanted`, which `scope` identifies."""
    modified, created = since(request, "modifiedSince"), since(request, "createdSince")

    def keep(row: Row) -> bool:
        return row.created_at >= created and (wanted is None or wanted(row))

    key = repr((modified, created, scope))
    return feed.view(key, keep, max(modified, created), visible_until(account))


def named_rows(account: Brevo, request: Request, found: Iterable[Row | None]) -> list[Row]:
    """The same filters, on rows that were looked up by id."""
    modified, created = since(request, "modifiedSince"), since(request, "createdSince")
    until = visible_until(account)
    rows = [
        r for r in found if r and r.modified_at >= modified and created <= r.created_at <= until
    ]
    return sorted(rows, key=by_id)


def page(
    account: Brevo,
    request: Request,
    name: str,
    rows: Sequence[T],
    most: int,
    show: Callable[[T], Any] | None = None,
    default: int = 50,
) -> Reply:
    """`rows` come oldest first; the reply has the newest first unless `sort` is asc."""
    limit = [default, *integers(request, "limit")][-1]
    offset = [0, *integers(request, "offset")][-1]
    deepest = account.quirks.max_offset
    if not 0 < limit <= most or (deepest is not None and offset > deepest):
        raise BrevoError(400, "out_of_range", f"limit is at most {most}, or offset is too large")
    order = request.param("sort", "desc")
    if order not in ("asc", "desc"):
        raise invalid("sort must be asc or desc")
    if order == "asc":
        found: Sequence[Any] = rows[offset : offset + limit]
    else:
        stop = max(0, len(rows) - offset)
        found = rows[max(0, stop - limit) : stop][::-1]
    fault = request.read_fault or ReadFault()
    if request.read_fault:
        found = [row for row in found if not fault.hides(*_identity(row))][: fault.end_after]
    shown = list(map(show, found)) if show else found
    return json_reply(200, {name: shown, "count": max(0, len(rows) + fault.count_off_by)})


def _identity(row: Any) -> tuple[object, int]:
    number = getattr(row, "id", row)
    return getattr(row, "data", {}).get("id", number), number
