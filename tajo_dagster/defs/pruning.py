"""Keeps Dagster's run history and Tajo's own tables from growing without end."""

from datetime import UTC, datetime, timedelta

from dagster import (
    Config,
    DagsterRunStatus,
    DefaultScheduleStatus,
    Nothing,
    OpExecutionContext,
    Out,
    RunsFilter,
    ScheduleDefinition,
    op,
)
from pydantic import Field

from tajo_dagster.defs.jobs import SHARED, single_op_job
from tajo_dagster.defs.keys import JOB_TAG

_FINISHED = [DagsterRunStatus.SUCCESS, DagsterRunStatus.FAILURE, DagsterRunStatus.CANCELED]
_AT_ONCE = 500


class Prune(Config):
    keep_days: int = Field(default=14, ge=0, description="Older runs of Tajo's jobs are deleted.")


@op(out=Out(Nothing), required_resource_keys={"tajo"})
def tajo_prune(context: OpExecutionContext, config: Prune) -> None:
    """Deletes Tajo's old runs, spent delivery keys and old attempts. Other jobs' runs stay."""
    with context.resources.tajo.services() as services:
        for query in ("records.prune", "attempts.prune", "accounts.prune_live"):
            services.database.rows(query)
    own = ["sync", "backfill", "prune", *(job.run_tags[JOB_TAG] for job in SHARED)]
    old = RunsFilter(
        tags={JOB_TAG: own},
        statuses=_FINISHED,
        updated_before=datetime.now(UTC) - timedelta(days=config.keep_days),
    )
    deleted = 0
    while runs := context.instance.get_runs(old, limit=_AT_ONCE):
        for run in runs:
            context.instance.delete_run(run.run_id)
        deleted += len(runs)
    context.log.info(f"Deleted {deleted:,} runs that were over {config.keep_days} days old.")


prune_job = single_op_job(tajo_prune, is_long=True)
prune_schedule = ScheduleDefinition(
    "tajo_hourly_prune",
    cron_schedule="52 * * * *",
    execution_timezone="UTC",
    job=prune_job,
    default_status=DefaultScheduleStatus.RUNNING,
    description=tajo_prune.description,
)
