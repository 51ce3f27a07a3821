"""The sensors that keep work moving: one launches what is due, one decides what else is."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

from dagster import (
    AssetMaterialization,
    DagsterInstance,
    DefaultSensorStatus,
    RunRequest,
    SensorDefinition,
    SensorEvaluationContext,
    SensorResult,
    sensor,
)

from tajo_dagster.defs import keys, pages
from tajo_dagster.defs.jobs import TICKETED
from tajo_dagster.defs.launches import run_request
from tajo_dagster.defs.recovery import recover
from tajo_dagster.errors import UsageError
from tajo_dagster.operations import tickets, timetable
from tajo_dagster.operations.services import Services
from tajo_dagster.operations.status import statuses
from tajo_dagster.rules import load_workspaces
from tajo_dagster.store.attempts import Attempt, Attempts, Request

PER_TICK = 25  # launches or pages, so that a tick stays short however many are due


def launcher(jobs: Sequence[Any]) -> SensorDefinition:
    names = {job.name for job in jobs}

    @sensor(
        jobs=jobs,
        minimum_interval_seconds=5,
        default_status=DefaultSensorStatus.RUNNING,
        required_resource_keys={"tajo"},
    )
    def tajo_launcher(context: SensorEvaluationContext) -> SensorResult:
        """Starts retries and the next slices of long work, and closes the runs of dead workers."""
        with context.resources.tajo.services() as services:
            changed, launches = recover(context.instance, services.database), []
            attempts = Attempts(services.database)
            for attempt in attempts.take_launchable(limit=PER_TICK):
                launch = run_request(attempt)
                if obstacle := _obstacle(services, attempt, launch, names):
                    attempts.finish(attempt.id, "refused", obstacle)
                    changed.add(attempt.sync)
                else:
                    launches.append(launch)
            events = [pages.status_page(services, sync_id) for sync_id in sorted(changed)]
        skip_reason = None if launches or events else "Nothing is due."
        return SensorResult(launches, skip_reason, asset_events=[*events])

    return tajo_launcher


def _obstacle(
    services: Services, attempt: Attempt, launch: RunRequest, jobs: set[str]
) -> str | None:
    """A run's process could not even find its job, which would count as a failure."""
    if attempt.request.kind in TICKETED:
        return None
    try:
        services.sync(attempt.sync)
    except UsageError as error:
        return str(error)
    if launch.job_name not in jobs:
        return f"Dagster has not loaded {attempt.sync} yet. Choose Reload definitions in its UI."
    return None


def timekeeper(loaded: set[str]) -> SensorDefinition:
    @sensor(
        minimum_interval_seconds=15,
        default_status=DefaultSensorStatus.RUNNING,
        required_resource_keys={"tajo"},
    )
    def tajo_timekeeper(context: SensorEvaluationContext) -> SensorResult:
        """Queues a newly published sync's first run and a stopped sync's unsubscribes, and keeps
        the status assets true when a file changes."""
        with context.resources.tajo.services() as services:
            database, catalog = services.database, load_workspaces(services.folder)
            fresh = [it for it in timetable.first_runs(database, catalog) if it.id in loaded]
            stopped = _stopped_schedules(context.instance) if fresh else set()
            fresh = [sync for sync in fresh if keys.schedule_name(sync.id) not in stopped]
            for sync in fresh[: PER_TICK * 4]:
                tickets.issue(database, sync, Request("scheduled"), queued=True, launched=False)
            for sync in timetable.withdrawals(database, catalog):
                tickets.issue(database, sync, Request("withdrawals"), queued=True, launched=False)

            shown, events = json.loads(context.cursor or "{}"), list[AssetMaterialization]()
            for found in statuses(services, catalog):
                mark = zlib.crc32(f"{found.state} {found.stopped_because}".encode())
                if shown.get(found.sync) != mark and len(events) < PER_TICK:
                    shown[found.sync] = mark
                    events.append(pages.page_of(services, found))
        return SensorResult(cursor=json.dumps(shown), asset_events=[*events])

    return tajo_timekeeper


def _stopped_schedules(instance: DagsterInstance) -> set[str]:
    states = instance.all_instigator_state()
    return {state.instigator_name for state in states if not state.is_running}
