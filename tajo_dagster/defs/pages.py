"""What the assets' pages show. Text goes as text: Markdown would follow links and fetch images."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from dagster import (
    AssetMaterialization,
    MetadataValue,
    TableColumn,
    TableMetadataValue,
    TableRecord,
    TableSchema,
)

from tajo_dagster.defs.keys import status_key
from tajo_dagster.errors import UsageError
from tajo_dagster.operations import reports
from tajo_dagster.operations.previews import Preview
from tajo_dagster.operations.runs import COUNTS, Summary
from tajo_dagster.operations.services import Services
from tajo_dagster.operations.status import CursorMark, OpenAttempt, Status, status
from tajo_dagster.rules import duration_text

Metadata = dict[str, MetadataValue]
text = MetadataValue.text

TABLE_ROWS = 20  # every run stores them again
_WORK = {
    "scheduled": "Scheduled run",
    "person": "Person-started run",
    "withdrawals": "Unsubscribe run",
    "sweep": "Daily sweep",
    "reconcile": "Reconciliation",
}


def status_page(services: Services, sync_id: str) -> AssetMaterialization:
    try:
        found = status(services.database, sync_id, services.sync(sync_id))
    except UsageError as error:
        found = status(services.database, sync_id, None)
        found.stopped_because = str(error)
    return page_of(services, found)


def page_of(services: Services, found: Status) -> AssetMaterialization:
    sync_id, last = found.sync, found.last_run
    facts = {
        "State": found.state,
        "Not running because": found.stopped_because,
        "Last error": found.last_error or "None",
        "Failed runs in a row": found.failures and str(found.failures),
        "Last run": last and f"{_moment(last.finished_at)}, {last.outcome}. {last.message}",
        "Its counts": last and last.counts and counted(last.counts),
        "Last success": _moment(found.last_success),
        "Next attempt": found.next_attempt and _moment(found.next_attempt),
        "Under way": " ".join(map(_under_way, found.attempts)),
        **{f"Cursor: {mark.name}": _position(mark) for mark in found.cursors},
        **{f"Hold {hold.name}": f"{hold}. The job tajo_release lifts it." for hold in found.holds},
    }
    page: Metadata = {label: text(fact) for label, fact in facts.items() if fact}
    if last and last.run_id:
        page["Last log"] = MetadataValue.dagster_run(last.run_id)
    for label, command, report, columns in (
        ("Refused or rejected", "problems", reports.problems, ("id", "outcome", "why")),
        ("Differences", "differences", reports.differences, ("id", "detail")),
    ):
        if rows := report(services.database, sync_id, TABLE_ROWS + 1):
            page[label] = table(columns, rows[:TABLE_ROWS])
            page[f"Links to {command}"] = _links(rows[:TABLE_ROWS])
        if len(rows) > TABLE_ROWS:
            page[f"All {command}"] = text(f"tajo {command} {sync_id} --csv {command}.csv")
    return AssetMaterialization(status_key(sync_id), metadata=page)


def counted(counts: Mapping[str, int]) -> str:
    names = dict.fromkeys([*COUNTS, *counts])
    return ", ".join(f"{counts[name]:,} {name}" for name in names if counts.get(name))


def run_page(summary: Summary) -> Metadata:
    """Dagster plots the numbers from run to run."""
    counts = {name: MetadataValue.int(count) for name, count in summary.counts.items()}
    return {"result": text(summary.message), **counts}


def forecast(found: Preview) -> str:
    time = duration_text(timedelta(seconds=max(1, round(found.seconds))))
    figures = f"{found.writes:,} writes and about {found.requests:,} requests in {time}"
    return " ".join([f"Read {found.read:,} records. Expect {figures}.", *found.notes])


def preview_page(found: Preview) -> Metadata:
    page: Metadata = {
        "records read": MetadataValue.int(found.read),
        "writes": MetadataValue.int(found.writes),
        "requests": MetadataValue.int(found.requests),
        "expected minutes": MetadataValue.float(round(found.seconds / 60, 1)),
    }
    tallies = [
        {"outcome": it.outcome, "reason": it.reason or "", "count": f"{it.count:,}"}
        for it in found.tallies
    ]
    samples = found.masked_samples()
    for label, rows in (("outcomes", tallies), ("samples, masked", samples)):
        if rows:
            page[label] = table([*dict.fromkeys(name for row in rows for name in row)], rows)
    for label, sentences in (
        ("notes", " ".join(found.notes)),
        ("differs from the published rule", " ".join(found.differences)),
        ("publishing creates in Brevo", ", ".join(found.to_create)),
    ):
        if sentences:
            page[label] = text(sentences)
    return page


def table(columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> TableMetadataValue:
    return MetadataValue.table(
        [TableRecord({name: row.get(name, "") for name in columns}) for row in rows],
        TableSchema([TableColumn(name) for name in columns]),
    )


def _links(rows: Iterable[Mapping[str, str]]) -> MetadataValue:
    """A table's cell cannot be a link. Quoting leaves an id no character that starts markup."""
    return MetadataValue.md(
        "\n".join(f"- [`{quote(row['id'])}`]({quote(row['link'], safe=':/')})" for row in rows)
    )


def _moment(at: datetime | None) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if at else "Never"


def _under_way(attempt: OpenAttempt) -> str:
    when = "is running" if attempt.state == "running" else f"is due at {_moment(attempt.due_at)}"
    return f"{_WORK[attempt.kind]}, attempt {attempt.number}, {when}."


def _position(mark: CursorMark) -> str:
    where = f"Complete up to {_moment(mark.watermark)}." if mark.watermark else "No complete pass."
    return where if mark.read is None else f"{where} A pass has read {mark.read:,} records so far."
