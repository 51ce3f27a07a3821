"""The consent filter and the mapping: from a customer to what Brevo should hold."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec.json import encode

from tajo_dagster.brevo.contacts import Values
from tajo_dagster.engine.flow import GONE, Change
from tajo_dagster.flows import consent
from tajo_dagster.flows.consent import UNSUBSCRIBED
from tajo_dagster.flows.contacts.fields import UNREADABLE, is_in, readers
from tajo_dagster.rules import Audience, ContactRule
from tajo_dagster.shopify.customers import Customer, SmsConsent
from tajo_dagster.store.accounts import Account
from tajo_dagster.store.records import CONFIRMED, REFUSED, Record

Route = Literal["import", "unlist", "look", "single"]


class Person(msgspec.Struct, gc=False):
    """A change's payload. It lives in memory only."""

    email: str | None
    values: Values  # what the rule maps; the phone only with SMS consent
    sending: Values  # those that can go: the planner may drop the phone
    refusal: str | None = None
    encoded: bytes = b""  # `sending`, as JSON
    phone: int | None = None  # hash of the number, whatever its consent
    sms: SmsConsent | None = None
    # The hashes of the address and the number that were unsubscribed, and when.
    withdrawals: dict[int, datetime] | None = None
    is_erased: bool = False  # and has not merely lost the address
    flaw: str | None = None  # a value that was left out
    # What delivery has learnt so far
    fits: Route = "import"  # the widest route that its writes can take
    route: Route = "single"
    was_in_bulk: bool = False
    was_looked_at: bool = False
    phone_problem: str | None = None
    rejection: str | None = None


class Mapper:
    def __init__(self, rule: ContactRule, account: Account, zone: str) -> None:
        self._rule, self._hash = rule, account.hash
        self._readers = readers(rule, ZoneInfo(zone))
        self._audience = None if rule.audience == Audience() else rule.audience
        self._has_metafields = any(source.metafield for source in rule.fields.values())

    def assess(self, customers: Sequence[Customer]) -> list[Change]:
        # This loop sets the pace of a large load, hence the local names.
        hashed, fields, audience = self._hash, self._readers, self._audience
        opt_in, list_id, refusal_of = self._rule.opt_in, self._rule.list_id, consent.refusal
        changes = []
        for customer in customers:
            record = Record(customer.id, customer.updated_at, 0, CONFIRMED)
            email, values = customer.default_email_address, {}
            refusal = refusal_of(email, opt_in)
            if audience and not refusal and not is_in(audience, customer):
                refusal = "outside_audience"
            if not refusal:
                for name, read in fields:
                    if (value := read(customer)) is not None and value != "":
                        values[name] = value
            person = Person(None, values, values, refusal)
            if email and email.email_address:
                person.email = address = email.email_address.strip().lower()
                record.identity = identity = hashed(address.encode())
                record.consent = email.marketing_state
                record.opt_in = email.marketing_opt_in_level
                record.consent_at = email.marketing_updated_at
                if record.consent == UNSUBSCRIBED:
                    person.withdrawals = {identity: record.consent_at or record.version}
            if phone := customer.default_phone_number:
                person.phone = number = hashed(phone.phone_number.removeprefix("+").encode())
                person.sms = sms = phone.sms_marketing_consent
                if sms and sms.state == UNSUBSCRIBED:
                    stopped = {number: sms.updated_at or record.version}
                    person.withdrawals = (person.withdrawals or {}) | stopped
            if self._has_metafields and UNREADABLE in values.values():
                person.flaw = record.reason = "unreadable_metafield"
                for name in [name for name, value in values.items() if value is UNREADABLE]:
                    del values[name]
            if refusal:
                record.outcome, record.reason = REFUSED, refusal
                person.is_erased = _is_erased(customer)
            else:
                person.encoded = encoded = encode(values)
                record.member, record.echo = True, hashed(encoded)
            record.recheck = person.withdrawals is not None
            evidence = (record.identity, record.consent, record.opt_in, record.consent_at)
            decisive = (record.id, evidence, record.reason, list_id, record.echo, phone)
            record.digest = hashed(encode(decisive))
            changes.append(Change(record, person))
        return changes


def _is_erased(customer: Customer) -> bool:
    phone = customer.default_phone_number
    if phone and phone.sms_marketing_consent and phone.sms_marketing_consent.state == "REDACTED":
        return True
    return not (phone or customer.first_name or customer.last_name)


def departed(stored: Record, noticed: datetime) -> Change:
    """Its version is the time of the lookup, so a lagging search cannot bring it back."""
    record = Record(stored.id, max(noticed, stored.version), 1, REFUSED, GONE)
    return Change(record, Person(None, {}, {}, GONE, is_erased=True))


def echo(account: Account, names: Sequence[str], held: Values) -> int:
    """The digest of these attributes as Brevo holds them, to compare with a record's."""
    values = {name: held[name] for name in names if name in held}
    for name, value in values.items():
        if name == "SMS":
            values[name] = str(value).removeprefix("+")
        elif type(value) is int:
            values[name] = float(value)
    return account.hash(encode(values))
