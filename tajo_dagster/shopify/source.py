"""One kind of Shopify's records, as the engine reads it."""

import logging
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Generic, TypeVar

import msgspec
from more_itertools import chunked

from tajo_dagster.engine.source import Batch, Evidence
from tajo_dagster.shopify import bulk, documents
from tajo_dagster.shopify.client import PageSize, Shopify
from tajo_dagster.shopify.documents import MAX_COST, MAX_PAGE
from tajo_dagster.shopify.failures import BadReadError, InvalidCursorError
from tajo_dagster.shopify.nodes import N, Node, Resource, Shape
from tajo_dagster.shopify.pages import Assembler, Page, PageReply, follow
from tajo_dagster.store.cursors import Position, Window

PAGE_SECONDS = 0.5  # assumed, for estimates

log = logging.getLogger(__name__)
R = TypeVar("R", bound=PageReply)


class _Count(Shape):
    count: int
    precision: str


class _CountedPage(PageReply):
    total: _Count | None


class _Newest(Shape):
    nodes: list[Node]


class _CountReply(Shape):
    total: _Count | None


class _EvidenceReply(_CountReply):
    newest: _Newest


class _Fetched(Shape):
    nodes: list[msgspec.Raw]


class ShopifySource(Generic[N]):
    """A position is empty, `{"after": cursor}` while paging, or one of `bulk`'s."""

    def __init__(self, client: Shopify, resource: Resource[N]) -> None:
        self.client = client
        self.resource = resource
        self.batch_size, self.bulk_batch_size = resource.batch_size, resource.bulk_batch_size
        self._assembler = Assembler(client, resource)
        self._first_page: dict[Window, Page] = {}
        self._counted, self._page_points = 0, 0.0  # the last window's size, and its page's cost
        self._page_size = PageSize(
            min(MAX_PAGE, self.batch_size), partial(documents.page_cost, resource)
        )
        each = documents.node_cost(resource)
        self._fetch_size = PageSize(min(MAX_PAGE, MAX_COST // each or 1), lambda ids: ids * each)

    def now(self) -> datetime:
        self._require_scopes()
        return self.client.now()

    def size(self, window: Window) -> int:
        """The first page comes in the same request, and is kept for `batches`."""
        self._first_page = {}
        document = documents.page(self.resource, window, with_count=True)
        reply = self._ask(document, documents.search(self.resource, window), None, _CountedPage)
        self._first_page, self._page_points = {window: reply.page}, self.client.bucket.last_spent
        self._counted = max(reply.total.count if reply.total else 0, len(reply.page.nodes))
        return self._counted

    def batches(
        self, window: Window, position: Position, size: int
    ) -> Generator[Batch[N], None, None]:
        self._require_scopes()
        kept, self._first_page = self._first_page.get(window), {}
        if after := position.get("after"):
            try:
                yield from self._paged(window, after)
                return
            except InvalidCursorError:
                log.warning("Shopify no longer accepts the stored cursor: starting over.")
                position = {}
        if "export" in position or self._exports(size):
            kept = None  # stale by the time that an export fails
            if (yield from bulk.read(self.client, self.resource, window, position)):
                return
        yield from self._paged(window, None, kept)

    def is_snapshot(self, position: Position) -> bool:
        return "export" in position

    def evidence(self, window: Window) -> Evidence:
        self._require_scopes()
        variables = {
            "query": documents.search(self.resource, window),
            "all": documents.search(self.resource, Window()),
        }
        reply = self.client.query(documents.evidence(self.resource), variables, _EvidenceReply)
        if reply.total is None or reply.total.precision != "EXACT":
            raise BadReadError("Shopify gave no exact count to check the read against")
        return Evidence(reply.total.count, reply.newest.nodes)

    def count_among(self, ids: Sequence[str], window: Window) -> int:
        counted, document = 0, documents.count(self.resource)
        for part in chunked(ids, MAX_PAGE):
            search = documents.id_search(self.resource, window, part)
            total = self.client.query(document, {"query": search}, _CountReply).total
            counted += total.count if total else 0
        return counted

    def fetch(self, ids: Sequence[str]) -> list[N]:
        self._require_scopes()
        gids = [self.resource.gid(tail) for tail in dict.fromkeys(ids)]
        records: list[N] = []
        done = 0
        while done < len(gids):
            nodes = self._fetch_some(gids[done : done + MAX_PAGE])
            done += len(nodes)
            records += self._assembler.records(one for one in nodes if bytes(one) != b"null")
        return records

    def find(self, email: str) -> list[N]:
        """What Shopify's search gives for an address, which may include near matches."""
        pages = self._pages(Window(), documents.email_search(email))
        return self._assembler.records(node for page in pages for node in page.nodes)

    def estimate(self, size: int) -> tuple[int, float]:
        """The requests and seconds that reading so many records should take."""
        return bulk.estimate(size) if self._exports(size) else self._paging_estimate(size)

    def _exports(self, size: int) -> bool:
        """An export costs no points, so it also serves where paging would wait longer for them."""
        whole = max(size, self._counted)  # an export cannot stop at a test batch's limit
        is_quicker = bulk.estimate(whole)[1] < self._paging_estimate(size)[1]
        return size > self.resource.bulk_above or is_quicker

    def _paging_estimate(self, size: int) -> tuple[int, float]:
        pages = math.ceil(size / self._page_size.rows) or 1
        refill = self.client.bucket.seconds_for((pages - 1) * self._page_points)
        return pages, max(pages * PAGE_SECONDS, refill)

    def _require_scopes(self) -> None:
        for scope in (self.resource.scope, *self.resource.other_scopes):
            self.client.require(scope)

    def _ask(self, document: str, search: str | None, after: str | None, shape: type[R]) -> R:
        self._require_scopes()
        return self.client.query_page(
            document,
            lambda rows: {"query": search, "first": rows, "after": after},
            shape,
            self._page_size,
        )

    def _pages(
        self, window: Window, search: str | None, after: str | None = None, kept: Page | None = None
    ) -> Iterator[Page]:
        def read(cursor: str | None) -> Page:
            return self._ask(documents.page(self.resource, window), search, cursor, PageReply).page

        return follow(kept or read(after), read, after)

    def _paged(
        self, window: Window, after: str | None, kept: Page | None = None
    ) -> Iterator[Batch[N]]:
        # A record that is edited during the read comes again. The later version stands.
        records: dict[str, N] = {}
        for page in self._pages(window, documents.search(self.resource, window), after, kept):
            records |= {record.id: record for record in self._assembler.records(page.nodes)}
            after = page.page_info.end_cursor or after
            if records and (len(records) >= self.batch_size or not page.page_info.has_next_page):
                yield Batch(list(records.values()), {"after": after})
                records = {}

    def _fetch_some(self, gids: list[str]) -> list[msgspec.Raw]:
        size = replace(self._fetch_size, rows=min(self._fetch_size.rows, len(gids)))
        planned = size.rows
        reply = self.client.query_page(
            documents.by_id(self.resource), lambda rows: {"ids": gids[:rows]}, _Fetched, size
        )
        if size.rows < planned:
            self._fetch_size = size
        if len(reply.nodes) != size.rows:
            raise BadReadError("Shopify did not answer for every id that Tajo asked about")
        return reply.nodes
