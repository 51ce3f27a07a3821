"""What every op does around its operation: the ticket, the log, the page and the run's end."""

import logging
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn, TypeVar

from dagster import (
    AssetMaterialization,
    DagsterExecutionInterruptedError,
    DagsterRunStatus,
    Failure,
    OpExecutionContext,
)

from tajo_dagster.defs import pages
from tajo_dagster.defs.keys import SYNC_TAG, TICKET_TAG
from tajo_dagster.engine.run import Progress
from tajo_dagster.errors import RefusedError, TajoError
from tajo_dagster.operations import tickets
from tajo_dagster.operations.runs import Summary
from tajo_dagster.operations.services import Services
from tajo_dagster.rules import Sync
from tajo_dagster.store.attempts import Attempt, Attempts, Request
from tajo_dagster.store.syncs import published

T = TypeVar("T")
# An op loses the events that it only logged when it fails, so the page is yielded.
WithPage = Generator[AssetMaterialization, None, T]

PROGRESS_SECONDS = 10
CANCELLED = (DagsterRunStatus.CANCELING, DagsterRunStatus.CANCELED)


class _ProgressLog:
    def __init__(self, log: logging.Logger, also: Callable[[Progress], None]) -> None:
        self._log, self._also = log, also
        self._logged = float("-inf")

    def __call__(self, progress: Progress) -> None:
        self._also(progress)
        if time.monotonic() - self._logged >= PROGRESS_SECONDS:
            self._logged = time.monotonic()
            self._log.info(str(progress))


def operate(
    context: OpExecutionContext, sync_id: str, operation: Callable[[Services], T]
) -> WithPage[T]:
    """Run the operation, and refresh the sync's page whether it succeeds or not."""
    try:
        with context.resources.tajo.services() as services:
            try:
                log = _ProgressLog(context.log, services.report)
                return operation(replace(services, report=log))
            finally:
                with suppress(TajoError):  # the operation's own error matters more
                    is_known = published(services.database, sync_id)
                    if is_known or services.sync_if_readable(sync_id):
                        yield pages.status_page(services, sync_id)
    except TajoError as error:
        raise Failure(str(error), allow_retries=False) from None
    except Exception as error:  # its own text may quote a customer
        message = f"Tajo met an unforeseen {type(error).__name__}. Please report it."
        raise Failure(message, allow_retries=False) from None


def attempt(context: OpExecutionContext, sync_id: str, request: Request) -> WithPage[Summary]:
    """Work on the ticket that the run was launched with, or else on `request`, as a person's."""

    def make(services: Services) -> Summary:
        ticket = _launched_with(context, services, sync_id, request)
        ticket = ticket or _issue(context, services, sync_id, request)
        if ticket.state == "done":
            return Summary(sync_id, "cancelled", ["This work was cancelled before its run began."])
        made: Summary = context.resources.tajo.work(services, ticket, context)
        return made

    summary = yield from operate(context, sync_id, make)
    message = summary.message + _what_follows(summary)
    if summary.outcome == "cancelled":
        _end_as_cancelled(context, message)
    if summary.exit_code:
        counts = pages.run_page(summary) if summary.counts["read"] else None
        raise Failure(message, counts, allow_retries=False)
    context.log.info(f"{message} Counts: {pages.counted(summary.counts) or 'none'}.")
    return summary


def is_cancelled(context: OpExecutionContext) -> bool:
    run = context.instance.get_run_by_id(context.run.run_id)
    return run is None or run.status in CANCELLED


def _launched_with(
    context: OpExecutionContext, services: Services, sync_id: str, request: Request
) -> Attempt | None:
    """Re-execute and the Launchpad copy tags, so only a ticket that no run has used counts."""
    ticket = Attempts(services.database).get(context.run.tags.get(TICKET_TAG, ""))
    if not ticket or ticket.sync != sync_id or ticket.run_id or context.run.parent_run_id:
        return None
    is_the_schedules = ticket.request.kind == "scheduled" and request == Request("person")
    return ticket if is_the_schedules or ticket.request == request else None


def _issue(
    context: OpExecutionContext, services: Services, sync_id: str, request: Request
) -> Attempt:
    under = published(services.database, sync_id) if request.kind == "withdrawals" else None
    sync = Sync.from_snapshot(under.snapshot) if under else services.sync(sync_id)
    ticket = tickets.issue(services.database, sync, request, queued=True)
    if ticket is None:
        raise RefusedError(f"That work is already under way on {sync_id}. See its status asset.")
    context.instance.add_run_tags(context.run.run_id, {TICKET_TAG: ticket.id, SYNC_TAG: sync_id})
    return ticket


def _what_follows(summary: Summary) -> str:
    if summary.next is None:
        return ""
    what = "The next attempt" if summary.outcome == "failed" else "A new run for the rest"
    return f" {what} is due at {summary.next.due_at:%H:%M:%S} UTC and starts by itself."


def _end_as_cancelled(context: OpExecutionContext, message: str) -> NoReturn:
    context.log.warning(message)
    if not is_cancelled(context):
        context.instance.report_run_canceling(context.run)
    raise DagsterExecutionInterruptedError
