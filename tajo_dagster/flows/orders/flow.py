"""The order flow: which orders go, which of them go live, and in what chunks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from more_itertools import chunked
from msgspec.json import encode
from msgspec.structs import replace

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.commerce import (
    ORDER_BATCH,
    ORDER_BATCH_BYTES,
    ORDER_PAGE,
    OrderQuery,
    Orders,
)
from tajo_dagster.brevo.contacts import IDS_PER_CALL
from tajo_dagster.brevo.limits import BASE_RATES, CALLS_AN_HOUR, HOUR
from tajo_dagster.engine.flow import GONE, Change, Estimate
from tajo_dagster.engine.run import Run
from tajo_dagster.engine.syncing import SCHEDULED
from tajo_dagster.flows.ecommerce import EcommerceFlow, turn_away
from tajo_dagster.flows.orders.buyers import UNLINKED, Buyers
from tajo_dagster.flows.orders.readback import THOROUGH, ReadBack
from tajo_dagster.flows.orders.reasons import LEFT, REASONS
from tajo_dagster.flows.orders.sales import Mapper, echoes
from tajo_dagster.flows.orders.sending import WAITS, Sender, needs_a_look
from tajo_dagster.rules import OrderRule
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.orders import ORDERS, Order
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.cursors import Cursor
from tajo_dagster.store.database import array
from tajo_dagster.store.records import CONFIRMED, DUE, REFUSED, Record

LIVE_FOR = timedelta(hours=24)
VISIBLE_FOR = timedelta(days=60)
# Few, so that little time passes between the look at a buyer's contact and the order.
LIVE_CHUNK = 10
BATCH_OVERHEAD = 2  # hourly calls: the batch itself, and one look that comes too early
IDENTIFIER_BYTES = 300


class OrderFlow(EcommerceFlow[Order]):
    reasons = REASONS
    history_on_request = True

    def __init__(self, run: Run, shopify: Shopify, brevo: Brevo) -> None:
        super().__init__(run, shopify, brevo)
        rule = run.sync.rule
        assert isinstance(rule, OrderRule)
        self.source = ShopifySource(shopify, ORDERS)
        self._api = Orders(brevo)
        self._mapper = Mapper(rule, run.account, shopify.shop)
        self._buyers = Buyers(run, rule, shopify, brevo)
        self._sender = Sender(run, brevo, self._buyers)

    def start(self) -> None:
        self._buyers.restore_blocks()

    def visible_since(self) -> datetime | None:
        sees_all = "read_all_orders" in self._shopify.shop.scopes
        return None if sees_all else self.source.now() - VISIBLE_FOR

    def assess(self, items: Sequence[Order]) -> list[Change]:
        return [self._mapper.assess(order) for order in items]

    def gone(self, stored: Sequence[Record]) -> list[Change]:
        # The version stays: the order may only be hidden, and come back with read_all_orders.
        return [Change(Record(record.id, record.version, 1, REFUSED, GONE)) for record in stored]

    def plan(self, changes: Sequence[Change]) -> None:
        for change in changes:
            record, stored, sale = change.record, change.stored, change.payload
            if sale is None:
                turn_away(change, REFUSED, GONE)
            elif stored and stored.outcome == CONFIRMED and _is_as_sent(record, stored):
                turn_away(change, CONFIRMED, stored.reason)  # only the buyer has changed
            elif sale.exclusion:
                turn_away(change, REFUSED, sale.exclusion)
        self._buyers.screen([change for change in changes if not change.settled])
        going = [change for change in changes if not change.settled]
        self._choose_live(going)
        for change in going:
            if not change.settled:
                change.action = "send live" if change.payload.is_live else "send muted"

    def _choose_live(self, changes: Sequence[Change]) -> None:
        run, start = self._run, self._run.ledger.schedule_start
        if start is None or not changes:
            return
        too_old = self.source.now() - LIVE_FOR
        new = {
            change.record.id: change
            for change in changes
            if (order := change.payload.order).created_at >= start
            # An order imported from another platform is new, but was processed long ago.
            and min(order.created_at, order.processed_at) > too_old
            and not (change.stored and change.stored.wrote)
        }
        for tried in run.ledger.column(
            "accounts.tried_live", account=run.account.id, ids=array(new)
        ):
            del new[tried]
        only_compares = run.request.kind == "reconcile" and not run.request.repair
        if run.request.kind == "scheduled" or only_compares:
            for change in new.values():
                change.payload.is_live = True
        elif new:
            self._leave_to_schedule(list(new.values()))

    def _leave_to_schedule(self, changes: Sequence[Change]) -> None:
        """As `due`, which the next scheduled run reads by id, wherever its cursor is."""
        weighs_again = Cursor(self._run.ledger, SCHEDULED).rule != self._run.sync.digest
        for change in changes:
            if weighs_again or not change.stored or change.stored.outcome != REFUSED:
                # A write in doubt stays so, or the schedule would not look before it sends.
                if change.stored and needs_a_look(change):
                    change.record, change.settled = replace(change.stored), True
                else:
                    turn_away(change, DUE, LEFT)
                    change.record.digest = 0

    def chunks(self, changes: Sequence[Change]) -> list[list[Change]]:
        if not changes:
            return []
        self._check_account()
        live = [change for change in changes if change.payload.is_live]
        muted = [change for change in changes if not change.payload.is_live]
        return [*chunked(live, LIVE_CHUNK), *_batches(muted, self._brevo.limits.spare())]

    def prepare(self, chunk: Sequence[Change]) -> None:
        calls = _pages(sum(map(needs_a_look, chunk)))
        if not chunk[0].payload.is_live:
            calls += BATCH_OVERHEAD + _pages(len(chunk))
        self._brevo.limits.require(calls)

    def deliver(self, chunk: Sequence[Change]) -> None:
        self._sender.deliver(chunk)

    def estimate(self, writes: int) -> Estimate:
        batches, lookups = math.ceil(writes / ORDER_BATCH), 2 * math.ceil(writes / IDS_PER_CALL)
        hourly = batches + _pages(writes)
        hours = hourly // CALLS_AN_HOUR
        working = batches * WAITS[0] + lookups / BASE_RATES["/contacts"]
        return Estimate(hourly + lookups, max(hours * HOUR, working))

    def sample(self, change: Change) -> Mapping[str, object]:
        body = change.payload.body
        shown = {name: body[name] for name in ("createdAt", "status", "amount")}
        return {"email": change.payload.email or "", **shown, "lines": len(body["products"])}

    def look(self, change: Change) -> str:
        if change.payload is None:
            return "Brevo cannot be asked for an order by its id alone."
        # Brevo may hold an earlier version, which a filter on this one's time would hide.
        order = change.payload.order
        as_placed = replace(change.payload, order=replace(order, updated_at=order.created_at))
        read_back = ReadBack(self._api, self._run.account)
        shown = read_back.search([Change(change.record, as_placed)], THOROUGH)
        if not shown:
            return "Brevo does not list this order among those of its time."
        sent = (change.record.echo, change.stored and change.stored.echo)
        is_current = shown[order.id] in sent
        return (
            f"Brevo holds this order{'' if is_current else ', with other values than were sent'}."
        )

    def _echoes(self, offset: int) -> tuple[dict[str, int], int]:
        page = self._api.page(OrderQuery("asc"), offset)
        return echoes(self._run.account, page.orders), page.count


def _is_as_sent(record: Record, stored: Record) -> bool:
    """`wrote` is a digest of the sale, then one of the billing, which an unlinked order lacks."""
    parts = 1 if stored.reason == UNLINKED else 2
    return str(record.wrote).split()[:parts] == str(stored.wrote).split()[:parts]


def _pages(orders: int) -> int:
    return math.ceil(orders / ORDER_PAGE)


def _batches(changes: Sequence[Change], spare: int | None) -> Iterator[list[Change]]:
    """The last batch of the hour is cut to what can still be read back."""
    batch: list[Change] = []
    size, calls = 0, math.inf if spare is None else spare
    for change in changes:
        weight = len(encode(change.payload.body)) + IDENTIFIER_BYTES
        room = (calls - BATCH_OVERHEAD) * ORDER_PAGE
        if batch and (len(batch) in (ORDER_BATCH, room) or size + weight > ORDER_BATCH_BYTES):
            yield batch
            calls -= 1 + _pages(len(batch))
            batch, size = [], 0
        batch.append(change)
        size += weight
    if batch:
        yield batch
