"""Reads a rule's fields and audience from a customer."""

import math
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from tajo_dagster.flows.consent import SUBSCRIBED
from tajo_dagster.rules import Audience, ContactRule, FieldSource
from tajo_dagster.shopify.customers import ADDRESS_FIELDS, Customer, customers, metafield_alias
from tajo_dagster.shopify.nodes import Resource

# A reader gives None or "" for a value that the customer lacks.
Reader = Callable[[Customer], Any]
UNREADABLE = object()

_AUDIENCE_FIELDS = {
    "tags": "tags",
    "exclude_tags": "tags",
    "countries": "country_code",
    "locales": "locale",
    "min_spent": "amount_spent",
    "max_spent": "amount_spent",
    "min_orders": "order_count",
    "max_orders": "order_count",
}


def resource_for(rule: ContactRule) -> Resource[Customer]:
    fields = {source.field for source in rule.fields.values() if source.field}
    fields.update(_AUDIENCE_FIELDS[key] for key in rule.audience.model_dump(exclude_defaults=True))
    if rule.on_delete == "delete":
        fields |= {"first_name", "last_name"}  # they tell a removed address from an erasure
    return customers(fields, _metafields(rule))


def _metafields(rule: ContactRule) -> list[str]:
    return sorted({source.metafield for source in rule.fields.values() if source.metafield})


def readers(rule: ContactRule, zone: ZoneInfo) -> list[tuple[str, Reader]]:
    def day(time: datetime | None) -> str | None:
        return time.astimezone(zone).date().isoformat() if time else None

    special: dict[str, Reader] = {
        "phone": _consented_phone,
        "tags": lambda c: ", ".join(sorted(c.tags)),
        "shopify_id": attrgetter("id"),
        "currency": lambda c: c.amount_spent and c.amount_spent.currency_code,
        "amount_spent": lambda c: c.amount_spent and float(c.amount_spent.amount),
        "order_count": lambda c: float(c.number_of_orders),
        "created_at": lambda c: day(c.created_at),
        "updated_at": lambda c: day(c.updated_at),
        "consent_at": lambda c: day(
            e.marketing_updated_at if (e := c.default_email_address) else None
        ),
    }

    def reader(source: FieldSource) -> Reader:
        if source.metafield:
            return _metafield(metafield_alias(_metafields(rule).index(source.metafield)), source)
        if (field := source.field) is None:
            return lambda customer: source.constant
        if field in ADDRESS_FIELDS:
            return lambda c: c.default_address and getattr(c.default_address, field)
        return special.get(field) or attrgetter(field)

    return [(name, reader(source)) for name, source in rule.fields.items()]


def _consented_phone(customer: Customer) -> str | None:
    """In the form that Brevo reads back."""
    phone = customer.default_phone_number
    if phone and (consent := phone.sms_marketing_consent) and consent.state == SUBSCRIBED:
        return phone.phone_number.removeprefix("+")
    return None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


_CONVERSIONS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "float": _finite,
    "date": lambda text: date.fromisoformat(text[:10]).isoformat(),
    "boolean": lambda text: {"true": True, "false": False}[text.lower()],
}


def _metafield(alias: str, source: FieldSource) -> Reader:
    convert = _CONVERSIONS[source.type]

    def read(customer: Customer) -> Any:
        found = getattr(customer, alias)
        try:
            return convert(found.value.strip()) if found and found.value.strip() else None
        except (ValueError, KeyError):
            return UNREADABLE

    return read


def is_in(audience: Audience, customer: Customer) -> bool:
    tags = {tag.strip().casefold() for tag in customer.tags}
    address, money = customer.default_address, customer.amount_spent
    locale = (customer.locale or "").lower().replace("_", "-") + "-"
    bounded = (
        (audience.min_spent, Decimal(money.amount if money else 0), audience.max_spent),
        (audience.min_orders, Decimal(customer.number_of_orders), audience.max_orders),
    )
    return (
        (not audience.tags or not tags.isdisjoint(audience.tags))
        and tags.isdisjoint(audience.exclude_tags)
        and (not audience.countries or (address and address.country_code) in audience.countries)
        and (not audience.locales or any(locale.startswith(f"{it}-") for it in audience.locales))
        and all(
            (low is None or value >= Decimal(str(low)))
            and (high is None or value <= Decimal(str(high)))
            for low, value, high in bounded
        )
    )
