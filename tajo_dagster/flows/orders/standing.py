"""What the contact index knows about the buyers of some orders."""

from collections.abc import Sequence

from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.flows import consent
from tajo_dagster.store.contacts import Contact, ContactStore
from tajo_dagster.store.database import array

BLOCKED = "contact_blocked"


class Standings:
    def __init__(self, run: Run, store: ContactStore, changes: Sequence[Change]) -> None:
        buyers = array({change.payload.customer for change in changes} - {None})
        rows = store.rows("linked_to_customers", shop=run.ledger.shop, ids=buyers)
        by_id = store.by_id({row[1] for row in rows})
        self._linked = {row[0]: by_id[row[1]] for row in rows if row[1] in by_id}
        emails = {change.record.identity for change in changes if change.record.identity}
        self._by_email = store.by_email(emails)
        emails.update(contact.email for contact in by_id.values() if contact.email)
        self._opt_outs = store.opt_outs(emails)
        self._blocked_by_tajo = {row[1] for row in store.rows("blocks", subjects=array(emails))}

    def _contacts(self, change: Change) -> list[Contact]:
        """The one that the contact sync linked to this customer, then the one at the address."""
        at_email = self._by_email.get(change.record.identity or 0)
        return [c for c in (self._linked.get(change.payload.customer), at_email) if c]

    def contact(self, change: Change) -> Contact | None:
        return next((c for c in self._contacts(change) if not c.deleted), None)

    def is_unknown(self, change: Change) -> bool:
        """The buyer has no contact, and nothing stands against one."""
        return not self.contact(change) and not self.barrier(change)

    def barrier(self, change: Change) -> str | None:
        """Why this order must not reach its buyer's contact, or create one."""
        record, sale, contact = change.record, change.payload, self.contact(change)
        if record.identity is None:
            return "no_email"
        opt_ins = [] if sale.no_consent else [record.consent_at]
        # An opt-out follows the customer to a new address.
        for email in (record.identity, *(known.email for known in self._contacts(change))):
            opt_out = self._opt_outs.get(email or 0)
            if reason := consent.barrier(opt_out, opt_ins, would_create=contact is None):
                return reason
        if contact:
            # The contact sync may block an unsubscribed buyer at any moment.
            is_blocked = contact.email_blocked or record.consent == consent.UNSUBSCRIBED
        else:
            # An earlier order may yet create the contact, and this one would then unblock it.
            is_blocked = bool(sale.no_consent) and record.identity in self._blocked_by_tajo
        return BLOCKED if is_blocked else None
