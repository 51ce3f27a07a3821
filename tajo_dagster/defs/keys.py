"""The names that Tajo's assets, jobs and tags have in Dagster."""

from typing import Final

from dagster import AssetKey

from tajo_dagster.rules.values import slug

JOB_TAG: Final = "tajo/job"  # marks the runs that Tajo may close and prune
SYNC_TAG: Final = "tajo/sync"
TICKET_TAG: Final = "tajo/ticket"
LONG_WORK_TAG: Final = "tajo/long_work"  # dagster.yaml limits it, in all and per workspace


def sync_key(sync_id: str) -> AssetKey:
    return AssetKey(sync_id.split("/"))


def status_key(sync_id: str) -> AssetKey:
    return AssetKey([*sync_id.split("/"), "status"])


def broken_file_key(workspace: str) -> AssetKey:
    return AssetKey(["tajo", "broken_files", workspace])


def sync_job_name(sync_id: str) -> str:
    return slug(sync_id).replace("/", "__")


def backfill_job_name(sync_id: str) -> str:
    return f"{sync_job_name(sync_id)}__backfill"


def schedule_name(sync_id: str) -> str:
    return f"{sync_job_name(sync_id)}__schedule"


def job_tags(job: str, sync_id: str | None = None, *, is_long: bool = False) -> dict[str, str]:
    """For a job's `tags`: a run from the Launchpad does not get its `run_tags`."""
    # The runtime is a backstop: it frees the slot of a killed run that held no ticket.
    tags = {JOB_TAG: job, "dagster/max_runtime": str(24 * 3600), "dagster/max_retries": "0"}
    if sync_id:
        tags[SYNC_TAG] = sync_id
    if is_long:
        workspace = sync_id.partition("/")[0] if sync_id else "unnamed"
        tags |= {LONG_WORK_TAG: workspace, "dagster/priority": "-1"}
    return tags
