"""The consent filter and the mapping: from a Shopify order to what Brevo should hold."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.json import encode

from tajo_dagster.brevo.commerce import ShownOrder
from tajo_dagster.brevo.contacts import Values, stamp
from tajo_dagster.engine.flow import Change
from tajo_dagster.flows import consent
from tajo_dagster.rules import OrderRule
from tajo_dagster.shopify.client import Shop
from tajo_dagster.shopify.orders import LineItem, Order
from tajo_dagster.store.accounts import Account
from tajo_dagster.store.contacts import Contact
from tajo_dagster.store.records import CONFIRMED, Record


class Sale(msgspec.Struct, gc=False):
    """A change's payload. It lives in memory only."""

    order: Order
    body: Values  # all but who the buyer is
    email: str | None
    no_consent: str | None  # why the buyer may not be mailed
    exclusion: str | None  # why the rule leaves the order out
    # What delivery has learnt so far
    is_live: bool = False
    address: str | None = None  # the contact that the order goes to; None if unlinked
    contact: Contact | None = None  # as it was just before the order went
    creates_block: bool = False  # Brevo will create that contact, blocked
    was_missed: bool = False  # others of its batch landed, and it did not

    @property
    def customer(self) -> str | None:
        return self.order.customer.id if self.order.customer else None


class Mapper:
    def __init__(self, rule: OrderRule, account: Account, shop: Shop) -> None:
        self._rule, self._account, self._shop = rule, account, shop

    def assess(self, order: Order) -> Change:
        hashed, body = self._account.hash, self._body(order)
        record = Record(order.id, order.updated_at, 0, CONFIRMED)
        no_consent: str | None = "guest"
        email = order.email
        if order.customer:
            # Consent is given for the customer's address. The order's own may be an old one.
            current = order.customer.default_email_address
            no_consent = consent.refusal(current, self._rule.opt_in)
            email = current.email_address if current else None
            if current:
                record.consent = current.marketing_state
                record.opt_in = current.marketing_opt_in_level
                record.consent_at = current.marketing_updated_at
        email = email.strip().lower() if email else None
        record.identity = self._account.email(email) if email else None
        sale = Sale(order, body, email, no_consent, self._exclusion(order, no_consent))
        # Lines count by their own ids, so that deleting a product does not rewrite its orders.
        lines = sorted((line.id, line.current_quantity, _price(line)) for line in order.line_items)
        sold = body | {"updatedAt": None, "products": lines, "billing": None}
        record.wrote = f"{hashed(encode(sold))} {hashed(encode(body['billing']))}"
        record.echo = _echo(self._account, order.updated_at, body["status"], body["amount"])
        record.digest = hashed(encode((record.wrote, sale.exclusion, no_consent, email)))
        return Change(record, sale)

    def _exclusion(self, order: Order, no_consent: str | None) -> str | None:
        if order.test and not self._rule.test_orders:
            return "test_order"
        if order.current_total_price_set.shop_money.currency_code != self._shop.currency:
            return "other_currency"
        return no_consent if self._rule.buyers == "consenting" else None

    def _body(self, order: Order) -> Values:
        status = "cancelled" if order.cancelled_at else order.display_financial_status or "pending"
        return {
            "id": order.id,
            "createdAt": stamp(order.created_at),
            "updatedAt": stamp(order.updated_at),
            "status": status.lower(),
            "amount": float(order.current_total_price_set.shop_money.amount),
            "storeId": self._shop.domain,
            "products": _products(order.line_items),
            "coupons": order.discount_codes,
            "billing": _billing(order),
            "metaInfo": {
                "name": order.name,
                "refunded": f"{float(order.total_refunded_set.shop_money.amount):.2f}",
            },
        }


def _price(line: LineItem) -> float:
    return float(line.discounted_unit_price_after_all_discounts_set.shop_money.amount)


def _products(lines: Sequence[LineItem]) -> list[Values]:
    """What the buyer still has. An order with nothing left shows what was ordered."""
    kept = [(line, line.current_quantity) for line in lines if line.current_quantity]
    return [
        {
            "productId": line.product.id if line.product else f"line-{line.id}",
            **({"variantId": line.variant.id} if line.variant else {}),
            "quantity": quantity,
            "price": _price(line),
        }
        for line, quantity in kept or [(line, line.quantity) for line in lines]
    ]


def _billing(order: Order) -> Values:
    """Without the phone, by which Brevo might find or create another contact."""
    values: Values = {"paymentMethod": ", ".join(order.payment_gateway_names)}
    if place := order.billing_address:
        values |= {
            "address": ", ".join(filter(None, (place.address1, place.address2))),
            "city": place.city,
            "region": place.province,
            "postCode": place.zip,
            "country": place.country,
            "countryCode": place.country_code,
        }
    return {name: value for name, value in values.items() if value}


def _echo(account: Account, updated_at: datetime, status: str, amount: float) -> int:
    return account.hash(f"{int(updated_at.timestamp())} {status} {amount:.2f}".encode())


def echoes(account: Account, shown: Sequence[ShownOrder]) -> dict[str, int]:
    """The digest of each order as Brevo lists it, to compare with a record's."""
    return {str(o.id): _echo(account, o.updated_at, o.status, o.amount) for o in shown}
