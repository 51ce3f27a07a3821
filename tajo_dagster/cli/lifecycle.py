"""Commands that decide what a sync may write."""

import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from tajo_dagster.cli import output
from tajo_dagster.cli.session import SyncId, open_services, refresh_page

if TYPE_CHECKING:
    from tajo_dagster.operations.previews import Preview


def preview(sync: SyncId) -> None:
    """Show what the sync would write. Writes nothing to Brevo."""
    from tajo_dagster.operations import previews

    with open_services(sync) as services:
        found = previews.preview(services, sync)
        source = services.sync(sync).rule.source
    show_preview(found, source)
    output.say(f"\nNothing was written. To accept this: tajo publish {sync}")


def publish(
    sync: SyncId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Let the previewed rule run. Also resumes a paused sync."""
    from tajo_dagster.operations import lifecycle

    def confirm(previewed: "Preview") -> bool:
        if yes or sys.stdin.isatty():
            output.say("At the time of its preview:", "bold")
            _show_consequences(previewed)
            return yes or typer.confirm(f"Publish {sync}?")
        return False

    with open_services(sync) as services:
        output.say(lifecycle.publish(services, sync, confirm), "green")
        refresh_page(services, sync)
    output.say(
        f"It runs on its schedule while Dagster is up (tajo dev). Run now: tajo run {sync}"
        " --as-schedule"
    )


def pause(sync: SyncId) -> None:
    """Stop every run of the sync until it is published again."""
    from tajo_dagster.operations import lifecycle

    with open_services() as services:
        output.say(lifecycle.pause(services, sync))
        refresh_page(services, sync)


def release(
    sync: SyncId,
    hold: Annotated[str, typer.Argument(metavar="HOLD", help="Its name, from tajo status SYNC.")],
) -> None:
    """Let one held change through. Your login is recorded."""
    import psutil

    from tajo_dagster.operations import lifecycle

    with open_services() as services:
        output.say(lifecycle.release(services, sync, hold, by=psutil.Process().username()))
        refresh_page(services, sync)


def show_preview(found: "Preview", source: str) -> None:
    from tajo_dagster.operations.reports import in_plain_words, reasons_of

    reasons = reasons_of(source)
    output.say(f"{found.sync}: {found.read:,} records read.", "bold")
    if found.tallies:
        output.table(
            ("Outcome", "Records", "Reason", "Meaning"),
            (
                (
                    tally.outcome,
                    f"{tally.count:,}",
                    tally.reason or "",
                    in_plain_words(reasons, tally.outcome, tally.reason).why
                    if tally.reason
                    else "",
                )
                for tally in found.tallies
            ),
        )
    if found.samples:
        output.say("\nSamples:", "bold")
    for sample in found.samples:
        output.say("  " + ", ".join(f"{name}: {value}" for name, value in sample.items()))
    output.say()
    _show_consequences(found)


def _show_consequences(found: "Preview") -> None:
    from tajo_dagster.rules import duration_text

    for title, lines in (
        ("Differences from the published rule:", found.differences),
        ("Publishing creates in Brevo:", found.to_create),
    ):
        if lines:
            output.say(title, "bold")
        for line in lines:
            output.say(f"  {line}")
    duration = duration_text(timedelta(seconds=max(1, round(found.seconds))))
    output.say(
        f"{found.writes:,} records to write: about {found.requests:,} requests and {duration} "
        "at the vendors' base limits."
    )
    if found.leaves:
        output.say(f"{found.leaves:,} contacts will leave the list.", "yellow")
    for line in found.notes:
        output.say(line, "yellow")
