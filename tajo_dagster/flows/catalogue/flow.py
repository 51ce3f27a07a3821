"""The product and category flows."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import ClassVar

from more_itertools import chunked

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.commerce import ITEM_BATCH, Items, Kind
from tajo_dagster.brevo.limits import BASE_RATES, CALLS_AN_HOUR, HOUR
from tajo_dagster.engine.flow import GONE, Change, Estimate, Reason
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import RejectedError, WaitError
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.catalogue import items
from tajo_dagster.flows.ecommerce import (
    REJECTIONS,
    EcommerceFlow,
    bisect,
    confirm,
    is_in_doubt,
    turn_away,
)
from tajo_dagster.shopify.catalogue import COLLECTIONS, PRODUCTS, Collection, Product
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.nodes import N, Resource
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.records import CONFIRMED, DUE, REFUSED, REJECTED, Record

BATCH_FROM = 10  # fewer products are not worth one of the hour's calls
SINGLES_CHUNK = 20  # ten seconds' worth, so that a run can give way in time
BATCH_SECONDS = 1  # assumed, for estimates

_MARKED = "If Brevo held it, it is marked deleted there."
REASONS = REJECTIONS | {
    GONE: Reason(f"It was deleted in Shopify. {_MARKED}", "Nothing."),
    "archived": Reason(f"The product is archived. {_MARKED}", "Make it active in Shopify."),
    "draft": Reason(f"The product is a draft. {_MARKED}", "Make it active in Shopify."),
}


class CatalogueFlow(EcommerceFlow[N]):
    reasons = REASONS
    kind: ClassVar[Kind]
    resource: Resource[N]

    def __init__(self, run: Run, shopify: Shopify, brevo: Brevo) -> None:
        super().__init__(run, shopify, brevo)
        self.source = ShopifySource(shopify, self.resource)
        self._api = Items(brevo, self.kind)

    def gone(self, stored: Sequence[Record]) -> list[Change]:
        # Their version is the time of the lookup, so a lagging search cannot bring them back.
        variants = self._run.ledger.children(record.id for record in stored).values()
        now = self.source.now()
        return [self._deleted(r, max(now, r.version)) for r in (*stored, *variants)]

    def _deleted(self, stored: Record, at: datetime) -> Change:
        return items.off_sale(self._run.account, stored.id, stored.parent, at, GONE)

    def plan(self, changes: Sequence[Change]) -> None:
        for change in changes:
            record, stored = change.record, change.stored
            if not change.payload["isDeleted"]:
                change.action = "update" if stored and stored.wrote else "create"
                continue
            record.wrote = stored.wrote if stored else None
            is_marked = stored and stored.outcome == CONFIRMED and stored.echo == record.echo
            if _needs_a_look(change) or (record.wrote and not is_marked):
                change.action = "mark deleted"
            elif not record.wrote:
                record.outcome = REFUSED

    def chunks(self, changes: Sequence[Change]) -> list[list[Change]]:
        return [*chunked(changes, ITEM_BATCH)]

    def prepare(self, chunk: Sequence[Change]) -> None:
        self._check_account()
        self._brevo.limits.require(1 + any(map(_needs_a_look, chunk)))

    def deliver(self, chunk: Sequence[Change]) -> None:
        self._look([change for change in chunk if _needs_a_look(change)])
        if unsent := [change for change in chunk if not change.settled]:
            self._send(unsent)

    def _look(self, changes: Sequence[Change]) -> None:
        """Settle those that Brevo already shows, and the deletions of what it never held."""
        held = self._api.by_ids([change.record.id for change in changes]) if changes else {}
        for change in changes:
            record, shown = change.record, held.get(change.record.id)
            if shown:
                record.wrote = record.wrote or shown.get("name")
                change.settled = items.shows(shown, change.payload)
            elif change.payload["isDeleted"]:
                record.outcome, record.wrote, change.settled = REFUSED, None, True

    def _send(self, changes: Sequence[Change]) -> None:
        bisect(self._send_batch, changes)
        self._send_singly(changes)

    def _send_batch(self, changes: Sequence[Change]) -> None:
        if self._api.upsert_all([items.body(change) for change in changes]) == len(changes):
            for change in changes:
                confirm(change)
        else:
            self._look(changes)
            for change in changes:
                change.written = change.settled

    def _send_singly(self, changes: Sequence[Change]) -> None:
        """Those that are not settled yet. Each gets an answer of its own."""
        in_parallel(self._send_one, [change for change in changes if not change.settled])

    def _send_one(self, change: Change) -> None:
        try:
            self._api.upsert(items.body(change))
        except RejectedError as error:
            turn_away(change, REJECTED, error.reason)
        else:
            confirm(change)

    def estimate(self, writes: int) -> Estimate:
        batches = math.ceil(writes / ITEM_BATCH)
        return Estimate(batches, max(batches * BATCH_SECONDS, batches // CALLS_AN_HOUR * HOUR))

    def sample(self, change: Change) -> Mapping[str, object]:
        body = items.body(change)
        return {name: body[name] for name in ("name", "price", "isDeleted") if name in body}

    def look(self, change: Change) -> str:
        shown = self._api.by_ids([change.record.id]).get(change.record.id)
        if shown is None:
            return "Brevo holds no item with this id."
        if shown.get("isDeleted"):
            return "Brevo holds it, marked deleted."
        is_current = items.echo(self._run.account, shown) == change.record.echo
        return f"Brevo holds it{'' if is_current else ', with other values than Shopify has'}."

    def _echoes(self, offset: int) -> tuple[dict[str, int], int]:
        shown, count = self._api.page(offset)
        return {id: items.echo(self._run.account, item) for id, item in shown.items()}, count


class CategoryFlow(CatalogueFlow[Collection]):
    kind, resource = "categories", COLLECTIONS
    has_prices = False

    def assess(self, collections: Sequence[Collection]) -> list[Change]:
        account, domain = self._run.account, self._shopify.shop.domain
        return [
            items.on_sale(account, items.category_item(one, domain), one.updated_at)
            for one in collections
        ]


class ProductFlow(CatalogueFlow[Product]):
    """Single products have a rate limit of their own, so this flow need not wait for the hour."""

    kind, resource = "products", PRODUCTS

    def assess(self, products: Sequence[Product]) -> list[Change]:
        account, changes = self._run.account, []
        for product in products:
            at, reason = product.updated_at, items.OFF_SALE.get(product.status)
            changes += [
                items.off_sale(account, item["id"], item.get("parentId"), at, reason)
                if reason
                else items.on_sale(account, item, at)
                for item in items.product_items(product)
            ]
        versions = {product.id: product.updated_at for product in products}
        present = {change.record.id for change in changes}
        return changes + [
            self._deleted(variant, versions[variant.parent or ""])
            for variant in self._run.ledger.children(versions).values()
            if variant.id not in present
            and not (variant.reason == GONE and variant.outcome in (CONFIRMED, REFUSED))
        ]

    def _batches_left(self) -> float:
        """Even a scheduled run leaves the schedule's share to the syncs that have no other way."""
        spare = self._brevo.limits.spare(beyond_share=True)
        return math.inf if spare is None else max(0, spare - 1)  # one to read a batch back

    def chunks(self, changes: Sequence[Change]) -> list[list[Change]]:
        if not changes:
            return []
        self._check_account()
        batched = int(min(len(changes), self._batches_left() * ITEM_BATCH))
        return [*chunked(changes[:batched], ITEM_BATCH), *chunked(changes[batched:], SINGLES_CHUNK)]

    def prepare(self, chunk: Sequence[Change]) -> None:
        self._brevo.limits.require(any(map(_needs_a_look, chunk)))

    def _send(self, changes: Sequence[Change]) -> None:
        if len(changes) >= BATCH_FROM and self._batches_left():
            with suppress(RejectedError, WaitError):
                self._send_batch(changes)
        self._send_singly(changes)

    def estimate(self, writes: int) -> Estimate:
        rate, batched = BASE_RATES["POST /products"], CALLS_AN_HOUR * ITEM_BATCH
        hours, rest = divmod(writes, batched + int(rate * HOUR))
        batches = math.ceil(min(rest, batched) / ITEM_BATCH)
        singles = max(0, rest - batched)
        requests = hours * (CALLS_AN_HOUR + int(rate * HOUR)) + batches + singles
        return Estimate(requests, hours * HOUR + batches * BATCH_SECONDS + singles / rate)


def _needs_a_look(change: Change) -> bool:
    """A repair looks before it deletes, since Brevo may not hold the item."""
    is_repair = change.stored is not None and change.stored.outcome == DUE
    return is_in_doubt(change) or (is_repair and change.payload["isDeleted"])
