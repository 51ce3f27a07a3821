"""What every operation needs from its caller, and a sync's live connections."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.engine.flow import Flow
from tajo_dagster.engine.run import Progress, Run
from tajo_dagster.errors import UsageError
from tajo_dagster.flows import flow_for
from tajo_dagster.rules import BrevoSettings, ShopifySettings, Sync, load_sync
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.documents import MAX_PAGE
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.database import Database
from tajo_dagster.store.records import Ledger
from tajo_dagster.transport import Sleep


@dataclass
class Services:
    database: Database
    folder: Path | None = None  # of the workspace files; TAJO_SYNCS if None
    shopify: Callable[[ShopifySettings, Database, Sleep], Shopify] = Shopify
    brevo: Callable[[BrevoSettings, Database, Sleep], Brevo] = Brevo
    sleep: Sleep = time.sleep
    report: Callable[[Progress], None] = lambda progress: None
    say: Callable[[str], None] = lambda news: None  # such as why a terminal run is waiting
    was_cancelled: Callable[[], bool] = lambda: True  # asked after a signal: did a person send it?

    def sync(self, sync_id: str) -> Sync:
        return load_sync(sync_id, self.folder)

    def sync_if_readable(self, sync_id: str) -> Sync | None:
        try:
            return self.sync(sync_id)
        except UsageError:
            return None


class Connected(NamedTuple):
    run: Run  # without a lease, until its caller gives it one
    flow: Flow[Any]
    shopify: Shopify
    brevo: Brevo


@contextmanager
def connect(services: Services, sync: Sync, request: Request | None = None) -> Iterator[Connected]:
    """Find out which shop and account the sync's secrets lead to, and open their ledger."""
    database, sleep = services.database, services.sleep
    with (
        _rare_collections(),
        closing(services.shopify(sync.shopify, database, sleep)) as shopify,
        closing(services.brevo(sync.brevo, database, sleep)) as brevo,
    ):
        shop, account = shopify.shop, brevo.account
        run = Run(
            sync,
            Ledger.open(database, sync.id, sync.rule.source, shop.id, account.id),
            account,
            request or Request("person"),
            sleep,
            services.report,
            lambda: shopify.http.requests + brevo.http.requests,
        )
        flow = flow_for(run, shopify, brevo)
        if sync.policy.max_requests or run.request.limit:
            flow.source.batch_size = MAX_PAGE  # a batch is read whole before any limit is asked
        yield Connected(run, flow, shopify, brevo)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A batch is many small objects and no cycles. Searching for some costs a tenth of a load."""
    usual = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
