"""Postgres and the two clients. The workspace files and the environment configure them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from dagster import InitResourceContext, OpExecutionContext, ResourceDefinition, resource

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.defs.running import is_cancelled
from tajo_dagster.local.database_url import database_url
from tajo_dagster.operations.runs import Summary, work
from tajo_dagster.operations.services import Services
from tajo_dagster.rules import BrevoSettings, ShopifySettings
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.store.attempts import Attempt
from tajo_dagster.store.database import Database
from tajo_dagster.store.migrate import open_database
from tajo_dagster.transport import Sleep


@resource
def tajo_postgres() -> Callable[[], Database]:
    """Cursors, leases and delivery keys, in TAJO_DATABASE_URL or the private cluster."""
    return lambda: open_database(database_url())


@resource
def tajo_shopify() -> type[Shopify]:
    """Reads a workspace's shop through the Admin GraphQL API. It never writes."""
    return Shopify


@resource
def tajo_brevo() -> type[Brevo]:
    """Writes to a workspace's Brevo account, within its rate limits."""
    return Brevo


@dataclass(frozen=True)
class TajoResource:
    folder: Path | None
    postgres: Callable[[], Database]
    shopify: Callable[[ShopifySettings, Database, Sleep], Shopify]
    brevo: Callable[[BrevoSettings, Database, Sleep], Brevo]

    @contextmanager
    def services(self) -> Iterator[Services]:
        with closing(self.postgres()) as database:
            yield Services(database, self.folder, self.shopify, self.brevo)

    def work(self, services: Services, attempt: Attempt, context: OpExecutionContext) -> Summary:
        """Dagster marks a run as cancelled before it signals it. Any other signal is a failure."""
        watched = replace(services, was_cancelled=lambda: is_cancelled(context))
        return work(watched, attempt, context.run.run_id)


def resources(folder: Path | None) -> dict[str, ResourceDefinition]:
    parts = {"tajo_postgres": tajo_postgres, "tajo_shopify": tajo_shopify, "tajo_brevo": tajo_brevo}

    @resource(required_resource_keys=set(parts))
    def tajo(context: InitResourceContext) -> TajoResource:
        """What every operation needs: the workspace files, Postgres and the two clients."""
        return TajoResource(folder, *(getattr(context.resources, name) for name in parts))

    return {"tajo": tajo, **parts}
