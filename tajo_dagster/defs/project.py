"""All of Tajo's definitions, from the workspace files alone."""

import warnings
from collections.abc import Collection
from pathlib import Path

from dagster import Definitions

from tajo_dagster.defs import assets, jobs, pruning, schedules, sensors
from tajo_dagster.defs.backfills import backfill_job
from tajo_dagster.defs.resources import resources
from tajo_dagster.rules import Sync, load_workspaces

# Dagster warns about its own call when a sensor targets an asset job.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer `SensorDefinition")


def tajo_definitions(folder: Path | str | None = None) -> Definitions:
    """For `Definitions.merge`. `folder` holds the workspace files; TAJO_SYNCS if None."""
    from tajo_dagster.defs.watch import watch_definitions  # a run's process needs no alerts

    catalog = load_workspaces(folder)
    syncs = catalog.syncs.values()
    work = job_definitions(syncs, Path(folder) if folder else None)
    by_name = {job.name: job for job in work.jobs or []}
    around = Definitions(
        assets=[
            *map(assets.status_asset, syncs),
            *(assets.broken_file_asset(*broken) for broken in catalog.broken.items()),
        ],
        schedules=[
            *(schedules.sync_schedule(sync, by_name[sync.slug]) for sync in syncs),
            schedules.tajo_daily_sweep,
            pruning.prune_schedule,
        ],
        sensors=[sensors.launcher([*by_name.values()]), sensors.timekeeper(set(catalog.syncs))],
    )
    return Definitions.merge(work, around, watch_definitions(catalog))


def job_definitions(syncs: Collection[Sync], folder: Path | None = None) -> Definitions:
    """As much as a run of these syncs' jobs, or of a shared job, needs."""
    return Definitions(
        assets=[*map(assets.sync_asset, syncs)],
        jobs=[
            *map(assets.sync_job, syncs),
            *map(backfill_job, syncs),
            *jobs.SHARED,
            pruning.prune_job,
        ],
        resources=resources(folder),
    )
