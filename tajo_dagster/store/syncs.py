"""Each sync's last publication, and whether it is paused."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from tajo_dagster.store.database import Database, Session


@dataclass(frozen=True)
class Published:
    sync: str
    publication: int
    digest: str
    snapshot: dict[str, Any]
    shop: str
    account: int
    published_at: datetime
    paused_by: Literal["person", "failures"] | None
    changed_at: datetime
    failures: int
    last_error: str | None
    invalid: str | None


def published(database: Database, sync: str) -> Published | None:
    rows = database.rows("syncs.load", sync=sync)
    return Published(*rows[0]) if rows else None


def all_published(database: Database | Session) -> dict[str, Published]:
    return {row[0]: Published(*row) for row in database.rows("syncs.load", sync=None)}
