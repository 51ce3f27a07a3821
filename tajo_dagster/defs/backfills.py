"""A sync's backfill job, with its form in the Launchpad."""

from collections.abc import Iterator
from typing import Any

from dagster import (
    Config,
    JobDefinition,
    Nothing,
    OpExecutionContext,
    Out,
    Output,
    graph,
    in_process_executor,
    op,
)
from pydantic import Field

from tajo_dagster.defs import keys, pages, running
from tajo_dagster.operations import previews
from tajo_dagster.rules import Sync
from tajo_dagster.store.attempts import Request

_ABOUT = {
    "since": "since is the first day, as 2026-01-31 or 2026-01-31 14:30, in shop time.",
    "until": "until is not included. For all of January, give 2026-02-01.",
    "limit": "limit writes at most that many records, as a test batch.",
    "all": "all sends everything, in place of a range. Brevo cannot delete orders.",
    "dry_run": "dry_run writes nothing. It shows the counts and the expected time.",
}


class Backfill(Config):
    # The Launchpad shows defaults at once, but descriptions only beside the caret.
    about: list[str] = Field(default=[*_ABOUT.values()], description="Help. It has no effect.")
    since: str = Field(default="", description=_ABOUT["since"])
    until: str = Field(default="", description=_ABOUT["until"])
    limit: int | None = Field(default=None, description=_ABOUT["limit"])
    all: bool = Field(default=False, description=_ABOUT["all"])
    dry_run: bool = Field(default=False, description=_ABOUT["dry_run"])


def backfill_config(request: Request) -> dict[str, Any]:
    form = {
        "about": [*_ABOUT.values()],
        "since": request.since or "",
        "until": request.until or "",
        "limit": request.limit,
        "all": request.everything,
        "dry_run": False,
    }
    return {"ops": {"backfill": {"config": form}}}


@op(out=Out(Nothing), required_resource_keys={"tajo"})
def backfill(context: OpExecutionContext, config: Backfill) -> Iterator[Any]:
    """Sends the range on a cursor of its own. Past orders fire no automation."""
    sync_id = context.job_def.run_tags[keys.SYNC_TAG]
    request = Request(
        "person", config.since or None, config.until or None, config.all, config.limit
    )
    if config.dry_run:
        found = yield from running.operate(
            context, sync_id, lambda services: previews.dry_run(services, sync_id, request)
        )
        context.log.info(f"Dry run: nothing was written. {pages.forecast(found)}")
        yield Output(None, metadata=pages.preview_page(found))
    else:
        summary = yield from running.attempt(context, sync_id, request)
        yield Output(None, metadata=pages.run_page(summary))


@graph
def _backfill_graph() -> None:
    backfill()


def backfill_job(sync: Sync) -> JobDefinition:
    return _backfill_graph.to_job(
        keys.backfill_job_name(sync.id),
        description=(
            f"Sends past {sync.rule.source} of `{sync.id}` to Brevo. In the **Launchpad**, fill in "
            "`since` and `until`, try `dry_run: true`, then a `limit`, then the whole range. A "
            "stopped backfill continues when you launch the same range again."
        ),
        config=backfill_config(Request("person")),
        tags=keys.job_tags("backfill", sync.id, is_long=True),
        executor_def=in_process_executor,
    )
