"""A shop's ordinary day, one seeded change at a time."""

from collections.abc import Callable, Mapping
from random import Random
from typing import TYPE_CHECKING

from .shopify.records import Customer
from .shopify.shop import PLACES, Shop
from .shopify.table import R, Table

if TYPE_CHECKING:
    from .sandbox import Sandbox

WEIGHTS = {
    "new_customer": 20,
    "edit_customer": 15,
    "change_email": 2,
    "unsubscribe": 5,
    "resubscribe": 3,
    "erase_customer": 1,
    "opt_out_in_brevo": 1,
    "order": 25,
    "guest_order": 2,
    "refund": 3,
    "cancel": 2,
    "stock": 12,
    "price": 3,
    "new_product": 2,
    "archive_product": 1,
    "rename_collection": 1,
}


class Activity:
    """`weights` overrides those in WEIGHTS; 0 switches a kind of change off."""

    def __init__(
        self,
        sandbox: "Sandbox",
        seed: int = 0,
        weights: Mapping[str, int] | None = None,
        shop: Shop | None = None,
    ) -> None:
        self._shop, self._brevo = shop or sandbox.shop, sandbox.brevo
        self._random = Random(seed)
        self._weights = WEIGHTS | dict(weights or {})
        if unknown := self._weights.keys() - WEIGHTS.keys():
            raise ValueError(f"Unknown changes {sorted(unknown)}: use {', '.join(WEIGHTS)}.")

    def step(self) -> str:
        """Make one change and name it, or say "nothing" if the shop offers no chance of one."""
        with self._shop.lock:
            for name in self._random.choices([*self._weights], [*self._weights.values()], k=50):
                if getattr(self, f"_{name}")():
                    return name
        return "nothing"

    def _pick(self, table: Table[R], fits: Callable[[R], object] = bool) -> R | None:
        drawn = map(table.live.get, self._random.choices(table.ids, k=20) if table.ids else ())
        return next((record for record in drawn if record and fits(record)), None)

    def _customer(self, state: str | None = None) -> Customer | None:
        table = self._shop.customer_table
        return self._pick(table, lambda one: one.email and state in (None, one.email_state))

    def _new_customer(self) -> object:
        shop, random = self._shop, self._random
        city, country, code, locale = random.choice(PLACES)
        number = len(shop.customer_table.ids) + 1
        return shop.add_customer(
            email_state="SUBSCRIBED" if random.random() < 0.8 else "NOT_SUBSCRIBED",
            phone=None if number % 3 else shop.phone_number(number // 3),
            address={"city": city, "country": country, "country_code": code},
            locale=locale,
        )

    def _edit_customer(self) -> object:
        one, name = self._customer(), f"Edited{self._random.randrange(10**6)}"
        return one and self._shop.update_customer(one, last_name=name)

    def _change_email(self) -> object:
        one, tag = self._customer(), self._random.randrange(10**6)
        return one and self._shop.update_customer(
            one, email=f"{self._shop.name}-{one.number}.{tag}@example.com"
        )

    def _unsubscribe(self) -> object:
        return (one := self._customer("SUBSCRIBED")) and self._shop.unsubscribe(one)

    def _resubscribe(self) -> object:
        return (one := self._customer("UNSUBSCRIBED")) and self._shop.subscribe(one)

    def _erase_customer(self) -> object:
        return (one := self._customer()) and self._shop.erase_customer(one)

    def _opt_out_in_brevo(self) -> object:
        one = self._customer("SUBSCRIBED")
        with self._brevo.settled():
            contact = self._brevo.contact(one.email) if one and one.email else None
            return contact and self._brevo.opt_out(contact)

    def _order(self) -> object:
        one, lines = self._customer(), self._random.randint(1, 3)
        return one and self._shop.add_order(one, lines=lines, shipping=5)

    def _guest_order(self) -> object:
        return self._shop.add_order(email=f"guest-{self._random.randrange(10**6)}@example.com")

    def _refund(self) -> object:
        one = self._pick(self._shop.order_table, lambda order: order.current_total)
        return one and self._shop.refund_order(one, self._random.choice((None, 3)))

    def _cancel(self) -> object:
        one = self._pick(self._shop.order_table, lambda order: not order.cancelled_at)
        return one and self._shop.cancel_order(one, refund=self._random.random() < 0.7)

    def _edit_variant(self, **fields: object) -> object:
        one = self._pick(self._shop.product_table)
        return one and self._shop.update_variant(
            self._random.choice(one.variants), touch=True, **fields
        )

    def _stock(self) -> object:
        return self._edit_variant(inventory_quantity=self._random.randrange(50))

    def _price(self) -> object:
        return self._edit_variant(price=self._random.randrange(500, 12_000) / 100)

    def _new_product(self) -> object:
        home = self._pick(self._shop.collection_table)
        variants = self._random.randint(1, 3)
        return self._shop.add_product(variants=variants, collections=[home] if home else [])

    def _archive_product(self) -> object:
        one = self._pick(self._shop.product_table, lambda product: product.status == "ACTIVE")
        return one and self._shop.update_product(one, status="ARCHIVED")

    def _rename_collection(self) -> object:
        one = self._pick(self._shop.collection_table)
        title = f"Sample collection {self._random.randrange(10**6)}"
        return one and self._shop.update_collection(one, title=title)
