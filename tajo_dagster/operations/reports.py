"""The records that did not go as they were, and the differences between the two sides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Final

from tajo_dagster.engine.flow import Reason
from tajo_dagster.flows import FLOWS
from tajo_dagster.operations.state import published_ledger
from tajo_dagster.store.database import Database
from tajo_dagster.store.records import DUE, IN_DOUBT
from tajo_dagster.store.syncs import Published, published

Rows = list[dict[str, str]]

PROBLEM_COLUMNS: Final = ("id", "outcome", "reason", "why", "next_step", "since", "link")
DIFFERENCE_COLUMNS: Final = ("id", "kind", "detail", "link")
# Spreadsheets show longer numbers as 1.23E+12, and save them that way.
_UNSAFE_CELL = r"^(?=\s*[=+\-@]|[\t\r\n]|\d{12,}$)"
_BY_OUTCOME = {
    IN_DOUBT: Reason(
        "Brevo did not answer the write, which may or may not have landed.",
        "Nothing: the next run reads Brevo and settles it.",
    ),
    DUE: Reason(
        "It was released, marked for repair, or left to the schedule.",
        "Nothing: the next scheduled run sends it.",
    ),
}


def problems(database: Database, sync_id: str, limit: int | None = None) -> Rows:
    """Refused, rejected, held and doubted records, and those that went without a value."""
    if (under := published(database, sync_id)) is None:
        return []
    reasons = reasons_of(under.snapshot["rule"]["source"])
    rows = published_ledger(database, under).rows("records.problems", limit=limit)
    link = _admin(under)
    return [
        dict(
            zip(
                PROBLEM_COLUMNS,
                (
                    record,
                    outcome,
                    reason or "",
                    *in_plain_words(reasons, outcome, reason),
                    f"{at:%Y-%m-%d %H:%M:%S} UTC",
                    f"{link}/{parent or record}",
                ),
                strict=True,
            )
        )
        for record, parent, outcome, reason, at in rows
    ]


def differences(database: Database, sync_id: str, limit: int | None = None) -> Rows:
    """What the last sweep or reconciliation left."""
    if (under := published(database, sync_id)) is None:
        return []
    ledger, link = published_ledger(database, under), _admin(under)
    rows = ledger.rows("differences.list", limit=limit)
    parents = {key: stored.parent for key, stored in ledger.load(row[0] for row in rows).items()}
    return [
        {"id": key, "kind": kind, "detail": detail, "link": f"{link}/{parents.get(key) or key}"}
        for key, kind, detail in rows
    ]


def write_csv(rows: Rows, columns: Sequence[str], to: Path | IO[str]) -> None:
    """A leading apostrophe keeps a spreadsheet from running a cell or rounding an id."""
    import pandas

    table = pandas.DataFrame(rows, columns=list(columns), dtype=object)
    table.replace(_UNSAFE_CELL, "'", regex=True).to_csv(to, index=False)


def reasons_of(source: str) -> Mapping[str, Reason]:
    return FLOWS[source].reasons


def in_plain_words(reasons: Mapping[str, Reason], outcome: str, reason: str | None) -> Reason:
    return (
        _BY_OUTCOME.get(outcome)
        or reasons.get(reason or "")
        or Reason(
            f"Brevo turned it down ({reason}).",
            "Correct it in Shopify. It is tried again when it changes, or when a person starts "
            "a run.",
        )
    )


def _admin(under: Published) -> str:
    handle = under.snapshot["shopify"]["shop"].removesuffix(".myshopify.com")
    return f"https://admin.shopify.com/store/{handle}/{under.snapshot['rule']['source']}"
