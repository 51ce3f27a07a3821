"""All that is known around a set of changes: contacts, opt-outs, blocks and other records."""

from collections.abc import Mapping, Sequence

from tajo_dagster.brevo.contacts import Values
from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.flows.contacts.people import values_in
from tajo_dagster.store.contacts import Contact, ContactStore, Holder
from tajo_dagster.store.records import CONFIRMED, Record


def doubted_emails(stored: Record | None) -> list[int]:
    return [int(email) for email in stored.doubted.split(",")] if stored and stored.doubted else []


class World:
    def __init__(
        self, run: Run, list_id: int, changes: Sequence[Change], live: Mapping[int, Values]
    ) -> None:
        """`live` holds the attributes of the contacts that were just read from Brevo."""
        store = ContactStore(run.ledger.database, run.account.id)
        self.live = live
        emails = {c.record.identity for c in changes if c.record.identity}
        emails.update(email for c in changes for email in doubted_emails(c.stored))
        emails.update(c.stored.identity for c in changes if c.stored and c.stored.identity)
        phones = {c.payload.phone for c in changes if c.payload.phone}
        self.by_email = store.by_email(emails)
        self.by_phone = store.by_phone(phones)
        self.by_id = {c.id: c for c in (*self.by_email.values(), *self.by_phone.values())}
        targets = {c.stored.target for c in changes if c.stored and c.stored.target}
        self.by_id |= store.by_id(targets - self.by_id.keys())
        contacts = self.by_id.values()
        self.opt_outs = store.opt_outs(emails | phones | {c.email for c in contacts if c.email})
        self.own = store.own_blocks(c for c in contacts if c.email_blocked or c.sms_blocked)
        self._holders = store.holders(self.by_id)
        self._supersede(run, list_id, changes)

    def _supersede(self, run: Run, list_id: int, changes: Sequence[Change]) -> None:
        """These records are about to change, so they count as they will be, not as stored."""
        ledger, ids = run.ledger, {change.record.id for change in changes}
        for holders in self._holders.values():
            holders[:] = [h for h in holders if h.ledger != ledger.id or h.id not in ids]
        for change in changes:
            record, person = change.record, change.payload
            if contact := self.by_email.get(record.identity or 0):
                values = values_in(person.mapped)
                self._holders.setdefault(contact.id, []).append(
                    Holder(
                        ledger.id,
                        ledger.shop,
                        list_id,
                        record.id,
                        record.version,
                        record.member,
                        CONFIRMED,
                        record.identity,
                        record.consent_at,
                        None,
                        ",".join(values),
                        person.phone if "SMS" in values else None,
                    )
                )

    def holders(self, contact: Contact) -> list[Holder]:
        """The records, of any sync on the account, that are linked to this contact."""
        return self._holders.get(contact.id, [])
