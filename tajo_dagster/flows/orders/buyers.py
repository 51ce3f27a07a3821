"""Which contact an order may go to.

An order creates a blocked contact for an unknown address, and may unblock a known one. So it
goes only to a contact that is not blocked, or once to an address that has no contact.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.contacts import IDS_PER_CALL, Edit, Values
from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import RejectedError
from tajo_dagster.flows import consent
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.contacts.exposure import Exposure, left_behind
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.flows.ecommerce import turn_away
from tajo_dagster.flows.orders.standing import BLOCKED, Standings
from tajo_dagster.rules import OrderRule
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.customers import customers
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.records import REFUSED, REJECTED

UNLINKED = "unlinked"


class Buyers:
    def __init__(self, run: Run, rule: OrderRule, shopify: Shopify, brevo: Brevo) -> None:
        self._run, self._rule, self._brevo = run, rule, brevo
        self._customers = ShopifySource(shopify, customers())
        self._placeholder = f"unlinked-orders-{shopify.shop.domain}"
        self._has_placeholder = False

    @cached_property
    def index(self) -> ContactIndex:
        """Opened on first use, so an idle run asks Brevo nothing."""
        index = ContactIndex(self._run, self._brevo)
        index.open()
        index.catch_up()
        return index

    def restore_blocks(self) -> None:
        if exposed := left_behind(self._run):
            Exposure(self._run, self.index).take_over(exposed)

    def _standings(self, changes: Sequence[Change]) -> Standings:
        return Standings(self._run, self.index.store, changes)

    def screen(self, changes: Sequence[Change]) -> None:
        """Refuse what the index alone shows to be barred."""
        if changes and self._rule.buyers == "consenting":
            standings = self._standings(changes)
            for change in changes:
                if barrier := standings.barrier(change):
                    self._bar(change, REFUSED, barrier)

    def link(self, changes: Sequence[Change]) -> list[Change]:
        """Give each order its address, on what Brevo holds right now. Returns those that may go."""
        for change in changes:
            sale = change.payload
            sale.address = sale.contact = change.record.reason = None
            sale.creates_block = False
        self._look(changes)
        self._create_contacts(changes)
        if len(changes) > IDS_PER_CALL:
            self._refresh()  # for so many, those two steps can take minutes
        standings, introduced = self._standings(changes), set[str]()
        for change in changes:
            sale, contact = change.payload, standings.contact(change)
            if change.settled or change.record.reason:
                continue
            if barrier := standings.barrier(change):
                self._bar(change, REFUSED, barrier)
            elif contact and contact.email == change.record.identity:
                sale.address, sale.contact = sale.email, contact
            elif contact and (remote := self.index.look_closely(contact.id)):
                sale.address = None if remote.email_blacklisted else remote.email
                sale.contact = contact
            elif sale.no_consent and not contact and sale.email not in introduced:
                sale.address, sale.creates_block = sale.email, True
                introduced.add(sale.email)
            if not sale.address and not change.settled:
                self._bar(change, REFUSED, BLOCKED)
        going = [change for change in changes if not change.settled]
        if any(change.payload.address is None for change in going):
            self._create_placeholder()
        return going

    def _bar(self, change: Change, outcome: str, reason: str) -> None:
        if self._rule.buyers == "all":
            change.record.reason = UNLINKED
        else:
            turn_away(change, outcome, reason)
            change.record.recheck = outcome == REFUSED

    def _refresh(self) -> None:
        self.index.refresh()
        self.index.flush()

    def _look(self, changes: Sequence[Change]) -> None:
        index = self.index
        if is_many := len(changes) > IDS_PER_CALL:
            self._refresh()
        known = {it.id for it in map(self._standings(changes).contact, changes) if it}
        if is_many:
            index.look(known)
        else:
            in_parallel(index.look_closely, list(known))
        # The index may trail. For a consenting buyer, creating the contact will show that.
        standings = self._standings(changes)
        strangers = {
            change.payload.email
            for change in changes
            if change.payload.no_consent and standings.is_unknown(change)
        }
        in_parallel(index.look_closely, list(strangers))

    def _create_contacts(self, changes: Sequence[Change]) -> None:
        """Bare and on no list: the contact sync adopts them."""
        standings = self._standings(changes)
        new = [c for c in changes if not c.payload.no_consent and standings.is_unknown(c)]
        if not new:
            return
        # An export can be hours old by now, so consent is read again.
        fetched = self._customers.fetch([change.payload.customer for change in new])
        emails = {customer.id: customer.default_email_address for customer in fetched}
        by_address: dict[str, list[Change]] = {}
        for change in new:
            email = emails.get(change.payload.customer)
            if refusal := consent.refusal(email, self._rule.opt_in):
                self._bar(change, REFUSED, refusal)
            elif email and email.email_address.strip().lower() != change.payload.email:
                self._bar(change, REFUSED, "address_changed")
            else:
                by_address.setdefault(change.payload.email, []).append(change)
        created = in_parallel(self._create, list(by_address.values()))
        self.index.look(list(filter(None, created)), just_written=True)

    def _create(self, changes: Sequence[Change]) -> int | None:
        email = changes[0].payload.email
        try:
            return self.index.api.create(Edit(email))
        except RejectedError as error:
            if error.reason == "invalid_email" or not self.index.look_closely(email):
                for change in changes:
                    self._bar(change, REJECTED, error.reason)
            return None

    def _create_placeholder(self) -> None:
        """Brevo takes no order without a contact. This one has no address, so nothing mails it."""
        if not self._has_placeholder:
            with suppress(RejectedError):  # it exists
                self._brevo.write("POST", "/contacts", {"ext_id": self._placeholder})
            self._has_placeholder = True

    def body(self, change: Change) -> Values:
        sale = change.payload
        body: Values = sale.body
        if sale.address:
            return body | {"identifiers": {"email_id": sale.address}}
        return body | {"identifiers": {"ext_id": self._placeholder}, "billing": {}}
