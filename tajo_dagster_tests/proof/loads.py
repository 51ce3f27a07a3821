"""Every flow and path, each with work waiting for its next run."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tajo_dagster.operations.runs import work
from tajo_dagster.store.attempts import Attempts
from tajo_dagster_tests.proof.oracle import Oracle, consents

CONTACTS, ORDERS, PRODUCTS, CATEGORIES = SYNCS = [
    f"acme/{name}" for name in ("contacts", "orders", "products", "categories")
]


def _change_contacts(shop, size):
    first, second, *rest = filter(consents, shop.customers)
    shop.unsubscribe(first)
    shop.update_customer(second, email="moved@example.com")
    shop.update_customer(rest[0], last_name="Changed")
    _add_customers(shop, size)


def _edit_customers(shop, size):
    for customer in list(filter(consents, shop.customers))[:size]:
        shop.update_customer(customer, last_name="Changed")


def _add_customers(shop, size):
    for _ in range(size):
        shop.add_customer()


def _place_orders(shop, size):
    """The last buyer is new, so that the order sync has to make the contact."""
    known = list(filter(consents, shop.customers))
    for buyer in (*known[: size - 1], shop.add_customer()):
        shop.add_order(buyer, lines=2)


def _place_old_orders(shop, size):
    _place_orders(shop, size)
    shop.clock.advance(days=2)


def _change_products(shop, size):
    shop.update_product(shop.products[0], status="ARCHIVED")
    shop.update_variant(shop.products[1].variants[0], price=1)
    for _ in range(size):
        shop.add_product(variants=2)


def _change_collections(shop, size):
    shop.update_collection(shop.collections[0], title="Changed")
    for _ in range(size):
        shop.add_collection()


@dataclass(frozen=True)
class Load:
    sync: str
    change: Callable
    size: int
    write: str  # the path of its writes, as a pattern

    @property
    def writes(self):
        """The arguments of a fault that meets this path's writes."""
        return {"path": self.write, "when": lambda request: request.method != "GET"}

    def prepare(self, tajo, **policy):
        return Prepared(self, tajo, policy)


class Prepared:
    """A published sync that has had its first run, and a shop that has changed since."""

    def __init__(self, load, tajo, policy):
        self.load, self.tajo, self.sync = load, tajo, load.sync
        box = tajo.box
        box.shop.populate(customers=40, products=3, collections=2)
        self.oracle = Oracle(box)
        for sync in dict.fromkeys([CONTACTS, self.sync] if self.sync == ORDERS else [self.sync]):
            tajo.publish(sync, policy=policy)
            tajo.run(sync)
        box.clock.advance(minutes=20)
        self.mark, self.began, self.watermark = tajo.mark(), box.shop.now(), self.watermark_now()
        load.change(box.shop, load.size)
        self.oracle.observe()
        box.clock.advance(minutes=1)
        box.requests.clear()

    def watermark_now(self):
        return self.tajo.cursor(self.sync).watermark

    def ticket(self, **options):
        return self.tajo.ticket(self.sync, **options)

    def attempt(self):
        return self.tajo.attempt(self.sync)

    def run(self):
        return self.tajo.run(self.sync)

    def retry(self, failed):
        return retry(self.tajo, failed)

    def accepted_writes(self):
        return [
            request
            for request in self.tajo.box.requests
            if request.method != "GET"
            and re.search(self.load.write, request.path)
            and request.status in range(200, 300)
        ]

    def open_reservations(self):
        return self.tajo.ledger(self.sync).rows("records.open_reservations")

    def check(self):
        """Nothing is lost, and nothing was written twice."""
        self.tajo.box.brevo.finish_pending()
        self.oracle.check_journal()
        self.oracle.check_written_once(self.mark)
        self.oracle.check_delivered(rule_of(self.tajo, self.sync), self.began)


def retry(tajo, summary):
    """Makes the attempt that follows this one, after its wait."""
    tajo.sleep(max(0, summary.next.seconds))
    return work(tajo.services, Attempts(tajo.database).get(summary.next.ticket))


def rule_of(tajo, sync):
    workspace, name = sync.split("/")
    return tajo.documents[workspace]["syncs"][name]


LOADS = {
    "contacts-single": Load(CONTACTS, _change_contacts, 4, r"/contacts(/\d+)?$"),
    "contacts-import-new": Load(CONTACTS, _add_customers, 28, "/contacts/import$"),
    "contacts-import-edits": Load(CONTACTS, _edit_customers, 28, "/contacts/import$"),
    "orders-live": Load(ORDERS, _place_orders, 4, "/orders/status$"),
    "orders-batch": Load(ORDERS, _place_old_orders, 30, "/orders/status/batch$"),
    "products-single": Load(PRODUCTS, _change_products, 1, "/products$"),
    "products-batch": Load(PRODUCTS, _change_products, 40, "/products/batch$"),
    "categories": Load(CATEGORIES, _change_collections, 110, "/categories/batch$"),
}
every_load = pytest.mark.parametrize("load", LOADS.values(), ids=LOADS)
