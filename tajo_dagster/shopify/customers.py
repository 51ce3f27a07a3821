"""Customers, with no more personal data than a rule maps."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import msgspec

from tajo_dagster.shopify.nodes import Money, Node, Resource, Shape

EMAIL = "defaultEmailAddress{emailAddress marketingState marketingOptInLevel marketingUpdatedAt}"
_PHONE = "defaultPhoneNumber{phoneNumber smsMarketingConsent{state optInLevel updatedAt}}"
_FIELDS = {
    "first_name": "firstName",
    "last_name": "lastName",
    "locale": "locale",
    "tags": "tags",
    "amount_spent": "amountSpent{amount currencyCode}",
    "currency": "amountSpent{amount currencyCode}",
    "order_count": "numberOfOrders",
}
ADDRESS_FIELDS = {
    "company": "company",
    "address1": "address1",
    "address2": "address2",
    "city": "city",
    "province": "province",
    "province_code": "provinceCode",
    "zip": "zip",
    "country": "country",
    "country_code": "countryCodeV2",
}


class Email(Shape):
    email_address: str
    marketing_state: str
    marketing_opt_in_level: str | None = None
    marketing_updated_at: datetime | None = None


class SmsConsent(Shape):
    state: str
    opt_in_level: str | None = None
    updated_at: datetime | None = None


class Phone(Shape):
    phone_number: str
    sms_marketing_consent: SmsConsent | None = None


class Address(Shape):
    company: str | None = None
    address1: str | None = None
    address2: str | None = None
    city: str | None = None
    province: str | None = None
    province_code: str | None = None
    zip: str | None = None
    country: str | None = None
    country_code: str | None = msgspec.field(default=None, name="countryCodeV2")


class Metafield(Shape):
    value: str


class Customer(Node, kw_only=True):
    # Required, though nullable: a reply that lacks them is broken, not a customer without email.
    default_email_address: Email | None
    default_phone_number: Phone | None
    first_name: str | None = None
    last_name: str | None = None
    locale: str | None = None
    tags: tuple[str, ...] = ()
    amount_spent: Money | None = None
    number_of_orders: str = "0"
    default_address: Address | None = None


def metafield_alias(index: int) -> str:
    return f"metafield{index}"


def customers(fields: Collection[str] = (), metafields: Sequence[str] = ()) -> Resource[Customer]:
    """Each of `metafields` becomes an attribute of the customer, named by `metafield_alias`."""
    parts = [EMAIL, _PHONE, *sorted({_FIELDS[name] for name in fields if name in _FIELDS})]
    if address := [part for name, part in ADDRESS_FIELDS.items() if name in fields]:
        parts.append(f"defaultAddress{{{' '.join(address)}}}")
    aliases = [metafield_alias(index) for index in range(len(metafields))]
    for alias, name in zip(aliases, metafields, strict=True):
        namespace, key = (msgspec.json.encode(part).decode() for part in name.split("."))
        parts.append(f"{alias}:metafield(namespace:{namespace},key:{key}){{value}}")
    shape: Any = msgspec.defstruct(
        "Customer", [(alias, Metafield | None) for alias in aliases], bases=(Customer,)
    )
    return Resource("customers", "Customer", "read_customers", shape, " ".join(parts), 5000, 40_000)
