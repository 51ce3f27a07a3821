"""All of Tajo's definitions, from the workspace files alone."""

from pathlib import Path

from dagster import Definitions

from tajo_dagster.defs import assets, jobs, pruning, schedules, sensors
from tajo_dagster.defs.backfills import backfill_job
from tajo_dagster.defs.resources import resources
from tajo_dagster.rules import load_workspaces


def tajo_definitions(folder: Path | str | None = None) -> Definitions:
    """For `Definitions.merge`. `folder` holds the workspace files; TAJO_SYNCS if None."""
    catalog = load_workspaces(folder)
    syncs = list(catalog.syncs.values())
    sync_jobs = [assets.sync_job(sync) for sync in syncs]
    own_jobs = [*sync_jobs, *map(backfill_job, syncs)]
    return Definitions(
        assets=[
            *map(assets.sync_asset, syncs),
            *map(assets.status_asset, syncs),
            *(assets.broken_file_asset(*broken) for broken in catalog.broken.items()),
        ],
        jobs=[*own_jobs, *jobs.SHARED, pruning.prune_job],
        schedules=[
            *map(schedules.sync_schedule, syncs, sync_jobs),
            schedules.tajo_daily_sweep,
            pruning.prune_schedule,
        ],
        sensors=[
            sensors.launcher([*own_jobs, *jobs.TICKETED.values()]),
            sensors.timekeeper(set(catalog.syncs)),
        ],
        resources=resources(Path(folder) if folder else None),
    )
