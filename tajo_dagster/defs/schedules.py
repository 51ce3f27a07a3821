"""Each sync's schedule, and the daily sweep."""

from typing import Any

from dagster import (
    DefaultScheduleStatus,
    RunRequest,
    ScheduleDefinition,
    ScheduleEvaluationContext,
    SkipReason,
    schedule,
)

from tajo_dagster.defs import keys
from tajo_dagster.defs.jobs import tajo_sweep
from tajo_dagster.defs.launches import run_request
from tajo_dagster.errors import UsageError
from tajo_dagster.operations import tickets, timetable
from tajo_dagster.operations.services import Services
from tajo_dagster.operations.state import refusal
from tajo_dagster.rules import Sync, load_workspaces
from tajo_dagster.store.attempts import Attempts, Kind, Request
from tajo_dagster.store.syncs import published


def sync_schedule(sync: Sync, job: Any) -> ScheduleDefinition:
    sync_id = sync.id

    def tick(context: ScheduleEvaluationContext) -> RunRequest | SkipReason:
        with context.resources.tajo.services() as services:
            try:
                current = services.sync(sync_id)
            except UsageError as error:
                return SkipReason(str(error))
            if reason := refusal(current, published(services.database, sync_id)):
                return SkipReason(reason)
            return _start(services, current, "scheduled")

    return ScheduleDefinition(
        keys.schedule_name(sync_id),
        cron_schedule=sync.policy.schedule,
        execution_timezone="UTC",
        job=job,
        execution_fn=tick,
        default_status=DefaultScheduleStatus.RUNNING,
        required_resource_keys={"tajo"},
        description=f"Runs `{sync_id}` while it is published. A skipped tick says why.",
    )


@schedule(
    cron_schedule="37 * * * *",
    execution_timezone="UTC",
    job=tajo_sweep,
    default_status=DefaultScheduleStatus.RUNNING,
    required_resource_keys={"tajo"},
)
def tajo_daily_sweep(context: ScheduleEvaluationContext) -> list[RunRequest] | SkipReason:
    """Sweeps and reconciles every published sync once a day, a share of them each hour."""
    with context.resources.tajo.services() as services:
        due = timetable.sweeps(services.database, load_workspaces(services.folder))
        started = [_start(services, sync, "sweep") for sync in due]
    launches = [each for each in started if isinstance(each, RunRequest)]
    return launches or SkipReason("No sweep is due in this hour, or its sync is busy.")


def _start(services: Services, sync: Sync, kind: Kind) -> RunRequest | SkipReason:
    ticket = tickets.issue(services.database, sync, Request(kind), queued=True, launched=False)
    if ticket is None:
        return SkipReason("An earlier run is still at work, or is waiting for its next attempt.")
    attempts = Attempts(services.database)
    for taken in attempts.take_launchable(sync.id):
        if taken.id == ticket.id:
            return run_request(taken)
        attempts.unlaunch(taken.id)  # it belongs to another job
    return SkipReason("Other work holds the sync. The sensor tajo_launcher starts this run next.")
