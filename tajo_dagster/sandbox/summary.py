"""Whether Brevo ended up as the shop says it should, in a few numbers."""

from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from operator import attrgetter
from typing import Any

import msgspec

from .brevo.account import Brevo
from .brevo.records import Contact
from .shopify.records import Customer
from .shopify.shop import Shop

SOURCES: dict[str, Callable[[Customer], object]] = {
    **{name: attrgetter(name) for name in ("first_name", "last_name", "order_count", "locale")},
    "phone": lambda c: c.phone.lstrip("+") if c.phone and c.sms_state == "SUBSCRIBED" else None,
    "city": lambda c: c.address and c.address.city,
    "country": lambda c: c.address and c.address.country,
    "country_code": lambda c: c.address and c.address.country_code,
    "amount_spent": lambda c: float(c.amount_spent),
}
DEFAULT_FIELDS = {
    "FIRSTNAME": "first_name",
    "LASTNAME": "last_name",
    "SMS": "phone",
    "CITY": "city",
    "TOTAL_SPENT": "amount_spent",
    "ORDER_COUNT": "order_count",
}


def summarise(
    shop: Shop, brevo: Brevo, list_id: int = 7, fields: Mapping[str, str] = DEFAULT_FIELDS
) -> dict[str, Any]:
    """`shop` is what a first load should leave; `brevo` is all contacts; `mailable`, the list's."""
    if unknown := set(fields.values()) - SOURCES.keys():
        raise ValueError(f"Unknown customer fields {sorted(unknown)}: use {', '.join(SOURCES)}.")
    readers = [SOURCES[source] for source in fields.values()]

    def row(contact: Contact) -> list[object]:
        flags = (list_id in contact.list_ids, contact.email_blacklisted, contact.sms_blacklisted)
        return [contact.email, *flags, *map(contact.attributes.get, fields)]

    expected = _digest(
        [one.email.lower(), True, False, False, *[read(one) for read in readers]]
        for one in shop.customers
        if one.email and one.email_state == "SUBSCRIBED"
    )
    with brevo.settled():
        contacts = brevo.store.by_id.values()
        listed = [one for one in contacts if list_id in one.list_ids and not one.email_blacklisted]
        actual = _digest(map(row, contacts))
        mailable = actual if len(listed) == len(contacts) else _digest(map(row, listed))
        return {
            "shop": expected,
            "brevo": actual,
            "mailable": mailable,
            "match": expected == actual,
            "blocked": sum(one.email_blacklisted for one in contacts),
            "orders": len(brevo.order_shelf.items),
            "products": len(brevo.product_shelf.items),
            "categories": len(brevo.category_shelf.items),
        }


def _digest(rows: Iterable[list[object]]) -> dict[str, Any]:
    """A sum of hashes, so order does not matter. Nor does 3 against 3.0."""
    count = total = 0
    for row in rows:
        text = msgspec.json.encode([float(v) if type(v) is int else v for v in row])
        total += int.from_bytes(blake2b(text, digest_size=16).digest())
        count += 1
    return {"count": count, "hash": f"{total % 2**128:032x}"}
