"""One execution of a query: what its compiled fields call."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

from ..wire import ReadFault
from .errors import QueryError, error_entry
from .paging import Page, decode_cursor, encode_cursor
from .records import Order, Presentment, Product, money
from .search import Search, order_horizon, parse_search
from .shop import Shop
from .table import Table, sort_key

if TYPE_CHECKING:
    from .bulk import BulkOperations

Arguments = dict[str, Any]
Money = tuple[Decimal, str]
GID = re.compile(r"gid://shopify/(\w+)/(\w+)")
MAX_PAGE = 250


class Context:
    def __init__(
        self,
        shop: Shop,
        bulk: "BulkOperations",
        arguments: list[Arguments],
        fault: ReadFault | None,
        exporting: bool = False,
    ) -> None:
        self.shop, self.bulk, self.arguments = shop, bulk, arguments
        self.fault, self.exporting = fault, exporting
        self.currency = shop.currency
        shop.refresh_search()
        self.errors: list[dict[str, Any]] = []
        self.searches: list[dict[str, Any]] = []
        self.returned: dict[int, int] = {}  # the most rows that each slot gave

    def deny(self, name: str, missing: str, fatal: bool) -> None:
        is_scope = missing.startswith("read_")
        message = (
            f"Access denied for {name} field. Required access: `{missing}` access scope."
            if is_scope
            else f"This app is not approved to use the {name} field."
        )
        has_code = is_scope or fatal or self.shop.quirks.denial_has_code
        code = "ACCESS_DENIED" if has_code else None
        if fatal or self.exporting:
            raise QueryError(message, "ACCESS_DENIED")
        self.errors.append(error_entry(message, code) | {"path": [name]})

    def bag(self, amount: Decimal, shown: Presentment | None) -> tuple[Money, Money]:
        own = (amount, self.currency)
        return own, (money(amount * shown.rate), shown.currency) if shown else own

    def store_url(self, product: Product) -> str | None:
        listed = product.published and product.status in ("ACTIVE", "UNLISTED")
        return f"https://{self.shop.name}.example.com/products/{product.handle}" if listed else None

    def node(self, gid: str, expected: str | None = None) -> Any:
        match = GID.fullmatch(gid)
        if not match or expected not in (None, match[1]):
            raise QueryError(f"Invalid global id '{gid}'", "argumentLiteralsIncompatible")
        shop = self.shop
        finders: dict[str, Any] = {
            "Customer": shop.customer_table.live.get,
            "Order": shop.order_table.live.get,
            "Product": shop.product_table.live.get,
            "Collection": shop.collection_table.live.get,
            "ProductVariant": shop.find_variant,
            "BulkOperation": self.bulk.find,
        }
        if match[1] not in finders or not match[2].isdecimal():
            return None
        found = finders[match[1]](int(match[2]))
        if isinstance(found, Order) and (horizon := order_horizon(shop)):
            return found if found.created_at >= horizon else None
        return found

    def nodes(self, gids: list[str]) -> list[Any]:
        if len(gids) > MAX_PAGE:
            message = f"The input array size of {len(gids)} is greater than the maximum of 250."
            raise QueryError(message, "MAX_INPUT_SIZE_EXCEEDED")
        return [self.node(gid) for gid in gids]

    def page(self, items: Sequence[Any], arguments: Arguments) -> Page:
        """A nested connection."""
        if self.exporting:
            return Page(items, str)
        after = arguments.get("after")
        start = decode_cursor("position", after)[0] + 1 if after else 0
        stop = start + self._first(arguments)
        rows = self._returning(items[start:stop], arguments)
        return Page(
            rows,
            lambda at: encode_cursor("position", start + at, rows[at].id),
            stop < len(items),
            start > 0,
        )

    def linked(self, table: Table[Any], ids: Sequence[int], arguments: Arguments) -> Page:
        return self.page([table.live[one] for one in ids if one in table.live], arguments)

    def count(self, table: Table[Any], arguments: Arguments) -> tuple[int, str]:
        _, start, stop = self._parse(table, arguments, counting=True).select(table.counts, None)
        total = max(0, stop - start + self._fault(arguments).count_off_by)
        limit = arguments["limit"]
        return (limit, "AT_LEAST") if limit is not None and total > limit else (total, "EXACT")

    def search(self, table: Table[Any], arguments: Arguments) -> Page:
        """A root connection."""
        quirks, fault = self.shop.quirks, self._fault(arguments)
        order = (arguments["sortKey"] or "ID").lower()
        key, after, reverse = sort_key(order), arguments.get("after"), arguments["reverse"]
        rows, start, stop = self._parse(table, arguments).select(table.lists, order)
        if after and reverse:
            stop = bisect_left(rows, decode_cursor(order, after), start, stop, key=key)
        elif after:
            start = bisect_right(rows, decode_cursor(order, after), start, stop, key=key)
        places = range(stop - 1, start - 1, -1) if reverse else range(start, stop)
        stream: Iterable[Any] = map(rows.__getitem__, () if fault.empty else places)
        if fault.withhold or fault.one_in:
            stream = (row for row in stream if not fault.hides(row.id, row.number))
        if self.exporting and order == "updated_at" and quirks.bulk_sort_drops_one_in:
            stream = (row for row in stream if row.number % quirks.bulk_sort_drops_one_in)
        stream = islice(stream, fault.end_after)

        first = None if self.exporting else self._first(arguments)
        found = self._returning(list(islice(stream, first)), arguments)
        more = fault.end_after is None and next(stream, None) is not None
        shown = found
        if quirks.lagging_rows_are_fresh:
            shown = [table.live.get(row.id, row) for row in found]
        page = Page(shown, lambda at: encode_cursor(order, *key(found[at])), more, bool(after))
        if fault.repeat_cursor and (after or found):
            page.has_next_page, page.stuck_at = True, after
        return page

    def _fault(self, arguments: Arguments) -> ReadFault:
        if self.fault and (arguments.get("query") or not self.fault.only_filtered):
            return self.fault
        return ReadFault()

    def _parse(self, table: Table[Any], arguments: Arguments, counting: bool = False) -> Search:
        query = arguments.get("query") or ""
        search = parse_search(self.shop, table.kind, query, counting)
        if query:
            path = f"{table.kind}s{'Count' if counting else ''}"
            message = "Invalid search field for this query."
            warnings = [{"field": name, "message": message} for name in search.ignored]
            entry = {"path": [path], "query": query}
            self.searches.append(entry | ({"warnings": warnings} if warnings else {}))
        return search

    def _first(self, arguments: Arguments) -> int:
        first: int | None = arguments.get("first")
        if first is None:
            raise QueryError("you must provide one of first or last", "BAD_REQUEST")
        if not 0 <= first <= MAX_PAGE:
            raise QueryError("first must be between 0 and 250.", "BAD_REQUEST")
        return first

    def _returning(self, rows: Sequence[Any], arguments: Arguments) -> Sequence[Any]:
        slot = arguments["slot"]
        self.returned[slot] = max(len(rows), self.returned.get(slot, 0))
        return rows
