"""Compares every contact in the account with the ledger."""

from collections.abc import Iterator, Sequence

from tajo_dagster.brevo.contacts import Remote
from tajo_dagster.engine.flow import Audited, Difference
from tajo_dagster.engine.reading import one_ahead
from tajo_dagster.engine.run import Run
from tajo_dagster.flows import consent
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.flows.contacts.people import echo, names
from tajo_dagster.rules import ContactRule
from tajo_dagster.store.contacts import Holder
from tajo_dagster.store.cursors import Cursor, Position
from tajo_dagster.store.records import CONFIRMED


class Audit:
    def __init__(self, run: Run, rule: ContactRule, index: ContactIndex) -> None:
        self._run, self._rule, self._index = run, rule, index

    def pages(self, position: Position) -> Iterator[Audited]:
        for remotes, offset in one_ahead(self._indexed(position.get("offset", 0))):
            holders = self._index.store.holders([remote.id for remote in remotes])
            found = [d for r in remotes for d in self._differences(r, holders.get(r.id, []))]
            yield Audited([str(remote.id) for remote in remotes], found, {"offset": offset})

    def _indexed(self, start: int) -> Iterator[tuple[list[Remote], int]]:
        for page, offset in self._index.api.pages(offset=start):
            self._index.take(page.contacts)
            self._index.flush()
            yield page.contacts, offset

    def _differences(self, remote: Remote, holders: Sequence[Holder]) -> Iterator[Difference]:
        for mine in holders:
            if mine.ledger != self._run.ledger.id or not mine.member or mine.outcome != CONFIRMED:
                continue
            if remote.email_blacklisted:
                if self._could_be_lifted(remote, mine):
                    yield Difference(mine.id, "different", "Tajo's block outlasts a newer opt-in.")
            elif self._run.account.email(remote.email or "") != mine.identity:
                yield Difference(mine.id, "different", "The contact has another address.")
            elif self._rule.list_id not in remote.list_ids:
                yield Difference(mine.id, "missing", "The contact is not on the list.")
            # Where two shops share a contact, the later write stands.
            elif not any(self._shows(remote, h) for h in holders if h is mine or h.id != mine.id):
                yield Difference(mine.id, "different", "An attribute was changed in Brevo.")

    def _shows(self, remote: Remote, holder: Holder) -> bool:
        written = names(holder.wrote)
        if holder.ledger == self._run.ledger.id:
            written = written.intersection(self._rule.fields)
        return holder.echo == echo(self._run.account, sorted(written), remote.attributes)

    def _could_be_lifted(self, remote: Remote, mine: Holder) -> bool:
        store, email = self._index.store, mine.identity or 0
        contact = store.by_id([remote.id])[remote.id]
        if contact.block("email") not in store.own_blocks([contact]):
            return False
        opt_out = store.opt_outs([email]).get(email)
        return not consent.barrier(opt_out, [mine.consent_at], would_create=False)

    def conclude(self, cursor: Cursor) -> list[Difference]:
        store, ledger = self._index.store, self._run.ledger
        unseen = store.rows("unseen", ledger=ledger.id, cursor=cursor.name)
        self._index.look([contact for (contact,) in unseen])
        deleted = [
            Difference(record, "missing", "The contact was deleted in Brevo.")
            for (record,) in store.rows("missing", ledger=ledger.id)
        ]
        mailable = store.rows(
            "mailable_without_consent",
            ledger=ledger.id,
            shop=ledger.shop,
            list_id=self._rule.list_id,
        )
        return deleted + [
            Difference(record, "mailable_without_consent", f"In Shopify: {state or 'no email'}.")
            for record, state in mailable
        ]
