"""Endpoints for e-commerce."""

import re
from typing import Any
from urllib.parse import unquote

import msgspec

from ..wire import Reply, Request, json_reply
from .account import Brevo
from .commerce import Catalogue, check_size
from .errors import BrevoError, invalid, not_found
from .journal import Origin
from .routing import Routes, changed_rows, named_rows, page, since, visible_until

routes = Routes()
ORDER_BATCH_BYTES = 5_000_000
Rows = list[dict[str, Any]]


class OrderBatch(msgspec.Struct):
    orders: Rows
    historical: bool = True


class CatalogueBatch(msgspec.Struct, rename="camel"):
    products: Rows = []
    categories: Rows = []
    update_enabled: bool = False


def _require_active(account: Brevo) -> None:
    if account.active_from is None or account.clock.time() < account.active_from:
        raise BrevoError(403, "permission_denied", "eCommerce is not activated")


def _catalogue(account: Brevo, name: str) -> Catalogue:
    _require_active(account)
    return account.product_shelf if name == "products" else account.category_shelf


def _object(request: Request) -> dict[str, Any]:
    return msgspec.json.decode(request.body, type=dict[str, Any])


@routes.on("POST", "/ecommerce/activate")
def activate(account: Brevo, request: Request) -> Reply:
    if account.active_from is None:
        account.active_from = account.clock.time() + account.quirks.activation_seconds
    return Reply(200)


@routes.on("GET", "/ecommerce/config/displayCurrency")
def get_currency(account: Brevo, request: Request) -> Reply:
    _require_active(account)
    if account.currency is None:
        raise invalid("No display currency is set")
    return json_reply(200, {"code": account.currency})


@routes.on("POST", "/ecommerce/config/displayCurrency")
def set_currency(account: Brevo, request: Request) -> Reply:
    _require_active(account)
    code = str(_object(request).get("code"))
    if not re.fullmatch("[A-Z]{3}", code):
        raise BrevoError(422, "invalid_parameter", "Invalid ISO 4217 currency code")
    account.currency = code
    return json_reply(200, {"code": code})


@routes.on("POST", "/orders/status")
def post_order(account: Brevo, request: Request) -> Reply:
    _require_active(account)
    shelf = account.order_shelf
    shelf.post(_object(request), Origin("single"), live=True, change=shelf.begin())
    return Reply(204)


@routes.on("POST", "/orders/status/batch")
def post_orders(account: Brevo, request: Request) -> Reply:
    _require_active(account)
    if len(request.body) > ORDER_BATCH_BYTES:
        raise invalid("The batch is larger than 5 MB")
    batch = msgspec.json.decode(request.body, type=OrderBatch)
    check_size("orders", len(batch.orders), 1000)
    account.order_shelf.post_batch(batch.orders, live=not batch.historical)
    number = next(account.order_shelf.batch_ids)
    return json_reply(202, {account.quirks.batch_id_key: number, "count": len(batch.orders)})


@routes.on("GET", "/orders")
def list_orders(account: Brevo, request: Request) -> Reply:
    _require_active(account)
    shelf = account.order_shelf
    if account.quirks.order_filter_clock == "brevo":
        rows = changed_rows(account, request, shelf.feed)
    else:
        times = (since(request, "modifiedSince"), since(request, "createdSince"))
        rows = shelf.feed.view(times, shelf.since(*times), "", visible_until(account))
    return page(account, request, "orders", rows, 100, shelf.show)


@routes.on("POST", "/(products|categories)")
def post_item(account: Brevo, request: Request, name: str) -> Reply:
    shelf, row = _catalogue(account, name), _object(request)
    created, _ = shelf.upsert([row], row.get("updateEnabled") is True, Origin("single"))
    return json_reply(201, {"id": shelf.items[row["id"]].id}) if created else Reply(204)


@routes.on("POST", "/(products|categories)/batch")
def post_items(account: Brevo, request: Request, name: str) -> Reply:
    shelf = _catalogue(account, name)
    batch = msgspec.json.decode(request.body, type=CatalogueBatch)
    rows = getattr(batch, name)
    check_size(name, len(rows), 100)
    created, updated = shelf.upsert(rows, batch.update_enabled, Origin("batch"))
    return json_reply(201, {"createdCount": created, "updatedCount": updated})


@routes.on("GET", "/(products|categories)")
def list_items(account: Brevo, request: Request, name: str) -> Reply:
    shelf = _catalogue(account, name)
    ids, deleted = set(request.params.get("ids", ())), request.param("isDeleted")
    if ids:
        rows = named_rows(account, request, map(shelf.items.get, ids))
    else:
        rows = changed_rows(account, request, shelf.feed)
    if deleted:
        rows = [row for row in rows if row.data["isDeleted"] == (deleted == "true")]
    return page(account, request, name, rows, 1000 if name == "products" else 100, shelf.show)


@routes.on("GET", "/(products|categories)/([^/]+)")
def get_item(account: Brevo, request: Request, name: str, key: str) -> Reply:
    shelf = _catalogue(account, name)
    if (item := shelf.items.get(unquote(key))) is None:
        raise not_found(shelf.entity.title())
    return json_reply(200, shelf.show(item))
