"""The GraphQL that reads a resource, its search filters, and what it should cost."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from tajo_dagster.shopify.nodes import Nested, Resource
from tajo_dagster.store.cursors import Window

MAX_PAGE = 250
MAX_COST = 1000
NEWEST = 50

_PAGE_INFO = "pageInfo{hasNextPage endCursor}"
# Upper bounds differ by resource and may be rounded to a day. The engine applies the exact one.
_PADDING = timedelta(days=1)

Part = Resource[Any] | Nested


def search(resource: Resource[Any], window: Window) -> str | None:
    field = _time_field(resource, window)
    terms = [resource.search]
    if window.since:
        terms.append(f"{field}:>={_moment(window.since)}")
    if window.until and window.until.year < datetime.max.year:  # noqa: DTZ901
        terms.append(f"{field}:<{_moment(window.until + _PADDING)}")
    if window.changed_since:
        terms.append(f"updated_at:>={_moment(window.changed_since)}")
    return " ".join(filter(None, terms)) or None


def id_search(resource: Resource[Any], window: Window, ids: Sequence[str]) -> str:
    either = " OR ".join(f"id:{tail}" for tail in ids)
    return f"{search(resource, window) or ''} ({either})".lstrip()


def email_search(email: str) -> str:
    escaped = email.replace("\\", "\\\\").replace('"', '\\"')
    return f'email:"{escaped}"'


def page(resource: Resource[Any], window: Window, *, with_count: bool = False) -> str:
    # A range on one field, sorted by another, can time out.
    order = _time_field(resource, window).upper()
    return (
        "query Page($query:String,$first:Int!,$after:String){"
        f"page:{resource.root}(query:$query,first:$first,after:$after,sortKey:{order})"
        f"{{nodes{{{_fields(resource)}}} {_PAGE_INFO}}} {_count(resource) if with_count else ''}}}"
    )


def evidence(resource: Resource[Any]) -> str:
    return (
        f"query Evidence($query:String,$all:String){{{_count(resource)} "
        f"newest:{resource.root}(query:$all,first:{NEWEST},sortKey:UPDATED_AT,reverse:true)"
        f"{{nodes{{{_identity(resource)}}}}}}}"
    )


def count(resource: Resource[Any]) -> str:
    return f"query Count($query:String){{{_count(resource)}}}"


def by_id(resource: Resource[Any]) -> str:
    return (
        f"query Fetch($ids:[ID!]!){{nodes(ids:$ids){{...on {resource.type}"
        f"{{{_fields(resource)}}}}}}}"
    )


def rest_of(parent: Part, nested: Nested) -> str:
    return (
        f"query Rest($id:ID!,$first:Int!,$after:String){{parent:node(id:$id){{...on {parent.type}"
        f"{{page:{nested.field}(first:$first,after:$after)"
        f"{{nodes{{{_fields(nested)}}} {_PAGE_INFO}}}}}}}}}"
    )


def export(resource: Resource[Any], window: Window) -> str:
    """No sort key: sorted exports have been seen to drop records."""
    terms = search(resource, window)
    arguments = f"(query:{msgspec.json.encode(terms).decode()})" if terms else ""
    return f"{{{resource.root}{arguments}{_exported(resource)}}}"


def alias(nested: Nested) -> str:
    """Keeps the connection out of the plain list that the shape has under the field's name."""
    return f"{nested.field}Page"


def node_cost(part: Part) -> int:
    """A point for each object."""
    lists = sum(page_cost(nested, nested.first) for nested in part.nested)
    return 1 + part.selection.count("{") + lists


def page_cost(part: Part, rows: int) -> int:
    return 2 + node_cost(part) * math.floor(2 * math.log(max(2, rows)))


def _time_field(resource: Resource[Any], window: Window) -> str:
    return f"{window.by}_at" if resource.has_created_at else "updated_at"


def _moment(moment: datetime) -> str:
    """Quoted, or Shopify keeps only the date."""
    return f"'{moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec='seconds')}Z'"


def _count(resource: Resource[Any]) -> str:
    return f"total:{resource.root}Count(query:$query,limit:null){{count precision}}"


def _identity(part: Part) -> str:
    if isinstance(part, Nested):
        return "id"
    return f"id updatedAt {'createdAt' if part.has_created_at else 'createdAt:updatedAt'}"


def _fields(part: Part) -> str:
    lists = [
        f"{alias(one)}:{one.field}(first:{one.first}){{nodes{{{_fields(one)}}} {_PAGE_INFO}}}"
        for one in part.nested
    ]
    return " ".join([_identity(part), part.selection, *lists])


def _exported(part: Part) -> str:
    lists = [one.field + _exported(one) for one in part.nested]
    return f"{{edges{{node{{{' '.join([_identity(part), part.selection, *lists])}}}}}}}"
