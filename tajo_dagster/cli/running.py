"""Commands that start or stop work on a sync."""

from typing import TYPE_CHECKING, Annotated

import typer

from tajo_dagster.cli import inspecting, output
from tajo_dagster.cli.lifecycle import show_preview
from tajo_dagster.cli.session import SyncId, open_services, refresh_page
from tajo_dagster.errors import UsageError

if TYPE_CHECKING:
    from tajo_dagster.operations.runs import Summary
    from tajo_dagster.store.attempts import Request

MAX_LIMIT = 1_000_000_000


def run(
    sync: SyncId,
    since: Annotated[
        str | None,
        typer.Option(metavar="T", help="From this date or time, in the shop's zone by default."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="T", help="Up to, but not including, this.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every record, however old.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MAX_LIMIT, help="Write at most N, as a test batch."),
    ] = None,
    as_schedule: Annotated[
        bool, typer.Option("--as-schedule", help="Do what the schedule would do now.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only count, and estimate the time.")
    ] = False,
) -> None:
    """Run one attempt, to its end.

    Brevo cannot delete orders, so past orders go only with --since, --limit or --all.
    """
    from tajo_dagster.operations import previews
    from tajo_dagster.store.attempts import Request

    # A script's unset variable must not widen the range.
    if any(text is not None and not text.strip() for text in (since, until)):
        raise UsageError("--since or --until is blank. Give a date such as 2026-01-31.")
    if as_schedule and (since or until or everything or limit or dry_run):
        raise UsageError(
            "--as-schedule takes no --since, --until, --all, --limit or --dry-run, as it reads "
            "from the schedule's cursor. Give one or the other."
        )
    request = Request("scheduled" if as_schedule else "person", since, until, everything, limit)
    if not dry_run:
        raise typer.Exit(_attempt(sync, request).exit_code)
    with open_services(sync) as services:
        found = previews.dry_run(services, sync, request)
        source = services.sync(sync).rule.source
    show_preview(found, source)
    output.say("Nothing was written.")


def sweep(sync: SyncId) -> None:
    """Run the daily sweep now. It finds deletions and silent changes."""
    from tajo_dagster.store.attempts import Request

    raise typer.Exit(_attempt(sync, Request("sweep")).exit_code)


def reconcile(
    sync: SyncId,
    repair: Annotated[bool, typer.Option("--repair", help="Mend what differs.")] = False,
    revive: Annotated[
        bool,
        typer.Option(
            "--revive-deleted", help="With --repair: re-create contacts deleted in Brevo."
        ),
    ] = False,
    csv: inspecting.CsvFile = None,
) -> None:
    """Compare both sides in full. Exits 1 while differences remain."""
    from tajo_dagster.store.attempts import Request

    if revive and not repair:
        raise UsageError("--revive-deleted writes to Brevo, so it needs --repair as well.")
    summary = _attempt(sync, Request("reconcile", repair=repair, revive=revive))
    if summary.outcome == "succeeded" and (csv or summary.counts["differences"]):
        inspecting.differences(sync, csv)
    if summary.counts["differences"] and not repair:
        output.say(f"To mend them: tajo reconcile {sync} --repair")
    raise typer.Exit(summary.exit_code)


def cancel(sync: SyncId) -> None:
    """Stop the sync's backfill, sweep or reconciliation."""
    from tajo_dagster.operations import lifecycle

    with open_services() as services:
        output.say(lifecycle.cancel(services, sync))
        refresh_page(services, sync)


def _attempt(sync: str, request: "Request") -> "Summary":
    from tajo_dagster.operations import tickets

    with open_services(sync) as services:
        from tajo_dagster.defs.terminal import run_in_terminal

        attempt = tickets.issue(services.database, services.sync(sync), request, queued=False)
        assert attempt  # only the daemon's chains exclude each other
        summary = run_in_terminal(services, attempt)
    if summary.outcome == "succeeded":
        output.say(f"{sync}: {summary.message}", "green")
    else:
        output.complain(summary.message)
    if summary.outcome == "succeeded" or summary.counts["read"] or summary.counts["written"]:
        output.say(inspecting.counted(summary.counts))
    if summary.counts["rejected"] or summary.counts["held"]:
        output.say(f"For those that were rejected or held: tajo problems {sync}")
    return summary
