"""The mapping: from products, variants and collections to what Brevo should hold."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec.json import encode

from tajo_dagster.brevo.contacts import Values, stamp
from tajo_dagster.engine.flow import Change
from tajo_dagster.shopify.catalogue import Collection, Product, Variant
from tajo_dagster.store.accounts import Account
from tajo_dagster.store.records import CONFIRMED, Record

OFF_SALE = {"ARCHIVED": "archived", "DRAFT": "draft"}
BRAND_LENGTH, DESCRIPTION_LENGTH = 128, 3000
# What empties a field in an update, which would otherwise keep its value.
_BLANKS: Values = {"alternativePrice": 0} | dict.fromkeys(
    ("sku", "url", "imageUrl", "brand", "description"), ""
)
# The fields that Brevo is known to list as they were sent.
_LISTED = ("name", "url", "sku", "price", "categories", "parentId")

_CONTROLS = re.compile(r"[\x00-\x1f]")  # the ledger takes none


def product_items(product: Product) -> list[Values]:
    """The product, then each of its variants. None stands for a value that is absent."""
    variants = sorted(product.variants, key=lambda variant: (float(variant.price), variant.id))
    shared = {
        "name": product.title,
        "url": product.online_store_url,
        "imageUrl": product.image_url,
        "categories": sorted(collection.id for collection in product.collections),
        "brand": product.vendor[:BRAND_LENGTH] or None,
    }
    description = product.description[:DESCRIPTION_LENGTH] or None
    items = [{"id": product.id, **shared, **_offer(variants), "description": description}]
    for variant in variants:
        item = {"id": variant.id, "parentId": product.id, **shared, **_offer([variant])}
        if not product.has_only_default_variant:
            item["name"] = f"{product.title} - {variant.title}"
        item["url"] = product.online_store_url and f"{item['url']}?variant={variant.id}"
        item["imageUrl"] = variant.image_url or product.image_url
        items.append(item)
    return items


def _offer(variants: Sequence[Variant]) -> Values:
    """The first variant's price, with the stock of them all."""
    if not variants:
        return {}
    first = variants[0]
    stocks = [max(0, v.inventory_quantity) for v in variants if v.inventory_quantity is not None]
    return {
        "sku": first.sku or None if len(variants) == 1 else None,
        "price": float(first.price),
        "alternativePrice": float(first.compare_at_price) if first.compare_at_price else None,
        "stock": sum(stocks) if stocks else None,
    }


def category_item(collection: Collection, domain: str) -> Values:
    url = f"https://{domain}/collections/{collection.handle}"
    return {"id": collection.id, "name": collection.title, "url": url}


def on_sale(account: Account, item: Values, version: datetime) -> Change:
    item["isDeleted"] = False
    record = Record(item["id"], version, account.hash(encode(item)), CONFIRMED)
    record.parent, record.wrote = item.get("parentId"), _CONTROLS.sub(" ", item["name"])
    record.echo = echo(account, item)
    return Change(record, item)


def off_sale(account: Account, id: str, parent: str | None, at: datetime, reason: str) -> Change:
    item = {"id": id, "isDeleted": True, "deletedAt": stamp(at)}
    digest = account.hash(encode((id, reason)))
    record = Record(id, at, digest, CONFIRMED, reason, echo=echo(account, item), parent=parent)
    return Change(record, item)


def body(change: Change) -> Values:
    """Blanks are sent only where there may be something to empty."""
    blanks = _BLANKS if change.stored else {}
    item = {n: blanks.get(n) if value is None else value for n, value in change.payload.items()}
    return {"name": change.record.wrote} | {n: v for n, v in item.items() if v is not None}


def shows(shown: Values, item: Values) -> bool:
    """Whether Brevo already holds every value of this item."""
    if item["isDeleted"]:
        return bool(shown.get("isDeleted"))
    kept = (name for name, value in item.items() if value is not None or name in _BLANKS)
    return all(_plain(shown.get(name)) == _plain(item[name]) for name in kept)


def echo(account: Account, item: Values) -> int:
    """The digest of an item, as sent or as Brevo lists it."""
    values = None if item.get("isDeleted") else [_plain(item.get(name)) for name in _LISTED]
    return account.hash(encode(values))


def _plain(value: object) -> object:
    if isinstance(value, list):
        return sorted(map(str, value)) or None
    return (float(value) if type(value) is int else value) or None
