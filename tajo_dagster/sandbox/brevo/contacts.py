"""The contact store: identifiers, block flags and the effects of each write."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..clock import Clock
from .attributes import IDENTIFIERS
from .errors import duplicate
from .feed import Change, Feed
from .journal import Journal, Origin
from .quirks import BrevoQuirks
from .records import Contact, stamp


class Edit(Struct):
    """What a write asks for, already cleaned. None leaves a value alone."""

    email: str | None = None
    attributes: dict[str, Any] = {}  # here, None clears
    join: Iterable[int] = ()
    leave: Iterable[int] = ()
    email_blacklisted: bool | None = None
    sms_blacklisted: bool | None = None
    new_email_resubscribes: bool = True


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


class Contacts:
    def __init__(self, clock: Clock, quirks: BrevoQuirks, journal: Journal) -> None:
        self._clock, self._quirks, self._journal = clock, quirks, journal
        self.by_id: dict[int, Contact] = {}
        self.by_email: dict[str, Contact] = {}
        self.by_attribute: dict[str, dict[str, Contact]] = {name: {} for name in IDENTIFIERS}
        self.events: dict[int, list[tuple[str, str]]] = {}  # what each one's statistics show
        self.feed: Feed[Contact] = Feed()
        self.last_id = 0

    def begin(self) -> Change[Contact]:
        return self.feed.begin(stamp(self._clock.now()))

    def holders(self, edit: Edit) -> dict[str, Contact]:
        """Who holds each of the edit's identifiers, in the order in which imports match."""
        found = {"ext_id": self.by_attribute["EXT_ID"].get(edit.attributes.get("EXT_ID", ""))}
        found["email"] = self.by_email.get(edit.email or "")
        for name in IDENTIFIERS[1:]:
            found[name] = self.by_attribute[name].get(edit.attributes.get(name, ""))
        return {name: contact for name, contact in found.items() if contact}

    def write(
        self, contact: Contact | None, edit: Edit, origin: Origin, force_merge: bool = False
    ) -> Contact:
        """Create or update one contact, unless another holds one of its identifiers."""
        rivals = {name: one for name, one in self.holders(edit).items() if one is not contact}
        if rivals and not force_merge:
            code = "invalid_parameter" if contact and "email" in rivals else "duplicate_parameter"
            raise duplicate(list(rivals), code)
        change = self.begin()
        involved = [one for one in (contact, *rivals.values()) if one]
        if not involved:
            return self.create(edit, origin, change)
        survivor = max(involved, key=lambda one: (one.modified_at, one.id))
        self.merge(survivor, involved, edit, origin, change)
        return survivor

    def create(self, edit: Edit, origin: Origin, change: Change[Contact]) -> Contact:
        self.create_all([(edit.email, edit.attributes)], edit, origin, change)
        return change.created[-1]

    def create_all(
        self,
        rows: Iterable[tuple[str | None, dict[str, Any]]],
        common: Edit,
        origin: Origin,
        change: Change[Contact],
    ) -> None:
        """Each contact exists before the next row is drawn. `common` gives lists and flags."""
        email_blocked, sms_blocked = bool(common.email_blacklisted), bool(common.sms_blacklisted)
        lists, now, unrecorded = tuple(sorted(set(common.join))), change.stamp, 0
        for email, values in rows:
            if None in values.values():
                values = _without_blanks(values)
            self.last_id = number = self.last_id + 1
            contact = Contact(number, email_blocked, sms_blocked, now, now, lists, values, email)
            self.by_id[number] = contact
            self._index(contact)
            change.created.append(contact)
            if email_blocked:
                self.events[number] = [("adminUnsubscription", now)]
            if self._journal.keep:
                self._record(origin, "create", None, contact)
            else:
                unrecorded += 1
        if unrecorded:
            self._journal.tally(origin, "contact", "create", unrecorded)
            self._journal.counts["automation.list_join"] += unrecorded * len(lists)

    def update(
        self,
        contact: Contact,
        edit: Edit,
        origin: Origin,
        change: Change[Contact],
        event: str | None = None,
    ) -> None:
        """`event` marks the contact's own opt-out, by the name that statistics give it."""
        before = replace(contact)
        self._apply(contact, edit, change, event)
        if contact != before or self._quirks.unchanged_write_moves_modified_at:
            contact.modified_at = change.stamp
            change.edited.append(contact)
        self._record(origin, "opt_out" if event else "update", before, contact)

    def merge(
        self,
        survivor: Contact,
        involved: Iterable[Contact],
        edit: Edit,
        origin: Origin,
        change: Change[Contact],
    ) -> None:
        """Delete all but the survivor, their blocks and history included, then update it."""
        for other in {one.id: one for one in involved if one is not survivor}.values():
            self.delete(other, origin, change, merged_into=survivor.id)
        self.update(survivor, edit, origin, change)

    def delete(
        self,
        contact: Contact,
        origin: Origin,
        change: Change[Contact],
        merged_into: int | None = None,
    ) -> None:
        self._unindex(contact)
        del self.by_id[contact.id]
        self.events.pop(contact.id, None)
        self.feed.deleted.add(contact.id)
        change.edited.append(contact)
        action = "merge" if merged_into else "delete"
        self._journal.record(origin, "contact", action, contact.id, contact, None, merged_into)

    def statistics(self, contact: Contact) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for event, time in self.events.get(contact.id, ()):
            entry: dict[str, Any] = {"eventTime": time}
            if event == "sms":  # statistics cover email campaigns only
                continue
            if event != "adminUnsubscription":
                entry["campaignId"] = 1
            if event.endswith("Unsubscription"):
                none: dict[str, Any] = {"userUnsubscription": [], "adminUnsubscription": []}
                found.setdefault("unsubscriptions", none)[event].append(entry)
            else:
                found.setdefault(event, []).append(entry)
        return found

    def _apply(
        self, contact: Contact, edit: Edit, change: Change[Contact], event: str | None = None
    ) -> None:
        was_blocked = contact.email_blacklisted
        if edit.email_blacklisted is not None:
            contact.email_blacklisted = edit.email_blacklisted
        if edit.sms_blacklisted is not None:
            contact.sms_blacklisted = edit.sms_blacklisted
        moved = edit.email and contact.email and edit.email != contact.email
        overruled = edit.email_blacklisted and not self._quirks.email_change_beats_block
        if was_blocked and moved and edit.new_email_resubscribes and not overruled:
            contact.email_blacklisted = False
        if event or (contact.email_blacklisted and not was_blocked):
            entry = (event or "adminUnsubscription", change.stamp)
            self.events.setdefault(contact.id, []).append(entry)

        self._unindex(contact)
        contact.email = edit.email or contact.email
        contact.attributes = _without_blanks(contact.attributes | edit.attributes)
        contact.list_ids = tuple(sorted({*contact.list_ids, *edit.join}.difference(edit.leave)))
        self._index(contact)

    def _index(self, contact: Contact) -> None:
        if contact.email:
            self.by_email[contact.email] = contact
        values = contact.attributes
        for name in IDENTIFIERS:
            if name in values:
                self.by_attribute[name][values[name]] = contact

    def _unindex(self, contact: Contact) -> None:
        self.by_email.pop(contact.email or "", None)
        for name, index in self.by_attribute.items():
            index.pop(contact.attributes.get(name, ""), None)

    def _record(self, origin: Origin, action: str, before: Contact | None, after: Contact) -> None:
        self._journal.record(origin, "contact", action, after.id, before, after)
        for list_id in after.list_ids:
            if not before or list_id not in before.list_ids:
                self._journal.fire("list_join", after.id, list_id)
