"""Every event on both sides, in any order, with runs and faults in between.

The model knows nothing of Tajo's code. Where the outcome depends on what Tajo happened to see,
such as a deletion that hides an opt-out, the event lets it catch up first.
"""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tajo_dagster.flows.contacts import routes
from tajo_dagster.sandbox import Sandbox
from tajo_dagster.store.migrate import open_database
from tajo_dagster_tests.harness import CONTACTS, FIELDS, Tajo

EMAILS = [f"{name}@example.com" for name in "abcdefg"]
PHONES = [None, "+12015550100", "+12015550101", "+123"]
VIPS = "acme/vips"
pick = st.integers(0, 11)
FAULTS = [
    {"vendor": "brevo", "when": lambda request: request.method != "GET", "lose_reply": True},
    {"vendor": "brevo", "when": lambda request: request.method != "GET", "status": 503},
    {"vendor": "brevo", "status": 500},
    {"vendor": "shopify", "empty": True},
    {"vendor": "shopify", "graphql_error": "INTERNAL_SERVER_ERROR"},
]


@dataclass
class Shopper:
    id: int
    email: str | None
    consents: bool
    is_vip: bool
    opted_out: bool = False
    was_deleted_in_brevo: bool = False
    had_contact: bool = False  # under this address


class WholeLife(RuleBasedStateMachine):
    def __init__(self, new_database, folder, monkeypatch):
        super().__init__()
        self.stack, self.monkeypatch = ExitStack(), monkeypatch
        self.box = self.stack.enter_context(Sandbox())
        database = self.stack.enter_context(closing(open_database(new_database())))
        self.tajo = Tajo(self.box, database, folder, monkeypatch.setenv)
        self.shop, self.brevo = self.box.shop, self.box.brevo
        self.shoppers, self.opted_out, self.used, self.checked = [], set(), set(), 0

    def teardown(self):
        with self.stack:
            self.catch_up()

    @initialize(imports=st.booleans(), count=st.integers(1, 4))
    def start(self, imports, count):
        self.monkeypatch.setattr(routes, "IMPORT_FROM", 1 if imports else 25)
        self.tajo.publish()
        vips = {"list_id": self.brevo.add_list(), "audience": {"tags": ["vip"]}}
        self.tajo.publish(VIPS, source="customers", fields=FIELDS, **vips)
        for n in range(count):
            self.sign_up(0, "SUBSCRIBED", PHONES[n], n % 2 == 0)
        self.catch_up()

    def one(self, n, among=None):
        among = self.shoppers if among is None else among
        return among[n % len(among)] if among else None

    def free_email(self, n):
        return self.one(n, [e for e in EMAILS if e not in {s.email for s in self.shoppers}])

    def can_move(self):
        # An opt-out follows a customer only as far as Tajo saw them under that address.
        return [s for s in self.shoppers if s.email not in self.opted_out or s.opted_out]

    def move(self, shopper, email):
        self.used.add(email)
        shopper.email, shopper.had_contact = email, False
        state = {"email_state": "SUBSCRIBED"} if shopper.consents else {}
        shopper.was_deleted_in_brevo &= not shopper.consents
        self.shop.update_customer(shopper.id, email=email.upper(), **state)

    # In Shopify

    @rule(
        n=pick,
        state=st.sampled_from(["SUBSCRIBED", "SUBSCRIBED", "UNSUBSCRIBED", "PENDING"]),
        phone=st.sampled_from(PHONES),
        is_vip=st.booleans(),
    )
    def sign_up(self, n, state, phone, is_vip):
        if email := self.free_email(n):
            made = self.shop.add_customer(
                email=email, email_state=state, phone=phone, tags=["vip"] * is_vip
            )
            self.shoppers.append(Shopper(made.id, email, state == "SUBSCRIBED", is_vip))
            self.used.add(email)

    @rule(
        n=pick,
        state=st.sampled_from(["SUBSCRIBED", "SUBSCRIBED", "UNSUBSCRIBED", "NOT_SUBSCRIBED"]),
        touch=st.booleans(),
    )
    def change_consent(self, n, state, touch):
        if (shopper := self.one(n)) and shopper.email:
            self.shop.update_customer(shopper.id, email_state=state, touch=touch)
            shopper.consents = state == "SUBSCRIBED"
            shopper.was_deleted_in_brevo &= not shopper.consents

    @rule(
        n=pick,
        phone=st.sampled_from(PHONES),
        state=st.sampled_from(["SUBSCRIBED", "UNSUBSCRIBED", "PENDING"]),
    )
    def change_phone(self, n, phone, state):
        if shopper := self.one(n):
            self.shop.update_customer(shopper.id, phone=phone, sms_state=state)

    @rule(n=pick, city=st.sampled_from([None, "Testville", "Sampleton"]), is_vip=st.booleans())
    def change_details(self, n, city, is_vip):
        if shopper := self.one(n):
            self.shop.update_customer(shopper.id, city=city, tags=["vip"] * is_vip)
            shopper.is_vip = is_vip

    @rule(n=pick, m=pick)
    def change_email(self, n, m):
        if (shopper := self.one(n, self.can_move())) and (email := self.free_email(m)):
            self.move(shopper, email)

    @rule(n=pick, m=pick)
    def swap_emails(self, n, m):
        among = [shopper for shopper in self.can_move() if shopper.email]
        first, second = self.one(n, among), self.one(m, among)
        if first is not second:
            emails = second.email, first.email
            self.move(first, emails[0])
            self.move(second, emails[1])

    @rule(n=pick, m=pick)
    def merge(self, n, m):
        keep, remove = self.one(n, self.can_move()), self.one(m)
        if keep and keep is not remove and remove.email:
            self.shop.merge_customers(keep.id, remove.id)
            self.shoppers.remove(remove)
            self.move(keep, remove.email)

    @rule(n=pick, how=st.sampled_from(["delete_customer", "erase_customer"]))
    def leave(self, n, how):
        if shopper := self.one(n):
            getattr(self.shop, how)(shopper.id)
            self.shoppers.remove(shopper)

    # In Brevo

    @rule(n=pick, how=st.sampled_from(["unsubscribe", "complaint", "bounce"]))
    def opt_out(self, n, how):
        self.catch_up()
        if shopper := self.one(n, [s for s in self.shoppers if s.had_contact]):
            self.box.clock.advance(minutes=3)
            self.brevo.opt_out(shopper.email, how)
            self.opted_out.add(shopper.email)
            shopper.opted_out = True

    @rule(n=pick)
    def delete_contact(self, n):
        self.catch_up()
        if shopper := self.one(n, self.expected()):
            self.brevo.delete_contact(shopper.email)
            shopper.was_deleted_in_brevo, shopper.had_contact = True, False
            self.box.clock.advance(minutes=3)
            for sync in (CONTACTS, VIPS):
                self.tajo.run(sync, "reconcile", repair=True)

    @rule(n=pick, is_blocked=st.booleans())
    def another_tool_creates(self, n, is_blocked):
        if email := self.one(n, sorted(set(EMAILS) - self.used)):
            self.brevo.add_contact(email, email_blacklisted=is_blocked)
            self.used.add(email)
            self.opted_out.update([email] * is_blocked)

    # Tajo

    @rule(
        sync=st.sampled_from([CONTACTS, VIPS]),
        kind=st.sampled_from(["scheduled", "scheduled", "person", "sweep", "withdrawals"]),
        fault=st.sampled_from([None, *FAULTS]),
        skip=st.integers(0, 3),
    )
    def run(self, sync, kind, fault, skip):
        if fault:
            self.box.faults.add(skip=skip, **fault)
        summary = self.tajo.attempt(sync, kind)
        self.box.faults.clear()
        self.brevo.finish_pending()
        assert "unforeseen" not in summary.message
        assert fault or summary.outcome == "succeeded", summary.message
        self.tajo.sql("UPDATE syncs SET failures = 0")

    def expected(self):
        return [
            shopper
            for shopper in self.shoppers
            if shopper.consents
            and not (shopper.opted_out or shopper.was_deleted_in_brevo)
            and shopper.email not in self.opted_out
        ]

    @rule()
    def catch_up(self):
        for kind in ("scheduled", "sweep"):
            for sync in (CONTACTS, VIPS):
                self.tajo.run(sync, kind)
        self.no_opt_out_was_undone()
        expected = self.expected()
        assert self.brevo.mailable(7) == {shopper.email for shopper in expected}
        assert self.brevo.mailable(8) == {s.email for s in expected if s.is_vip}
        for shopper in expected:
            customer, held = self.shop.customer(shopper.id), self.brevo.contact(shopper.email)
            assert held.attributes["FIRSTNAME"] == customer.first_name
            assert held.attributes.get("CITY") == (customer.address and customer.address.city)
            if number := held.attributes.get("SMS"):
                assert (f"+{number}", "SUBSCRIBED") == (customer.phone, customer.sms_state)
            shopper.had_contact = True
        for shopper in self.shoppers:
            if self.shop.customer(shopper.id).email_state == "UNSUBSCRIBED":
                assert shopper.email not in self.brevo.mailable()

    @invariant()
    def no_opt_out_was_undone(self):
        consenting = {shopper.email for shopper in self.shoppers if shopper.consents}
        for write in self.tajo.writes(self.checked):
            before, after = write.before, write.after
            assert write.action in ("create", "update")
            assert after.email_blacklisted or after.email not in self.opted_out
            assert not (before and before.email_blacklisted and before.email != after.email)
            if _reach(after) - _reach(before):
                assert after.email in consenting
        self.checked = self.tajo.mark()
        self.box.clock.advance(minutes=3)


def _reach(contact):
    if contact is None or contact.email_blacklisted:
        return set()
    return {(contact.email, list_id) for list_id in (None, *contact.list_ids)}


@pytest.mark.timeout(0)
def test_the_audience_stays_right(new_database, tmp_path, monkeypatch):
    run_state_machine_as_test(
        lambda: WholeLife(new_database, tmp_path, monkeypatch),
        settings=settings(
            max_examples=int(os.environ.get("TAJO_SEEDS", 12)),
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
