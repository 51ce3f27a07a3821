"""Compares the source, the ledger and the destination in full."""

import uuid
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from tajo_dagster.engine import syncing, windows
from tajo_dagster.engine.delivery import Step
from tajo_dagster.engine.diff import diff
from tajo_dagster.engine.flow import Change, Difference, Flow
from tajo_dagster.engine.passes import Passes
from tajo_dagster.engine.run import Run
from tajo_dagster.store.cursors import Cursor, Pass
from tajo_dagster.store.database import Session, array
from tajo_dagster.store.records import HELD

Phase = Callable[[Run, Flow[Any]], None]


def daily(run: Run, flow: Flow[Any]) -> None:
    """The sweep's read serves as the comparison with the source, and mends what it finds."""
    _in_phases(run, flow, [_sweep, _audit])


def reconcile(run: Run, flow: Flow[Any]) -> None:
    repair = [_audit, _void, _sweep, syncing.revisit_everywhere, _drop_mended]
    _in_phases(run, flow, repair if run.request.repair else [_audit, _compare])


def _in_phases(run: Run, flow: Flow[Any], phases: Sequence[Phase]) -> None:
    """A later slice or retry of the same chain skips the phases that are done."""
    cursor = Cursor(run.ledger, f"{run.request.kind} phases")
    reached = cursor.open_pass
    if reached is None or reached.id != run.chain:
        reached = Pass(run.chain, run.sync.digest, flow.source.now())
    for phase in phases[reached.read :]:
        phase(run, flow)
        reached = replace(reached, read=reached.read + 1)
        with run.transaction() as session:
            cursor.advance(session, reached)
    with run.transaction() as session:
        cursor.finish(session, reached)
    totals = {row[0]: row[1] for row in run.ledger.rows("differences.totals")}
    run.counts["differences"] = sum(totals.values())
    found = ", ".join(f"{n:,} {kind.replace('_', ' ')}" for kind, n in sorted(totals.items()))
    run.notes.append(f"Differences: {found}." if found else "No differences remain.")


def _add(session: Session, run: Run, side: str, found: Sequence[Difference]) -> None:
    if found:
        records, kinds, details = map(array, zip(*found, strict=True))
        columns = {"records": records, "kinds": kinds, "details": details}
        session.rows("differences.add", ledger=run.ledger.id, side=side, **columns)


def _sweep(run: Run, flow: Flow[Any]) -> None:
    syncing.sweep(run, flow)
    run.ledger.rows("differences.clear", side="shopify")
    run.ledger.rows("differences.add_held")


def _void(run: Run, flow: Flow[Any]) -> None:
    with run.transaction() as session:
        session.rows("differences.void", ledger=run.ledger.id)


def _drop_mended(run: Run, flow: Flow[Any]) -> None:
    run.ledger.rows("differences.drop_mended")


def _audit(run: Run, flow: Flow[Any]) -> None:
    cursor = Cursor(run.ledger, "audit")
    reached = cursor.open_pass
    if reached is None:
        reached = Pass(uuid.uuid4().hex, run.sync.digest, flow.source.now())
        with run.transaction() as session:
            session.rows("differences.clear", ledger=run.ledger.id, side="brevo")
            cursor.advance(session, reached)
    report = run.progress("Reading Brevo", 0, reached.read)
    pages = 0
    for ids, found, position in islice(flow.audit(reached.position), flow.audit_pages):
        reached = replace(reached, position=position, read=reached.read + len(ids))
        with run.transaction() as session:
            _add(session, run, "brevo", found)
            cursor.advance(session, reached, ids)
        pages += 1
        run.has_progressed = True
        report(reached.read)
        run.checkpoint()
    if pages == flow.audit_pages:
        run.notes.append(f"Brevo is checked on a rolling basis: {reached.read:,} records so far.")
        return
    found = flow.conclude_audit(cursor)
    with run.transaction() as session:
        _add(session, run, "brevo", found)
        cursor.finish(session, reached)


def _compare(run: Run, flow: Flow[Any]) -> None:
    cursor = Cursor(run.ledger, "compare")
    passes = Passes(run, flow, _Comparison(run, flow), windows.schedule_scope(run, flow))
    if not passes.resumable(cursor):
        run.ledger.rows("differences.clear", side="shopify")
    done = passes.read(cursor, passes.open(cursor, windows.sweep_window(run, flow)), "Comparing")
    passes.find_deleted(cursor)
    with run.transaction() as session:
        cursor.finish(session, done)


class _Comparison:
    """Takes a delivery's place, and notes each write that it would have made."""

    def __init__(self, run: Run, flow: Flow[Any]) -> None:
        self._run, self._flow = run, flow

    def settle(self, changes: Sequence[Change], page: str, advance: Step | None = None) -> None:
        changed = diff(self._run.ledger, changes).changed
        self._flow.plan(changed)
        self._run.counts["read"] += len(changes)
        with self._run.transaction() as session:
            _add(session, self._run, "shopify", [_difference(c) for c in changed if c.action])
            if advance:
                advance(session)

    def drain(self) -> None:
        """Nothing runs in the background."""


def _difference(change: Change) -> Difference:
    record, stored = change.record.id, change.stored
    state = "under a hold" if stored and stored.outcome == HELD else "not sent yet"
    if change.urgent or change.move == "leave":
        return Difference(record, "mailable_without_consent", f"The withdrawal is {state}.")
    if stored is None or stored.echo is None:
        return Difference(record, "missing", f"It is {state}.")
    return Difference(record, "different", f"A change in Shopify is {state}.")
