"""Decides what one customer's contacts need. Reads nothing and writes nothing.

It compares what should be with what is, so planning again after a write shows what is left.
"""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.json import encode

from tajo_dagster.brevo.contacts import Edit, Values
from tajo_dagster.engine.flow import GONE, Change
from tajo_dagster.engine.run import Run
from tajo_dagster.flows import consent
from tajo_dagster.flows.consent import OPTED_OUT, SUBSCRIBED, UNSUBSCRIBED, WITHDRAWN
from tajo_dagster.flows.contacts.case import Case
from tajo_dagster.flows.contacts.people import names
from tajo_dagster.flows.contacts.world import World
from tajo_dagster.rules import ContactRule
from tajo_dagster.store.contacts import Contact
from tajo_dagster.store.records import CONFIRMED, DUE, REFUSED, REJECTED

_NOTHING = Edit()


class Write(NamedTuple):
    contact: Contact | None  # None creates one
    edit: Edit | None  # None deletes it

    @property
    def blocks(self) -> bool:
        return bool(self.edit and (self.edit.email_blacklisted or self.edit.sms_blacklisted))


class Plan(Case):
    def __init__(
        self, run: Run, rule: ContactRule, world: World, change: Change, *, only_blocks: bool
    ) -> None:
        super().__init__(run, rule, world, change)
        self._run = run
        self._edits: dict[int | None, Edit | None] = {}
        self.delicate: list[Contact] = []  # to be read again just before the first write
        record, stored, person = self.record, self.stored, self.person
        record.outcome, record.reason = REFUSED, person.refusal
        record.recheck = person.withdrawals is not None
        record.target = link.id if (link := self.linked or self.last_linked) else None
        record.wrote = ",".join(sorted(self.written)) or None
        record.phone, record.echo = stored.phone if stored else None, None
        if self._is_overtaken():
            record.outcome, record.reason, record.digest = DUE, None, 0
        else:
            self._honour_withdrawals()
            if not only_blocks:
                self._decide()
        self.writes = [
            Write(world.by_id[contact] if contact else None, edit)
            for contact, edit in self._edits.items()
            if edit != _NOTHING
        ]

    def _is_overtaken(self) -> bool:
        """Another sync has a newer version of this customer, so it is read again by id."""
        twins = (twin for contact in self.contacts for twin in self.twins(contact))
        return any(twin.version > self.record.version for twin in twins)

    def _edit(self, contact: Contact | None) -> Edit:
        edit = self._edits.setdefault(contact.id if contact else None, Edit())
        assert edit is not None
        return edit

    def _honour_withdrawals(self) -> None:
        record, person = self.record, self.person
        if not (withdrawals := person.withdrawals):
            return
        if record.consent == UNSUBSCRIBED and record.identity:
            # A withdrawal can be backdated, but it still ends the opt-in that it replaced.
            ended = [t.consent_at for c in self.contacts for t in self.twins(c)]
            ended.append(self.stored.consent_at if self.stored else None)
            at = withdrawals[record.identity] = max(
                filter(None, [withdrawals[record.identity], *ended])
            )
            for contact in self.contacts:
                claims = [h.consent_at for h in self.claimants(contact)]
                is_theirs = claims and contact.email != record.identity
                if not is_theirs and not any(claim and claim > at for claim in claims):
                    self._block(contact)
                self._unlist(contact)
        if person.phone in withdrawals and (holder := self.at_phone) and not holder.sms_blocked:
            is_theirs = any(h.phone == holder.phone for h in self.claimants(holder))
            if holder in self.contacts or not is_theirs:
                self._edit(holder).sms_blacklisted = True

    def _decide(self) -> None:
        person = self.person
        if person.refusal in (GONE, "no_email"):
            self._erase()
        elif person.refusal:
            is_repair = self.stored and self.stored.outcome == DUE
            for contact in self.contacts if is_repair else filter(None, [self.linked]):
                self._unlist(contact)
            self._take_back_phone()
        elif person.rejection:
            self._turn_away(REJECTED, person.rejection)
        elif barrier := self._barrier():
            self._turn_away(REFUSED, barrier)
        else:
            self._admit()

    def _barrier(self) -> str | None:
        record, opt_outs, contact = self.record, self.world.opt_outs, self.at_email
        for known in self.contacts:
            if self.is_blocked_by_others(known, "email") or known.has_left(self.rule.list_id):
                return OPTED_OUT
        would_create = not self.contacts and not self._run.request.revive
        opt_ins = [record.consent_at]
        opt_ins += [holder.consent_at for holder in self.claimants(contact)] if contact else []
        # An opt-out follows the customer to a new address.
        earlier = self.linked or self.last_linked
        for email in (record.identity, earlier.email if earlier else None):
            found = opt_outs.get(email or 0)
            if reason := consent.barrier(found, opt_ins, would_create=would_create):
                return reason
        return None

    def _turn_away(self, outcome: str, reason: str) -> None:
        record, contact = self.record, self.at_email
        record.outcome, record.reason = outcome, reason
        record.recheck |= outcome == REFUSED
        record.target = record.target or (contact.id if contact else None)
        if outcome == REJECTED:
            record.wrote = ",".join(sorted(self.written | self.values.keys())) or None
        if self.linked and self.linked != contact:
            self._unlist(self.linked)
        opt_out = self.world.opt_outs.get(record.identity or 0)
        if contact and outcome == REFUSED and not self.is_blocked_by_others(contact, "email"):
            if reason == WITHDRAWN and opt_out and not self.claimants(contact):
                self._block(contact)
            self._unlist(contact)
        if outcome == REFUSED:
            self._take_back_phone()

    def _admit(self) -> None:
        record, person, contact, old = self.record, self.person, self.at_email, self.linked
        record.outcome, record.reason = CONFIRMED, person.flaw
        if old and old != contact:
            self.delicate.append(old)
            if not contact and not old.email_blocked and not self.claimants(old):
                contact = old
                self._edit(old).attributes["EMAIL"] = person.email
            else:
                self._unlist(old)
                self._empty(old, self.written)
        sending = self._sendable(contact)
        person.sending = encode(sending)
        record.echo = self._run.account.hash(person.sending)
        # What the rule no longer maps is left alone, but remembered for an erasure.
        retired = self.written - self.rule.fields.keys() if contact == old else set()
        if "SMS" not in retired:
            record.phone = person.phone if "SMS" in sending else None
        record.wrote = ",".join(sorted(sending.keys() | retired)) or None
        record.target = contact.id if contact else None
        if contact is None:
            self._edits[None] = Edit(person.email, sending, (self.rule.list_id,))
            return
        edit = self._edit(contact)
        edit.attributes |= self._differing(contact, sending)
        cleared = (self.written & self.rule.fields.keys()) - sending.keys()
        self._empty(contact, cleared if contact == old else ())
        if not contact.is_on(self.rule.list_id):
            edit.list_ids = (self.rule.list_id,)
        if contact.email_blocked:
            edit.email_blacklisted = False
        if contact.sms_blocked and self._may_text(contact, sending):
            edit.sms_blacklisted = False
        if False in (edit.email_blacklisted, edit.sms_blacklisted):
            self.delicate.append(contact)

    def _sendable(self, contact: Contact | None) -> Values:
        """A bad or taken phone costs the phone, not the contact."""
        person, holder = self.person, self.at_phone
        if "SMS" not in self.values:
            return self.values
        is_stopped = contact and self.is_blocked_by_others(contact, "sms")
        barrier = self._phone_barrier()
        if holder and holder == contact:
            problem = "phone_opted_out" if barrier == WITHDRAWN else None
        elif barrier or is_stopped:
            problem = "phone_opted_out"
        else:
            problem = person.phone_problem or ("phone_taken" if holder else None)
        if not problem:
            return self.values
        self.record.reason = problem
        self.record.recheck |= problem != "invalid_phone"
        return {name: value for name, value in self.values.items() if name != "SMS"}

    def _phone_barrier(self) -> str | None:
        person = self.person
        opt_out = self.world.opt_outs.get(person.phone or 0)
        return consent.barrier(opt_out, [person.sms_consent_at], would_create=False)

    def _may_text(self, contact: Contact, sending: Values) -> bool:
        person = self.person
        return (
            person.sms_consent == SUBSCRIBED
            and ("SMS" in sending or contact.phone == person.phone)
            and not self.is_blocked_by_others(contact, "sms")
            and not self._phone_barrier()
        )

    def _differing(self, contact: Contact, sending: Values) -> Values:
        stored, live = self.stored, self.world.live.get(contact.id)
        is_confirmed = stored and stored.outcome == CONFIRMED and stored.target == contact.id
        if live is None:
            live = sending if stored and is_confirmed and stored.echo == self.record.echo else {}
        differing = {
            n: value for n, value in sending.items() if n != "SMS" and live.get(n) != value
        }
        if "SMS" in sending and contact.phone != self.person.phone:
            differing["SMS"] = sending["SMS"]
        return differing

    def _erase(self) -> None:
        """The customer is gone or erased: take back what Tajo did, unless another needs it."""
        record, person, contact = self.record, self.person, self.linked
        record.wrote = record.phone = None
        if person.refusal == GONE:
            record.target = None
        if contact is None:
            self._block_buyer()
            return
        if self.rule.on_delete == "delete" and person.is_erased and not self.others(contact):
            self._edits[contact.id] = None
            self.delicate.append(contact)
            return
        if not self.claimants(contact):
            self._block(contact)
        self._unlist(contact)
        self._empty(contact, self.written)

    def _block_buyer(self) -> None:
        """An order sync gives a consenting buyer a contact on no list, which nothing links to."""
        stored = self.stored
        if stored and stored.consent == SUBSCRIBED:
            contact = self.world.by_email.get(stored.identity or 0)
            if contact and not contact.lists and not self.claimants(contact):
                self._block(contact)

    def _block(self, contact: Contact) -> None:
        if not contact.email_blocked:
            self._edit(contact).email_blacklisted = True

    def _unlist(self, contact: Contact) -> None:
        edit = self._edit(contact)
        is_blocked = contact.email_blocked or edit.email_blacklisted
        is_withdrawn = is_blocked and self.record.consent == UNSUBSCRIBED
        if contact.is_on(self.rule.list_id) and (is_withdrawn or not self.is_wanted(contact)):
            edit.unlink_list_ids = (self.rule.list_id,)

    def _empty(self, contact: Contact, written: Collection[str]) -> None:
        """Clear what this record wrote, and no other customer did."""
        edit, live = self._edit(contact), self.world.live.get(contact.id)
        theirs = {name for holder in self.claimants(contact) for name in names(holder.wrote)}
        for name in sorted(set(written) - theirs - {"SMS"}):
            if live is None or live.get(name) not in (None, ""):
                edit.attributes[name] = ""
        if "SMS" in written and self.wrote_phone(contact):
            edit.attributes["SMS"] = ""

    def _take_back_phone(self) -> None:
        """Off the list, a contact's values stay as they were, but its phone needs consent."""
        person, contact = self.person, self.linked
        has_consent = person.sms_consent == SUBSCRIBED
        if contact and not (has_consent and contact.phone == person.phone):
            self._empty(contact, self.written & {"SMS"})
