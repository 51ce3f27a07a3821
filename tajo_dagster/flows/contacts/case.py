"""One customer's place in the account: their contacts, who shares them, and what Tajo wrote."""

from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.flows.contacts.people import Person, names, values_in
from tajo_dagster.flows.contacts.world import World, doubted_emails
from tajo_dagster.rules import ContactRule
from tajo_dagster.store.contacts import Channel, Contact, Holder
from tajo_dagster.store.records import IN_DOUBT, REFUSED


class Case:
    def __init__(self, run: Run, rule: ContactRule, world: World, change: Change) -> None:
        self.rule, self.world, self.change = rule, world, change
        self.record, self.stored = change.record, change.stored
        self.person: Person = change.payload
        self.values = values_in(self.person.mapped)
        self._me = (run.ledger.shop, change.record.id)
        stored = change.stored
        self.in_doubt = bool(stored and (stored.outcome == IN_DOUBT or stored.doubted))
        self.at_email = world.by_email.get(change.record.identity or 0)
        self.at_phone = world.by_phone.get(self.person.phone or 0)
        # A deleted contact still tells which address this customer had.
        self.last_linked = world.by_id.get(stored.target or 0) if stored else None
        self.linked = self._linked()
        self.written = set(names(stored.wrote if stored else None))
        if self.in_doubt:
            self.written |= rule.fields.keys()

    def _linked(self) -> Contact | None:
        """The contact that this record last wrote to, or may have."""
        landed = (self.world.by_email.get(email) for email in doubted_emails(self.stored))
        candidates = [c for c in (self.last_linked, *landed) if c and not c.deleted]
        # One that is still listed under an earlier address has to be dealt with first.
        for contact in candidates:
            is_listed = contact.is_on(self.rule.list_id)
            if is_listed and contact.email != self.record.identity and not self.is_wanted(contact):
                return contact
        if self.last_linked in candidates:
            return self.last_linked
        return next((c for c in candidates if c.is_on(self.rule.list_id)), None)

    @property
    def contacts(self) -> list[Contact]:
        """Under the current address, the earlier one, or both."""
        return list({c.id: c for c in (self.at_email, self.linked) if c}.values())

    def twins(self, contact: Contact) -> list[Holder]:
        """This customer's records, in every sync on the account."""
        return [h for h in self.world.holders(contact) if (h.shop, h.id) == self._me]

    def others(self, contact: Contact) -> list[Holder]:
        """Other customers, of any shop, whose address this contact has."""
        holders = self.world.holders(contact)
        return [h for h in holders if (h.shop, h.id) != self._me and h.identity == contact.email]

    def claimants(self, contact: Contact) -> list[Holder]:
        return [h for h in self.others(contact) if h.member and h.outcome != REFUSED]

    def is_wanted(self, contact: Contact) -> bool:
        """On this list, for another customer."""
        return any(h.list_id == self.rule.list_id for h in self.claimants(contact))

    def is_blocked_by_others(self, contact: Contact, channel: Channel) -> bool:
        return contact.is_blocked(channel) and contact.block(channel) not in self.world.own

    def wrote_phone(self, contact: Contact) -> bool:
        """Whether the number on this contact is there for this record alone."""
        if not contact.phone or not self.stored:
            return False
        maybe = self.in_doubt and "SMS" in self.written and contact == self.linked
        is_shared = any(holder.phone == contact.phone for holder in self.claimants(contact))
        return (contact.phone == self.stored.phone or maybe) and not is_shared
