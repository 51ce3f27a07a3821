"""The consent filter and the mapping: from a customer to what Brevo should hold."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import compress
from operator import not_
from sys import intern
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec.json import encode

from tajo_dagster.brevo.contacts import Values
from tajo_dagster.engine.flow import GONE, Change
from tajo_dagster.flows import consent
from tajo_dagster.flows.consent import UNSUBSCRIBED
from tajo_dagster.flows.contacts.fields import Fields, is_in
from tajo_dagster.rules import Audience, ContactRule
from tajo_dagster.shopify.customers import Customer
from tajo_dagster.store.accounts import Account
from tajo_dagster.store.records import CONFIRMED, REFUSED, Record

Route = Literal["import", "unlist", "look", "single"]


class Person(msgspec.Struct, gc=False):
    """A change's payload. It lives in memory only.

    Its values are kept as JSON, which is smaller than a dict and goes into an import as it is.
    """

    email: str | None
    refusal: str | None
    mapped: bytes = b"{}"  # what the rule maps; the phone only with SMS consent
    sending: bytes = b"{}"  # those that can go: the planner may drop the phone
    phone: int | None = None  # hash of the number, whatever its consent
    sms_consent: str | None = None
    sms_consent_at: datetime | None = None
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


values_in: Callable[[bytes], Values] = msgspec.json.Decoder().decode


class Mapper:
    def __init__(self, rule: ContactRule, account: Account, zone: str) -> None:
        self._rule, self._hash = rule, account.hash
        self._fields = Fields(rule, ZoneInfo(zone))
        self._audience = None if rule.audience == Audience() else rule.audience

    def _refusals(self, customers: Sequence[Customer]) -> list[str | None]:
        opt_in, audience = self._rule.opt_in, self._audience
        return [
            consent.refusal(customer.default_email_address, opt_in)
            or ("outside_audience" if audience and not is_in(audience, customer) else None)
            for customer in customers
        ]

    def assess(self, customers: Sequence[Customer]) -> list[Change]:
        # This loop sets the pace of a large load, hence the local names.
        hashed, list_id = self._hash, self._rule.list_id
        refusals = self._refusals(customers)
        mapped = self._fields.of(list(compress(customers, map(not_, refusals))))
        changes = []
        for customer, refusal in zip(customers, refusals, strict=True):
            record = Record(customer.id, customer.updated_at, 0, CONFIRMED)
            email, phone = customer.default_email_address, customer.default_phone_number
            person = Person(None, refusal)
            if email and email.email_address:
                person.email = address = email.email_address.strip().lower()
                record.identity = identity = hashed(address.encode())
                record.consent = intern(email.marketing_state)
                record.opt_in = (level := email.marketing_opt_in_level) and intern(level)
                record.consent_at = email.marketing_updated_at
                if record.consent == UNSUBSCRIBED:
                    person.withdrawals = {identity: record.consent_at or record.version}
            else:
                person.is_erased = _is_erased(customer)
            if phone:
                person.phone = number = hashed(phone.phone_number.removeprefix("+").encode())
                if sms := phone.sms_marketing_consent:
                    person.sms_consent, person.sms_consent_at = intern(sms.state), sms.updated_at
                    if sms.state == UNSUBSCRIBED:
                        stopped = {number: sms.updated_at or record.version}
                        person.withdrawals = (person.withdrawals or {}) | stopped
            if refusal:
                record.outcome, record.reason = REFUSED, refusal
            else:
                values, record.wrote, flaw = next(mapped)
                person.mapped = person.sending = values
                record.member, record.echo = True, hashed(values)
                if flaw:
                    person.flaw = record.reason = flaw
                if phone and "SMS" in names(record.wrote):
                    record.phone = person.phone
            if person.withdrawals:
                record.recheck = True
            evidence = (record.identity, record.consent, record.opt_in, record.consent_at)
            decisive = (record.id, evidence, record.reason, list_id, record.echo, phone)
            record.digest = hashed(encode(decisive))
            changes.append(Change(record, person))
        return changes


@lru_cache(maxsize=1024)
def names(wrote: str | None) -> frozenset[str]:
    return frozenset(wrote.split(",") if wrote else ())


def _is_erased(customer: Customer) -> bool:
    phone = customer.default_phone_number
    if phone and phone.sms_marketing_consent and phone.sms_marketing_consent.state == "REDACTED":
        return True
    return not (phone or customer.first_name or customer.last_name)


def departed(stored: Record, noticed: datetime) -> Change:
    """Its version is the time of the lookup, so a lagging search cannot bring it back."""
    record = Record(stored.id, max(noticed, stored.version), 1, REFUSED, GONE)
    return Change(record, Person(None, GONE, is_erased=True))


def echo(account: Account, written: Sequence[str], held: Values) -> int:
    """The digest of these attributes as Brevo holds them, to compare with a record's."""
    values = {name: held[name] for name in written if name in held}
    for name, value in values.items():
        if name == "SMS":
            values[name] = str(value).removeprefix("+")
        elif type(value) is int:
            values[name] = float(value)
    return account.hash(encode(values))
