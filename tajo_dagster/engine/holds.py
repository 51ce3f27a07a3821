"""`max_change`: a mass join or leave waits for a person."""

import secrets
from collections.abc import Sequence

from msgspec.structs import replace

from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.store.records import DUE, HELD, Record

ALWAYS_ALLOWED = 500


def hold_name(kind: str, count: int) -> str:
    return f"{kind}-{count}-{secrets.token_hex(2)}"


def could_exceed(run: Run, records: int) -> bool:
    share = run.sync.policy.max_change
    if share is None or records <= ALWAYS_ALLOWED:
        return False
    return bool(records > share * run.ledger.value("records.audience"))


def park(changes: Sequence[Change], *, everyone: bool) -> None:
    """Set moves aside until their pass is counted. One under a named hold stays there."""
    for change in changes:
        stored = change.stored
        if not change.move or change.urgent or not (everyone or (stored and stored.hold)):
            continue
        if stored and stored.outcome == DUE:
            continue
        hold = stored.hold if stored and stored.reason == change.move else None
        if hold or everyone:
            record = change.record
            change.record = replace(
                stored or Record(record.id, record.version, 0, HELD, identity=record.identity),
                version=record.version,
                digest=0,
                outcome=HELD,
                reason=change.move,
                hold=hold,
            )
            change.action = None


def weigh_parked(run: Run) -> None:
    """At the end of a pass: let the parked moves through, or put them under a named hold."""
    ledger = run.ledger
    for kind, count in ledger.rows("holds.parked"):
        too_many = could_exceed(run, count)
        name = hold_name(kind, count)
        with run.transaction() as session:
            query = "holds.hold_parked" if too_many else "holds.let_through"
            session.rows(query, ledger=ledger.id, kind=kind, name=name, count=count)
        if too_many:
            run.notes.append(
                f"{count:,} contacts would {kind} the list, more than max_change allows. "
                f"They are held until a person runs: tajo release {run.sync.id} {name}"
            )
        else:
            run.counts[HELD] = max(0, run.counts[HELD] - count)
