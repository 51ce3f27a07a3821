"""Orders, products and categories."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from datetime import datetime
from itertools import count
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from .attributes import clean_email, clean_phone
from .contacts import Edit
from .errors import BrevoError, invalid, missing
from .feed import Change, Feed
from .journal import Origin
from .records import Item, stamp

if TYPE_CHECKING:
    from .account import Brevo

BY_ORDER = Origin("order")


class OrderLine(Struct, rename="camel"):
    product_id: str
    price: float
    quantity: int | UnsetType = UNSET
    quantity_float: float | UnsetType = UNSET
    variant_id: str = ""

    def __post_init__(self) -> None:
        if self.quantity is UNSET and self.quantity_float is UNSET:
            raise ValueError("quantity or quantityFloat is required")


class OrderShape(Struct, rename="camel"):
    id: str
    created_at: datetime
    updated_at: datetime
    status: str
    amount: float
    products: list[OrderLine]
    identifiers: dict[str, str] = {}
    billing: dict[str, str] = {}
    coupons: list[str] = []
    store_id: str = ""
    meta_info: dict[str, str | float | bool] = {}


class CategoryShape(Struct, rename="camel"):
    id: str
    name: str = ""
    url: str = ""
    is_deleted: bool = False
    deleted_at: datetime | UnsetType = UNSET


class ProductShape(CategoryShape):
    sku: str = ""
    image_url: str = ""
    price: float = 0
    alternative_price: float = 0
    stock: float = 0
    categories: list[str] = []
    parent_id: str = ""
    brand: str = ""
    description: str = ""
    meta_info: dict[str, str | float | bool] = {}

    def __post_init__(self) -> None:
        if len(self.meta_info) > 20 or len(msgspec.json.encode(self.meta_info)) > 20_000:
            raise ValueError("metaInfo may hold 20 keys and 20,000 characters")


class Shelf:
    """The items of one kind, by the id that their sender gave them."""

    def __init__(self, account: "Brevo", entity: str) -> None:
        self._account, self.entity = account, entity
        self.items: dict[str, Item] = {}
        self.feed: Feed[Item] = Feed()

    def begin(self) -> Change[Item]:
        return self.feed.begin(stamp(self._account.clock.now()))

    def put(self, data: dict[str, Any], origin: Origin, change: Change[Item]) -> Item:
        item = self.items.get(data["id"])
        before = item.data if item else None
        if item:
            item.data, item.modified_at = data, change.stamp
            change.edited.append(item)
        else:
            item = Item(len(self.items) + 1, data, change.stamp, change.stamp)
            self.items[data["id"]] = item
            change.created.append(item)
        action = "update" if before else "create"
        self._account.journal.record(origin, self.entity, action, data["id"], before, data)
        return item

    def snapshot(self) -> dict[str, dict[str, Any]]:
        return {key: copy(item.data) for key, item in self.items.items()}


class Catalogue(Shelf):
    """Products or categories. An update keeps the fields that it leaves out, isDeleted too."""

    def upsert(self, rows: list[dict[str, Any]], update: bool, origin: Origin) -> tuple[int, int]:
        """All or nothing. Returns how many were created and how many updated."""
        shape = ProductShape if self.entity == "product" else CategoryShape
        checked = msgspec.convert(rows, list[shape])  # type: ignore[valid-type]
        if len({row["id"] for row in rows}) < len(checked):
            raise BrevoError(400, "duplicate_parameter", "The payload repeats an id")
        for row in rows:
            if row["id"] in self.items and not update:
                raise BrevoError(400, "duplicate_parameter", f"The {self.entity} already exists")
            if row["id"] not in self.items and not row.get("name"):
                raise missing("name is required")
        if origin.kind == "batch":
            dropped = self._account.quirks.catalogue_batch_drops
            rows = [row for row in rows if row["id"] not in dropped]
        size, change = len(self.items), self.begin()
        for row in rows:
            old = self.items[row["id"]].data if row["id"] in self.items else {"isDeleted": False}
            known = {name: row[name] for name in shape.__struct_encode_fields__ if name in row}
            self.put(old | known, origin, change)
        created = len(self.items) - size
        return created, len(rows) - created

    def show(self, item: Item) -> dict[str, Any]:
        shown = item.data | {"createdAt": item.created_at, "modifiedAt": item.modified_at}
        if self.entity == "product":
            shown |= {"s3ThumbAnalytics": "", "s3ThumbEditor": ""}
        return shown


class Orders(Shelf):
    def __init__(self, account: "Brevo") -> None:
        super().__init__(account, "order")
        self.batch_ids = count(1)

    def post(self, data: dict[str, Any], origin: Origin, live: bool, change: Change[Item]) -> None:
        account, quirks = self._account, self._account.quirks
        order = msgspec.convert(data, OrderShape)
        buyer = _buyer(order.identifiers)
        if quirks.order_needs_identifier and not any(order.identifiers.values()):
            raise missing("An order needs one of identifiers")
        old = self.items.get(order.id)
        is_older = old and stamp(order.updated_at) < old.own_updated_at
        if is_older and not quirks.older_order_overwrites:
            return
        contact_id = self._contact_id(buyer)
        item = self.put(data, origin, change)
        item.contact_id = contact_id
        item.own_created_at, item.own_updated_at = stamp(order.created_at), stamp(order.updated_at)
        if live and (not old or quirks.order_resend_fires_again):
            account.journal.fire("order", order.id)

    def post_batch(self, rows: list[dict[str, Any]], live: bool) -> None:
        """The shape is checked at once. What is wrong beyond that costs its row, silently."""
        msgspec.convert(rows, list[OrderShape])
        quirks = self._account.quirks
        landing = [row for row in rows if row["id"] not in quirks.order_batch_drops]

        def land() -> None:
            change = self.begin()
            for row in landing:
                with suppress(BrevoError):
                    self.post(row, Origin("batch"), live, change)

        self._account.later(quirks.order_batch_seconds, land)

    def since(self, modified: str, created: str) -> Callable[[Item], bool]:
        """The filter of GET /orders, when it goes by the orders' own times."""
        return lambda item: item.own_updated_at >= modified and item.own_created_at >= created

    def show(self, item: Item) -> dict[str, Any]:
        lines = [
            line | {key: _numeric(line[key]) for key in ("productId", "variantId") if key in line}
            for line in item.data["products"]
        ]
        shown = {"id": _numeric(item.data["id"]), "products": lines, "contact_id": item.contact_id}
        return item.data | shown

    def _contact_id(self, buyer: Edit) -> int | None:
        store = self._account.store
        contact = next(iter(store.holders(buyer).values()), None)
        if contact is None and (buyer.email or buyer.attributes):
            buyer.email_blacklisted = buyer.sms_blacklisted = True
            contact = store.create(buyer, BY_ORDER, store.begin())
        elif contact and contact.email_blacklisted and self._account.quirks.order_resubscribes:
            store.update(contact, Edit(email_blacklisted=False), BY_ORDER, store.begin())
        return contact.id if contact else None


def _buyer(identifiers: dict[str, str]) -> Edit:
    buyer = Edit()
    if email := identifiers.get("email_id"):
        buyer.email = clean_email(email)
    if phone := identifiers.get("phone_id"):
        buyer.attributes["SMS"] = clean_phone(phone)
    if ext_id := identifiers.get("ext_id"):
        buyer.attributes["EXT_ID"] = ext_id
    return buyer


def _numeric(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 19 else text


def check_size(what: str, rows: int, most: int) -> None:
    if not 0 < rows <= most:
        raise invalid(f"Send between 1 and {most} {what}")
