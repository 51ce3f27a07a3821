"""Which changes differ from what the ledger holds."""

from collections.abc import Sequence
from typing import NamedTuple

from tajo_dagster.engine.flow import Change
from tajo_dagster.store.records import REJECTED, Ledger, Record


class Diff(NamedTuple):
    changed: list[Change]
    same: list[Record]
    touched: list[Record]  # those of `same` whose version alone has moved
    new: int  # records that were not merely read again


def diff(ledger: Ledger, changes: Sequence[Change], *, retry_rejected: bool = False) -> Diff:
    # A record edited during the read comes twice, the later version last.
    latest = {change.record.id: change for change in changes}
    ledgered = ledger.load(latest)
    if not ledgered:
        return Diff(list(latest.values()), [], [], len(latest))
    changed, same, touched, new = [], [], [], 0
    for record_id, change in latest.items():
        record, stored = change.record, ledgered.get(record_id)
        change.stored = stored
        if stored and stored.version > record.version:
            same.append(stored)
        elif not stored or stored.digest != record.digest:
            new += 1
            changed.append(change)
        elif stored.recheck or (retry_rejected and stored.outcome == REJECTED):
            changed.append(change)
        else:
            same.append(stored)
            if stored.version != record.version:
                stored.version = record.version
                touched.append(stored)
    return Diff(changed, same, touched, new + len(touched))
