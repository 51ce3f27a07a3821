"""Whose block is it? Tajo may lift only its own, and remembers the others for good."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tajo_dagster.brevo.contacts import Statistics
from tajo_dagster.store.contacts import Block, Channel, Contact, ContactStore

CHANNELS: tuple[Channel, ...] = ("email", "sms")
# Tajo notes a block before it sends it. One that shows up later than this is someone else's.
GRACE = timedelta(minutes=2)


def track(store: ContactStore, changed: Sequence[tuple[Contact | None, Contact]]) -> None:
    """Learn from contacts that are or were blocked, each as indexed before and as seen now."""
    own = store.own_blocks(new for _, new in changed)
    lost: list[Block] = []
    opted_out, returned = [], []
    for old, new in changed:
        for channel in CHANNELS:
            block, address = new.block(channel), new.address(channel)
            was = old if old and old.block(channel) == block and old.is_blocked(channel) else None
            if new.is_blocked(channel) and not _is_ours(own.get(block), was, new):
                opted_out += [(address, new.id)] if address else []
            elif was and not new.is_blocked(channel):
                returned += [(address, new.id)] if address else []
            else:
                continue
            lost += [block] if block in own else []
    store.disown(lost)
    store.opted_out_in_brevo(opted_out)
    store.returned_in_brevo(returned)


def _is_ours(noted: datetime | None, was: Contact | None, new: Contact) -> bool:
    if noted is None:
        return False
    if was is None:
        return new.modified_at <= noted + GRACE
    # A change that left nothing else to see may have been a second opt-out.
    return new.modified_at <= max(was.modified_at, noted + GRACE) or (
        new.fingerprint != was.fingerprint
    )


def hides_an_opt_out(statistics: Statistics | None, noted: datetime) -> bool:
    """A contact that Tajo blocked can still unsubscribe, complain or bounce. Only this shows it."""
    if statistics is None:
        return False
    unsubscriptions = statistics.unsubscriptions
    by_staff = [e.event_time for e in unsubscriptions.admin_unsubscription if e.event_time >= noted]
    return bool(
        statistics.complaints
        or statistics.hard_bounces
        or any(event.event_time >= noted for event in unsubscriptions.user_unsubscription)
        or len(by_staff) > 1  # the first is Tajo's own
        or any(time > noted + GRACE for time in by_staff)
    )
