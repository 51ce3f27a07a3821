"""What the commands on a sync share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tajo_dagster.cli import output

if TYPE_CHECKING:
    from tajo_dagster.operations.services import Services

SyncId = Annotated[
    str, typer.Argument(metavar="SYNC", help="As workspace/sync, such as acme/contacts.")
]


@contextmanager
def open_services(sync: str | None = None) -> Iterator["Services"]:
    """A wrong name or file of `sync` is reported before Postgres is started or asked."""
    from tajo_dagster.local.database_url import database_url
    from tajo_dagster.operations.services import Services
    from tajo_dagster.rules import load_sync
    from tajo_dagster.store.migrate import open_database

    if sync is not None:
        load_sync(sync)
    with (
        closing(open_database(database_url())) as database,
        closing(output.ProgressLine()) as progress,
    ):
        yield Services(database, report=progress.show, say=output.note)


def refresh_page(services: "Services", sync: str) -> None:
    from tajo_dagster.defs import terminal

    terminal.refresh_page(services, sync)
