"""Brings tickets and Dagster's runs back into step after a crash."""

import time
from datetime import timedelta

from dagster import DagsterInstance, DagsterRunStatus, RunRecord, RunsFilter

from tajo_dagster.defs.keys import JOB_TAG, TICKET_TAG
from tajo_dagster.defs.running import CANCELLED
from tajo_dagster.errors import CancelledError
from tajo_dagster.operations import tickets
from tajo_dagster.store.attempts import Attempt, Attempts
from tajo_dagster.store.database import Database

APPEAR_WITHIN = timedelta(seconds=20)
CLAIM_WITHIN_SECONDS = 90  # a run may wait 20 s for the lease
END_WITHIN = timedelta(seconds=30)
_DIED = (
    "Its worker died or froze. Tajo has closed the attempt; the status asset shows what is next."
)


def recover(instance: DagsterInstance, database: Database) -> set[str]:
    """Returns the syncs whose attempts it closed."""
    closed = [*_close_abandoned(instance, database), *_close_unclaimed(instance, database)]
    _end_outlived_runs(instance, database)
    return {attempt.sync for attempt in closed}


def _close_abandoned(instance: DagsterInstance, database: Database) -> list[Attempt]:
    attempts = Attempts(database)
    abandoned = attempts.abandoned()
    for attempt in abandoned:
        run = instance.get_run_by_id(attempt.run_id) if attempt.run_id else None
        if run and run.status in CANCELLED:
            attempts.finish(attempt.id, "cancelled", str(CancelledError()))
    abandoned += tickets.close_abandoned(database)
    for attempt in abandoned:
        _end(instance, attempt.run_id)
    return abandoned


def _close_unclaimed(instance: DagsterInstance, database: Database) -> list[Attempt]:
    attempts, closed = Attempts(database), []
    waiting = attempts.unclaimed(timedelta(0))
    if not waiting:
        return []
    found = instance.get_run_records(RunsFilter(tags={TICKET_TAG: [it.id for it in waiting]}))
    runs = {it.dagster_run.tags[TICKET_TAG]: it for it in found if not it.dagster_run.parent_run_id}
    overdue = {attempt.id for attempt in attempts.unclaimed(APPEAR_WITHIN)}
    for attempt in waiting:
        record = runs.get(attempt.id)
        if record is None:
            if attempt.id in overdue:
                attempts.unlaunch(attempt.id)
        elif record.dagster_run.is_finished or _is_stuck(record):
            run = record.dagster_run
            if run.status in CANCELLED:
                attempts.finish(attempt.id, "cancelled", str(CancelledError()), run_id=run.run_id)
            else:
                crashed = "The run ended before its work began. Its log in Dagster has the cause."
                attempts.finish(attempt.id, "failed", crashed, run_id=run.run_id)
            _end(instance, run.run_id)
            closed.append(attempt)
    return closed


def _is_stuck(record: RunRecord) -> bool:
    """Dagster's run monitoring looks after the runs that have not started."""
    return time.time() - (record.start_time or time.time()) > CLAIM_WITHIN_SECONDS


def _end_outlived_runs(instance: DagsterInstance, database: Database) -> None:
    """A run whose attempt someone else closed, such as `tajo watch`, would keep its slot."""
    started = instance.get_runs(RunsFilter(statuses=[DagsterRunStatus.STARTED]))
    held = {run.run_id: run.tags.get(TICKET_TAG) for run in started if JOB_TAG in run.tags}
    if held:
        for (run_id,) in database.rows(
            "timetable.outlived", tickets=[*held.values()], runs=[*held], age=END_WITHIN
        ):
            _end(instance, run_id)


def _end(instance: DagsterInstance, run_id: str | None) -> None:
    run = instance.get_run_by_id(run_id) if run_id else None
    if run and run.status == DagsterRunStatus.CANCELING:
        instance.report_run_canceled(run)
    elif run and not run.is_finished:
        instance.report_run_failed(run, _DIED)
