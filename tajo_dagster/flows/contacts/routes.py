"""Picks each change's way to Brevo: an import, a list removal, a mere look, or its own call."""

from collections.abc import Sequence

from more_itertools import chunked
from msgspec.json import encode

from tajo_dagster.brevo.contacts import IDS_PER_CALL, IMPORT_BYTES
from tajo_dagster.engine.flow import Change
from tajo_dagster.store.records import IN_DOUBT

# Below this, single calls are done before an import and its read-back would be.
IMPORT_FROM = 25
LARGE_CHUNK = 5000
_ROW_OVERHEAD = len('{"email":,"attributes":}')


def chunks(changes: Sequence[Change]) -> list[list[Change]]:
    singles, looks, leavers, creates, updates = (list[Change]() for _ in range(5))
    for change in changes:
        person, stored = change.payload, change.stored
        is_known = change.record.target is not None
        if stored and stored.outcome == IN_DOUBT and is_known and not person.was_looked_at:
            looks.append(change)
        elif person.fits == "single" or person.was_in_bulk:
            singles.append(change)
        elif person.fits == "unlist":
            leavers.append(change)
        else:
            (updates if is_known else creates).append(change)
    many: list[list[Change]] = []
    for group, route in (
        (looks, "look"),
        (leavers, "unlist"),
        (_without_rivals(updates, singles), "import"),
        (_without_rivals(creates, singles), "import"),
    ):
        if len(group) < IMPORT_FROM:
            singles += group
            continue
        for change in group:
            person = change.payload
            person.route, person.was_looked_at = route, route == "look"
            person.was_in_bulk |= route != "look"
        many += _within_size(group) if route == "import" else chunked(group, LARGE_CHUNK)
    for change in singles:
        change.payload.route = "single"
    return [*chunked(singles, IDS_PER_CALL), *many]


def _without_rivals(changes: list[Change], singles: list[Change]) -> list[Change]:
    """Two rows with one address or number would be merged. The later ones go to `singles`."""
    keys = [change.record.identity for change in changes]
    keys += [phone for change in changes if (phone := change.record.phone)]
    if len(set(keys)) == len(keys):
        return changes
    kept, used = list[Change](), set[int | None]()
    for change in changes:
        own = {change.record.identity, change.record.phone} - {None}
        (kept if used.isdisjoint(own) else singles).append(change)
        used |= own
    return kept


def _within_size(changes: list[Change]) -> list[list[Change]]:
    people = [change.payload for change in changes]
    size = len(encode([person.email for person in people])) + _ROW_OVERHEAD * len(people)
    if len(people) == 1 or size + sum([len(person.sending) for person in people]) <= IMPORT_BYTES:
        return [changes]
    half = len(changes) // 2
    return _within_size(changes[:half]) + _within_size(changes[half:])
