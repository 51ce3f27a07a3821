"""Ledgers hold these hashes. If one moved, an upgrade would take every customer for changed."""

import msgspec
import pytest

from tajo_dagster.flows.contacts.fields import resource_for
from tajo_dagster.flows.contacts.people import Mapper
from tajo_dagster.rules import CUSTOMER_FIELDS, ContactRule
from tajo_dagster.store.accounts import Account

TIME = "2026-03-01T20:00:00Z"
FIELDS = {"SMS" if name == "phone" else f"F_{name.upper()}": name for name in CUSTOMER_FIELDS} | {
    "TIER": {"metafield": "custom.tier", "type": "float"},
    "ORIGIN": {"constant": False},
}
EMAIL = {"emailAddress": " One@Example.com", "marketingState": "SUBSCRIBED"}
BARE = {
    "id": "gid://shopify/Customer/1",
    "createdAt": TIME,
    "updatedAt": TIME,
    "defaultEmailAddress": EMAIL,
    "defaultPhoneNumber": None,
    "firstName": "",
    "metafield0": None,
}
FULL = BARE | {
    "defaultEmailAddress": EMAIL | {"marketingOptInLevel": "UNKNOWN", "marketingUpdatedAt": TIME},
    "defaultPhoneNumber": {
        "phoneNumber": "+12015550100",
        "smsMarketingConsent": {"state": "SUBSCRIBED", "updatedAt": TIME},
    },
    "firstName": 'Zoë "Z"',
    "tags": ["b", "a"],
    "amountSpent": {"amount": "0.00", "currencyCode": "EUR"},
    "defaultAddress": {"city": "Lyon", "zip": ""},
    "metafield0": {"value": "2"},
}
UNSUBSCRIBED = {"defaultEmailAddress": EMAIL | {"marketingState": "UNSUBSCRIBED"}}


@pytest.mark.parametrize(
    ("fields", "customer", "digest"),
    [
        (FIELDS, BARE, 5415325082058062686),
        (FIELDS, FULL, -4568432100997739106),
        (FIELDS, FULL | {"metafield0": {"value": "gold"}}, 4469623556846104323),
        (FIELDS, FULL | UNSUBSCRIBED, -2851376632776433316),
        (FIELDS, FULL | {"defaultEmailAddress": None}, -7066901351480076617),
        ({}, FULL, -8474724558008655327),
    ],
)
def test_a_customers_digest_stays_as_released(fields, customer, digest):
    """It covers the hashes of the address and of the mapped values."""
    rule = ContactRule(list_id=7, fields=fields)
    read = msgspec.convert(customer, resource_for(rule).shape)
    [change] = Mapper(rule, Account(1, b"key"), "Asia/Tokyo").assess([read])
    assert change.record.digest == digest
