"""Commands that only look."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tajo_dagster.cli import output
from tajo_dagster.cli.session import SyncId, open_services
from tajo_dagster.errors import UsageError

if TYPE_CHECKING:
    from tajo_dagster.operations.reports import Rows
    from tajo_dagster.operations.status import Status
    from tajo_dagster.store.database import Database

SHOWN_ROWS = 20
_COUNTS = ("read", "written", "unchanged", "refused", "rejected", "held", "requests")
_STYLES = {"published": "green", "draft": "yellow", "paused": "red"}


def _in_a_folder(path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}. Give --csv a path in one that exists.")
    return path


CsvFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", dir_okay=False, callback=_in_a_folder, help="Write every row to this file."
    ),
]


def status(
    sync: Annotated[str | None, typer.Argument(metavar="[SYNC]", help="Default: all.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Show each sync's state, last run, holds and cursors."""
    import json

    import msgspec

    from tajo_dagster.alerts.judging import open_alerts
    from tajo_dagster.alerts.kinds import KINDS
    from tajo_dagster.operations import status as operation
    from tajo_dagster.rules import load_workspaces, syncs_folder

    faults = []
    with open_services(sync) as services:
        if sync is None:
            catalog = load_workspaces()
            found, faults = operation.statuses(services, catalog), list(catalog.broken.values())
        else:
            found = [operation.status(services.database, sync, services.sync(sync))]
        alerts = open_alerts(services.database)
    if as_json:
        typer.echo(json.dumps(msgspec.to_builtins(found), indent=2))
    elif sync:
        _show_one(found[0])
    elif found:
        _show_all(found, faults)
    elif not faults:
        output.say(f"There is no sync in {syncs_folder().absolute()}. Start with tajo init.")
    for alert in () if as_json else alerts:
        if sync is None or alert.subject in (sync, sync.partition("/")[0]):
            what = f"{alert.subject} {KINDS[alert.condition].headline}"
            output.say(f"Alert since {output.moment(alert.since)}: {what}.", "red")
    for fault in faults:
        output.complain(fault)


def explain(
    sync: SyncId,
    who: Annotated[
        str, typer.Argument(metavar="WHO", help="A Shopify id, GID or admin URL, or an email.")
    ],
) -> None:
    """Say why one record is, or is not, in Brevo."""
    from tajo_dagster.operations import explain as operation

    with open_services(sync) as services:
        lines = operation.explain(services, sync, who)
    for line in lines:
        output.say(line, "bold" if line.startswith("Next:") else "")


def problems(sync: SyncId, csv: CsvFile = None) -> None:
    """List the refused, rejected and held records."""
    from tajo_dagster.operations import reports

    shown = ("id", "outcome", "why", "next_step")
    _report("problems", sync, reports.problems, reports.PROBLEM_COLUMNS, shown, csv)


def differences(sync: SyncId, csv: CsvFile = None) -> None:
    """List what the last sweep or reconciliation found."""
    from tajo_dagster.operations import reports

    shown = ("id", "kind", "detail")
    _report("differences", sync, reports.differences, reports.DIFFERENCE_COLUMNS, shown, csv)


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts.get(name, 0):,} {name}" for name in _COUNTS)


def _report(
    name: str,
    sync: str,
    read: Callable[["Database", str, int | None], "Rows"],
    columns: Sequence[str],
    shown: Sequence[str],
    csv: Path | None,
) -> None:
    from tajo_dagster.operations.reports import write_csv

    with open_services(sync) as services:
        rows = read(services.database, sync, None if csv else SHOWN_ROWS + 1)
    if csv:
        try:
            write_csv(rows, columns, csv)
        except OSError as error:
            raise UsageError(f"Cannot write {csv}: {error.strerror}. Give another path.") from None
        output.say(f"Wrote {len(rows):,} rows to {csv}.")
    elif not rows:
        output.say(f"No {name} are on record for {sync}.")
    else:
        titles = [column.replace("_", " ").capitalize() for column in shown]
        output.table(titles, ([row[column] for column in shown] for row in rows[:SHOWN_ROWS]))
        if len(rows) > SHOWN_ROWS:
            output.say(f"These are the first {SHOWN_ROWS}. All: tajo {name} {sync} --csv FILE")


def _show_all(found: Sequence["Status"], faults: Sequence[str]) -> None:
    output.table(
        ("Sync", "State", "Last run", "Last success"),
        (
            (
                each.sync,
                output.inert(each.state, _STYLES[each.state]),
                each.last_run.outcome if each.last_run else "-",
                output.moment(each.last_success),
            )
            for each in found
        ),
    )
    for each in found:
        for line in _attention(each) if each.stopped_because not in faults else ():
            output.say(line, "yellow")


def _show_one(found: "Status") -> None:
    last = found.last_run
    rows: list[tuple[str, object]] = [
        ("State", output.inert(found.state, _STYLES[found.state])),
        ("Published", output.moment(found.published_at)),
        ("Last success", output.moment(found.last_success)),
        ("Failed runs in a row", found.failures),
        ("Next attempt", output.moment(found.next_attempt)),
    ]
    if last:
        rows.append(("Last run", f"{output.moment(last.finished_at)}, {last.kind}, {last.outcome}"))
        rows += [("", last.message), ("", counted(last.counts or {}))]
    for attempt in found.attempts:
        state = "running" if attempt.state == "running" else f"due {output.moment(attempt.due_at)}"
        rows.append(("Under way", f"{attempt.kind}, attempt {attempt.number}, {state}"))
    for cursor in found.cursors:
        within = "" if cursor.read is None else f", {cursor.read:,} records into a pass"
        rows.append((f"Cursor: {cursor.name}", f"{output.moment(cursor.watermark)}{within}"))
    output.table(("Sync", found.sync), rows)
    for line in _attention(found):
        output.say(line, "yellow")


def _attention(found: "Status") -> list[str]:
    lines = [found.stopped_because] if found.stopped_because else []
    if found.last_error and found.last_error not in (found.stopped_because or ""):
        lines.append(f"{found.sync} last failed with: {found.last_error}")
    if found.rejected:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in found.rejected.items())
        lines.append(f"Brevo rejected {reasons}. See tajo problems {found.sync}")
    return lines + [
        f"Hold {hold}. To let it through: tajo release {found.sync} {hold.name}"
        for hold in found.holds
    ]
