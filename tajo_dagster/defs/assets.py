"""A sync's asset, its status asset and its job."""

from collections.abc import Iterator
from typing import Any

from dagster import (
    AssetExecutionContext,
    AssetsDefinition,
    AssetSelection,
    AssetSpec,
    MaterializeResult,
    MetadataValue,
    define_asset_job,
    in_process_executor,
    multi_asset,
)

from tajo_dagster.defs import keys, pages, running
from tajo_dagster.rules import Sync
from tajo_dagster.rules.values import slug
from tajo_dagster.store.attempts import Request


def sync_asset(sync: Sync) -> AssetsDefinition:
    sync_id, key = sync.id, keys.sync_key(sync.id)
    spec = AssetSpec(
        key,
        group_name=slug(sync.workspace),
        kinds={"shopify"},
        skippable=True,
        description=(
            f"Sends the shop's {sync.rule.source} to Brevo. **Materialize** starts a run of your "
            "own, which leaves the schedule's cursor as it is. For a range of dates, use the job "
            f"`{keys.backfill_job_name(sync_id)}`."
        ),
        metadata={"state, errors, cursors": MetadataValue.asset(keys.status_key(sync_id))},
    )

    @multi_asset(name=f"{sync.slug}__run", specs=[spec], required_resource_keys={"tajo"})
    def run(context: AssetExecutionContext) -> Iterator[Any]:
        op_context = context.op_execution_context
        summary = yield from running.attempt(op_context, sync_id, Request("person"))
        if summary.outcome == "succeeded":
            yield MaterializeResult(asset_key=key, metadata=pages.run_page(summary))
            # Dagster hides a check's result once its asset is materialized again.
            with context.resources.tajo.services() as services:
                services.database.rows("alerts.show_again", sync=sync_id)

    return run


def status_asset(sync: Sync) -> AssetSpec:
    return AssetSpec(
        keys.status_key(sync.id),
        deps=[keys.sync_key(sync.id)],
        group_name=slug(sync.workspace),
        description=(
            f"Where `{sync.id}` stands. A draft runs once the jobs `tajo_preview` and "
            "`tajo_publish` have run for it. `tajo_publish` also resumes a paused sync."
        ),
    )


def broken_file_asset(workspace: str, problem: str) -> AssetSpec:
    return AssetSpec(
        keys.broken_file_key(workspace),
        group_name="broken_workspace_files",
        description=(
            "This workspace file cannot be read, so its syncs do not run. Unsubscribes are still "
            "honoured. Correct the file, then choose **Reload definitions**."
        ),
        metadata={"Problem": pages.text(problem)},
    )


def sync_job(sync: Sync) -> Any:
    return define_asset_job(
        keys.sync_job_name(sync.id),
        AssetSelection.assets(keys.sync_key(sync.id)).without_checks(),
        description=f"One attempt of `{sync.id}`. The schedule and its retries run this job.",
        tags=keys.job_tags("sync", sync.id),
        executor_def=in_process_executor,
    )
