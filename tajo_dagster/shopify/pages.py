"""Connections, followed to their end: a resource's own, and those nested in its records."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, Generic

import msgspec

from tajo_dagster.errors import UnreadableError
from tajo_dagster.shopify import documents
from tajo_dagster.shopify.client import PageSize, Shopify
from tajo_dagster.shopify.documents import MAX_PAGE, Part
from tajo_dagster.shopify.failures import BadReadError
from tajo_dagster.shopify.nodes import N, Nested, Resource, Shape


class PageInfo(Shape):
    has_next_page: bool
    end_cursor: str | None


class Page(Shape):
    nodes: list[msgspec.Raw]
    page_info: PageInfo


class PageReply(Shape):
    page: Page


class _RestReply(Shape):
    parent: PageReply | None


class _GoneError(Exception):
    """The record was deleted between two pages of one of its lists."""


def follow(page: Page, read: Callable[[str], Page], after: str | None = None) -> Iterator[Page]:
    """`page`, which came `after` a cursor, and those that follow it."""
    seen = {after}
    while page.page_info.has_next_page:
        cursor = page.page_info.end_cursor
        if not cursor or not page.nodes:
            raise BadReadError("Shopify announced another page without a way to reach it")
        if cursor in seen:
            raise BadReadError("Shopify repeated a page cursor")
        seen.add(cursor)
        yield page
        page = read(cursor)
    yield page


class Assembler(Generic[N]):
    """Turns the nodes of a reply into records whose nested lists are whole."""

    def __init__(self, client: Shopify, resource: Resource[N]) -> None:
        self._client = client
        self._resource = resource
        self._sizes: dict[Nested, PageSize] = {}

    def records(self, nodes: Iterable[msgspec.Raw]) -> list[N]:
        records = []
        for node in nodes:
            try:
                records.append(self._assemble(self._resource, node))
            except _GoneError:
                continue
        return records

    def _assemble(self, part: Part, node: msgspec.Raw) -> Any:
        decode = self._client.http.decode
        record = decode(node, part.shape, UnreadableError)
        if part.nested:
            starts = decode(node, _first_pages(part.nested), UnreadableError)
            for nested in part.nested:
                start = getattr(starts, documents.alias(nested))
                pages = follow(start, partial(self._read_rest, part, nested, starts.id))
                members = [self._assemble(nested, one) for page in pages for one in page.nodes]
                setattr(record, nested.attribute, members)
        return record

    def _read_rest(self, parent: Part, nested: Nested, gid: str, after: str) -> Page:
        size = PageSize(MAX_PAGE, partial(documents.page_cost, nested))
        reply = self._client.query_page(
            documents.rest_of(parent, nested),
            lambda rows: {"id": gid, "first": rows, "after": after},
            _RestReply,
            self._sizes.setdefault(nested, size),
        )
        if reply.parent is None:
            raise _GoneError
        return reply.parent.page


@cache
def _first_pages(lists: tuple[Nested, ...]) -> type[Any]:
    pages = [(documents.alias(nested), Page) for nested in lists]
    return msgspec.defstruct("FirstPages", [("id", str), *pages])
