"""The blocks that an order sets or lifts as a side effect."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from tajo_dagster.brevo.contacts import Edit, Statistics
from tajo_dagster.engine.flow import Change
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.store.contacts import Block, Contact

LANDS_WITHIN = timedelta(hours=1)  # a queued batch


def owning(index: ContactIndex, changes: Sequence[Change]) -> AbstractContextManager[None]:
    """Around a write: the contacts that it creates blocked are Tajo's to unblock on an opt-in."""
    blocks: list[Block] = [("email", c.record.identity or 0) for c in _creating(changes)]
    return index.owning(blocks, LANDS_WITHIN)


def after_landing(index: ContactIndex, changes: Sequence[Change]) -> None:
    """Date the blocks that these orders set, and put back any that they lifted."""
    emails = [change.payload.email for change in _creating(changes)]
    created = in_parallel(index.look_closely, emails)
    contacts = index.store.by_id([remote.id for remote in created if remote]).values()
    owned = index.store.own_blocks(contacts)
    ours = [contact for contact in contacts if contact.block("email") in owned]
    index.store.own([b for c in ours for b in (c.block("email"), c.block("sms"))], index.now())

    # Someone may have opted out between the look at their contact and the order's landing.
    before = {contact.id: contact for c in changes if (contact := c.payload.contact)}
    index.look(before)
    for contact in index.store.by_id(before).values():
        if contact.modified_at > (seen := before[contact.id].modified_at):
            _block_again(index, contact, seen, by_staff=True)


def after_doubt(index: ContactIndex, contacts: Sequence[Contact]) -> None:
    """As `after_landing`, for orders that landed unwatched, at some time in the last hour."""
    ids = {contact.id for contact in contacts}
    index.look(ids)
    since = index.now() - LANDS_WITHIN
    for contact in index.store.by_id(ids).values():
        if contact.modified_at > since:
            # Over so long a time, a block by staff may be one that Tajo has rightly lifted.
            _block_again(index, contact, since, by_staff=False)


def _block_again(index: ContactIndex, contact: Contact, since: datetime, *, by_staff: bool) -> None:
    remote = None if contact.email_blocked else index.look_closely(contact.id)
    if remote is None or remote.email_blacklisted:
        return
    statistics = remote.statistics or Statistics()
    events = statistics.unsubscriptions.user_unsubscription + statistics.complaints
    events += statistics.hard_bounces
    events += statistics.unsubscriptions.admin_unsubscription if by_staff else []
    if any(event.event_time > since for event in events):
        index.api.update(contact.id, Edit(email_blacklisted=True))
        index.look_closely(contact.id)


def _creating(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.payload.creates_block]
