"""An order for an unknown address creates a blocked contact, which a later opt-in may unblock."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from tajo_dagster.engine.flow import Change
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.contacts.exposure import LANDS_WITHIN
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.store.contacts import Block


def owning(index: ContactIndex, changes: Sequence[Change]) -> AbstractContextManager[None]:
    """Around the write of these orders."""
    blocks: list[Block] = [("email", c.record.identity or 0) for c in _creating(changes)]
    return index.owning(blocks, LANDS_WITHIN)


def after_landing(index: ContactIndex, changes: Sequence[Change]) -> None:
    """Date the blocks that these orders set."""
    emails = [change.payload.email for change in _creating(changes)]
    created = in_parallel(index.look_closely, emails)
    contacts = index.store.by_id([remote.id for remote in created if remote]).values()
    owned = index.store.own_blocks(contacts)
    ours = [contact for contact in contacts if contact.block("email") in owned]
    index.store.own([b for c in ours for b in (c.block("email"), c.block("sms"))], index.now())


def _creating(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.payload.creates_block]
