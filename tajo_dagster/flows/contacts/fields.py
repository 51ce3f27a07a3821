"""Reads a rule's fields and audience from a customer."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import compress, repeat
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.json import encode

from tajo_dagster.flows.consent import SUBSCRIBED
from tajo_dagster.rules import Audience, ContactRule, FieldSource
from tajo_dagster.shopify.customers import ADDRESS_FIELDS, Customer, customers, metafield_alias
from tajo_dagster.shopify.nodes import Resource

Column = list[Any]  # one value per customer, or None for one who lacks it
Reader = Callable[[Sequence[Customer]], Column]
_UNREADABLE = object()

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


class Fields:
    """Reads one field of many customers at a time, which is twice as fast as the other way."""

    def __init__(self, rule: ContactRule, zone: ZoneInfo) -> None:
        self._readers = _readers(rule, zone)
        self._metafields = [
            at for at, source in enumerate(rule.fields.values()) if source.metafield
        ]
        names = {f"field{at}": name for at, name in enumerate(rule.fields)}
        self._shape = msgspec.defstruct(
            "Values", [(n, Any, None) for n in names], rename=names, omit_defaults=True, gc=False
        )
        self._names = lru_cache(1024)(lambda *has: ",".join(compress(rule.fields, has)) or None)

    def of(self, customers: Sequence[Customer]) -> Iterator[tuple[bytes, str | None, str | None]]:
        """Each one's values as JSON, their names, and why one was left out."""
        if not self._readers:
            return repeat((b"{}", None, None))
        columns = [read(customers) for read in self._readers]
        flaws: list[str | None] = [None] * len(customers)
        for column in map(columns.__getitem__, self._metafields):
            for at, value in enumerate(column):
                if value is _UNREADABLE:
                    column[at], flaws[at] = None, "unreadable_metafield"
        values = map(encode, map(self._shape, *columns))
        names = map(self._names, *[[value is not None for value in column] for column in columns])
        return zip(values, names, flaws, strict=True)


def _readers(rule: ContactRule, zone: ZoneInfo) -> list[Reader]:
    def days(times: Iterable[datetime | None]) -> Column:
        return [time and time.astimezone(zone).date().isoformat() for time in times]

    special: dict[str, Reader] = {
        "phone": _consented_phones,
        "tags": lambda part: [", ".join(sorted(c.tags)) or None for c in part],
        "shopify_id": lambda part: [c.id for c in part],
        "currency": lambda part: [
            ((m := c.amount_spent) and m.currency_code) or None for c in part
        ],
        "amount_spent": lambda part: [(m := c.amount_spent) and float(m.amount) for c in part],
        "order_count": lambda part: [float(c.number_of_orders) for c in part],
        "created_at": lambda part: days(c.created_at for c in part),
        "updated_at": lambda part: days(c.updated_at for c in part),
        "consent_at": lambda part: days(
            e.marketing_updated_at if (e := c.default_email_address) else None for c in part
        ),
    }

    def reader(source: FieldSource) -> Reader:
        if source.metafield:
            return _metafield(metafield_alias(_metafields(rule).index(source.metafield)), source)
        if (field := source.field) is None:
            return lambda part: [source.constant] * len(part)
        if field in ADDRESS_FIELDS:
            return lambda part: [getattr(c.default_address, field, "") or None for c in part]
        return special.get(field) or (lambda part: [getattr(c, field) or None for c in part])

    return [reader(source) for source in rule.fields.values()]


def _consented_phones(customers: Sequence[Customer]) -> Column:
    """In the form that Brevo reads back."""
    return [
        phone.phone_number.removeprefix("+") or None
        if (phone := customer.default_phone_number)
        and (consent := phone.sms_marketing_consent)
        and consent.state == SUBSCRIBED
        else None
        for customer in customers
    ]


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
            return _UNREADABLE

    return lambda part: list(map(read, part))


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
