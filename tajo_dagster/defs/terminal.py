"""The `tajo` command's work, recorded in Dagster so that it shows in the UI."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dagster import (
    DagsterExecutionInterruptedError,
    Definitions,
    OpExecutionContext,
    ResourceDefinition,
)

from tajo_dagster.defs import assets, keys, pages
from tajo_dagster.defs.backfills import backfill_job
from tajo_dagster.defs.instance import open_instance
from tajo_dagster.defs.jobs import TICKETED
from tajo_dagster.defs.launches import run_request
from tajo_dagster.errors import CancelledError
from tajo_dagster.operations.runs import Summary, work
from tajo_dagster.operations.services import Services
from tajo_dagster.store.attempts import Attempt, Attempts

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class _Terminal:
    """Takes the place of `TajoResource`, to lend the command's services and keep the summary."""

    lent: Services
    summary: Summary | None = None

    @contextmanager
    def services(self) -> Iterator[Services]:
        yield self.lent

    def work(self, services: Services, attempt: Attempt, context: OpExecutionContext) -> Summary:
        self.summary = work(services, attempt, context.run.run_id)
        return self.summary


def run_in_terminal(services: Services, attempt: Attempt) -> Summary:
    """Execute the ticket's job in this process. Ctrl-C cancels it."""
    terminal = _Terminal(services)
    try:
        _execute(terminal, attempt)
    except (KeyboardInterrupt, DagsterExecutionInterruptedError):
        pass
    finally:
        if terminal.summary is None:  # or the unused ticket would hold up the schedule
            Attempts(services.database).finish(attempt.id, "cancelled", str(CancelledError()))
    return terminal.summary or Summary(
        attempt.sync, "cancelled", ["The run stopped before its work began."], exit_code=1
    )


def refresh_page(services: Services, sync_id: str) -> None:
    with open_instance() as instance:
        instance.report_runless_asset_event(pages.status_page(services, sync_id))


def _execute(terminal: _Terminal, attempt: Attempt) -> None:
    sync, launch = terminal.lent.sync(attempt.sync), run_request(attempt)
    assert launch.job_name
    if launch.job_name == keys.sync_job_name(sync.id):
        own, job = [assets.sync_asset(sync)], assets.sync_job(sync)
    else:
        own, job = [], TICKETED.get(attempt.request.kind) or backfill_job(sync)
    resources = {"tajo": ResourceDefinition.hardcoded_resource(terminal)}
    definitions = Definitions(own, jobs=[job], resources=resources)
    with open_instance() as instance:
        definitions.resolve_job_def(launch.job_name).execute_in_process(
            {**launch.run_config, **_QUIET},
            instance,
            raise_on_error=False,
            tags=launch.tags,
        )
