"""Which changes differ from what the ledger holds."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tajo_dagster.engine.flow import Change
from tajo_dagster.store.records import CONFIRMED, REJECTED, Ledger, Record


class Diff(NamedTuple):
    changed: list[Change]
    same: Counter[tuple[str, str | None]]  # the others, by their stored outcome and reason
    touched: list[Record]  # those of them whose version alone has moved
    new: int  # records that were not merely read again


def diff(ledger: Ledger, changes: Sequence[Change], *, retry_rejected: bool = False) -> Diff:
    # A record edited during the read comes twice, the later version last.
    latest = {change.record.id: change for change in changes}
    if not ledger.may_hold(latest):
        return Diff(list(latest.values()), Counter(), [], len(latest))
    confirmed = ledger.as_confirmed([change.record for change in latest.values()])
    for record_id in confirmed:
        del latest[record_id]
    ledgered = ledger.load(latest)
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
    outcomes = Counter([(record.outcome, record.reason) for record in same])
    outcomes += Counter({(CONFIRMED, None): len(confirmed)})
    return Diff(changed, outcomes, touched, new + len(touched))
