"""The kinds of run that write: scheduled, person-started, withdrawals only, and the sweep."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tajo_dagster.engine import holds, windows
from tajo_dagster.engine.delivery import Delivery
from tajo_dagster.engine.flow import Flow
from tajo_dagster.engine.passes import Passes
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import BudgetError
from tajo_dagster.store.cursors import Cursor, Pass, Window
from tajo_dagster.store.records import DUE, IN_DOUBT, REJECTED

SCHEDULED = "scheduled"
_HONOUR = "Honouring unsubscribes"


def scheduled(run: Run, flow: Flow[Any]) -> None:
    if flow.history_on_request and run.ledger.schedule_start is None:
        start = run.ledger.value("records.start_schedule", now=flow.source.now())
        run.ledger.schedule_start = start
    _catch_up(run, flow, Cursor(run.ledger, SCHEDULED))


def person_started(run: Run, flow: Flow[Any], asked: Window) -> None:
    window = windows.named_range(run, flow, asked)
    if window is None:
        _catch_up(run, flow, Cursor(run.ledger, "person"))
        return
    # Each range has a cursor of its own, and a test batch keeps none.
    name = "trial" if run.request.limit else f"range {window.since or ''}..{window.until or ''}"
    cursor = Cursor(run.ledger, name)
    if run.request.limit:
        cursor.open_pass = None
    with _passes(run, flow, window) as (passes, _):
        passes.read(cursor, passes.open(cursor, window), "Sending the range")
        _revisit(run, passes)
    with run.transaction() as session:
        cursor.delete(session)


def withdrawals(run: Run, flow: Flow[Any]) -> None:
    """Only the urgent writes, from wherever they or the schedule have got to."""
    if (urgent := flow.withdrawals()) is None:
        return
    cursor, schedule = Cursor(run.ledger, "withdrawals"), Cursor(run.ledger, SCHEDULED)
    keeps_watermark = urgent.expects_late_writes()

    def finish(done: Pass) -> None:
        with run.transaction() as session:
            if keeps_watermark:
                cursor.abandon(session)
            else:
                cursor.finish(session, done)

    with _passes(run, urgent, windows.EVERYTHING) as (passes, _):
        marks = [mark for mark in (cursor.watermark, schedule.watermark) if mark]
        if marks or urgent.has_work():
            if interrupted := passes.resumable(cursor):
                finish(passes.read(cursor, interrupted, _HONOUR))
                marks.append(interrupted.started)
            window = Window(since=max(marks) - run.sync.policy.overlap if marks else None)
            done = passes.read(cursor, passes.open(cursor, window), _HONOUR)
        else:
            done = Pass("", run.sync.digest, flow.source.now())
    finish(done)


def sweep(run: Run, flow: Flow[Any]) -> None:
    """Read everything, to find deletions and the changes that moved no timestamp."""
    try:
        _sweep(run, flow)
    except BudgetError:
        if urgent := flow.withdrawals():
            cursor = Cursor(run.ledger, "sweep withdrawals")
            with _passes(run, urgent, windows.EVERYTHING) as (passes, _):
                _finish(run, cursor, passes.read(cursor, passes.open(cursor, Window()), _HONOUR))
        raise


def _sweep(run: Run, flow: Flow[Any]) -> None:
    cursor, window = Cursor(run.ledger, "sweep"), windows.sweep_window(run, flow)
    with _passes(run, flow, windows.schedule_scope(run, flow)) as (passes, delivery):
        opened = passes.open(cursor, window)
        delivery.parks = _may_hold(run, run.ledger.value("records.audience") + opened.total)
        done = passes.read(cursor, opened, "Sweeping")
        passes.find_deleted(cursor)
        holds.weigh_parked(run)
        delivery.parks = False
        _revisit(run, passes)
    _finish(run, cursor, done)


def revisit_everywhere(run: Run, flow: Flow[Any]) -> None:
    with _passes(run, flow, windows.EVERYTHING) as (passes, _):
        _revisit(run, passes)


def _catch_up(run: Run, flow: Flow[Any], cursor: Cursor) -> None:
    is_schedule = cursor.name == SCHEDULED
    with _passes(run, flow, windows.schedule_scope(run, flow)) as (passes, delivery):
        # A pass that was interrupted ends at an old watermark, so a fresh one follows it.
        for is_old in (True, False) if passes.resumable(cursor) else (False,):
            opened = passes.open(cursor, windows.changes_since(run, flow, cursor))
            if is_old or opened.total > flow.source.batch_size:
                withdrawals(run, flow)
            delivery.parks = is_schedule and _may_hold(run, opened.total)
            done = passes.read(cursor, opened, "Syncing")
            holds.weigh_parked(run)
            _finish(run, cursor, done)
        delivery.parks = False
        _revisit(run, passes)
    if passes.saw_everything and not run.counts["new"] and not run.counts["written"]:
        run.notes.append("Shopify confirms that there was nothing new.")


def _may_hold(run: Run, records: int) -> bool:
    is_loaded = Cursor(run.ledger, SCHEDULED).watermark is not None
    return is_loaded and holds.could_exceed(run, records)


def _revisit(run: Run, passes: Passes) -> None:
    outcomes = [IN_DOUBT, DUE]
    if run.request.kind == "person":
        outcomes.append(REJECTED)
    ids = run.ledger.column(
        "records.unfinished", outcomes=outcomes, before=run.began, since=passes.scope.since
    )
    passes.by_id(ids, "Settling earlier records")


def _finish(run: Run, cursor: Cursor, done: Pass) -> None:
    with run.transaction() as session:
        cursor.finish(session, done)


@contextmanager
def _passes(run: Run, flow: Flow[Any], scope: Window) -> Iterator[tuple[Passes, Delivery]]:
    with Delivery(run, flow) as delivery:
        yield Passes(run, flow, delivery, scope), delivery
