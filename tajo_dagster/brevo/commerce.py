"""Brevo's calls for e-commerce: its settings, orders, products and categories."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.contacts import Time, Values, stamp
from tajo_dagster.brevo.replies import BadRequestError, ForbiddenError

ORDER_PAGE = 100
ORDER_BATCH = 1000
ORDER_BATCH_BYTES = 4_900_000  # of the orders alone; the whole body may have 5 MB
ITEM_BATCH = 100
_ITEM_PAGES = {"products": 1000, "categories": 100}
_CURRENCY = "/ecommerce/config/displayCurrency"

Kind = Literal["products", "categories"]


class Settings(NamedTuple):
    is_active: bool
    currency: str | None


class ShownOrder(msgspec.Struct, rename="camel", gc=False):
    id: int | str
    status: str
    amount: float
    updated_at: Time


class OrderPage(msgspec.Struct):
    orders: list[ShownOrder] = []
    count: int = 0


class OrderQuery(NamedTuple):
    sort: Literal["asc", "desc"]
    modified_since: datetime | None = None
    created_since: datetime | None = None


class _Currency(msgspec.Struct):
    code: str | None = None


class _ItemPage(msgspec.Struct):
    products: list[dict[str, Any]] = []
    categories: list[dict[str, Any]] = []
    count: int = 0


class _Counts(msgspec.Struct, rename="camel"):
    created_count: int = 0
    updated_count: int = 0


class Ecommerce:
    def __init__(self, brevo: Brevo) -> None:
        self._brevo = brevo

    def settings(self) -> Settings:
        try:
            return Settings(True, self._brevo.read(_CURRENCY, _Currency).code)
        except ForbiddenError:
            return Settings(False, None)
        except BadRequestError:
            return Settings(True, None)

    def activate(self) -> None:
        self._brevo.write("POST", "/ecommerce/activate")

    def set_currency(self, code: str) -> None:
        self._brevo.write("POST", _CURRENCY, {"code": code})


class Orders:
    def __init__(self, brevo: Brevo) -> None:
        self._brevo = brevo

    def post_live(self, order: Values) -> None:
        """Fires the account's automations. The reply is a confirmation."""
        self._brevo.write("POST", "/orders/status", order)

    def post_muted(self, orders: Sequence[Values]) -> None:
        """The reply only means that the batch is queued."""
        self._brevo.write("POST", "/orders/status/batch", {"orders": orders, "historical": True})

    def page(self, query: OrderQuery, offset: int) -> OrderPage:
        params = {
            "limit": ORDER_PAGE,
            "offset": offset,
            "sort": query.sort,
            "modifiedSince": query.modified_since and stamp(query.modified_since),
            "createdSince": query.created_since and stamp(query.created_since),
        }
        return self._brevo.read("/orders", OrderPage, params)


class Items:
    """Products or categories. An update keeps the fields that it leaves out."""

    def __init__(self, brevo: Brevo, kind: Kind) -> None:
        self._brevo, self._kind = brevo, kind

    def upsert(self, item: Values) -> None:
        self._brevo.write("POST", f"/{self._kind}", item | {"updateEnabled": True})

    def upsert_all(self, items: Sequence[Values]) -> int:
        """Returns how many of them Brevo stored."""
        body = {self._kind: items, "updateEnabled": True}
        counts = self._brevo.result(
            self._brevo.write("POST", f"/{self._kind}/batch", body), _Counts
        )
        return counts.created_count + counts.updated_count

    def by_ids(self, ids: Sequence[str]) -> dict[str, Values]:
        """At most one batch of them."""
        return self._read({"ids": ids, "limit": ITEM_BATCH})[0]

    def page(self, offset: int) -> tuple[dict[str, Values], int]:
        """Oldest first, with the count of all."""
        return self._read({"offset": offset, "limit": _ITEM_PAGES[self._kind], "sort": "asc"})

    def _read(self, params: Values) -> tuple[dict[str, Values], int]:
        page = self._brevo.read(f"/{self._kind}", _ItemPage, params)
        return {str(item.get("id")): item for item in page.products + page.categories}, page.count
