"""A quick look, by reads alone, at whether a self-paused sync's connections work again."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.engine.windows import EVERYTHING
from tajo_dagster.errors import RetryError, TajoError
from tajo_dagster.operations.services import Services, connect
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.store.database import Database
from tajo_dagster.store.syncs import published

AT_ONCE = 8
TIMEOUT = (2.0, 4.0)
LONGEST_WAIT = 0.4


def probe(database: Database, folder: Path | None) -> int:
    """Look at the syncs whose turn it is. Returns how many of them work."""
    services = Services(
        database,
        folder,
        partial(Shopify, timeout=TIMEOUT),
        partial(Brevo, timeout=TIMEOUT),
        _wait_briefly,
    )
    due = [sync for (sync,) in database.rows("alerts.claim_probes", limit=AT_ONCE)]
    with ThreadPoolExecutor(AT_ONCE) as probers:
        return sum(probers.map(partial(_works, services), due))


def _wait_briefly(seconds: float) -> None:
    if seconds > LONGEST_WAIT:
        raise RetryError("A probe does not wait for a retry or a rate limit.")
    time.sleep(seconds)


def _works(services: Services, sync_id: str) -> bool:
    under = published(services.database, sync_id)
    assert under
    try:
        with connect(services, services.sync(sync_id)) as (run, flow, _, brevo):
            if (run.ledger.shop, run.ledger.account) != (under.shop, under.account):
                return False
            evidence = flow.source.evidence(EVERYTHING)
            brevo.limits.has_priority = False
            if (evidence.total and not evidence.newest) or flow.inspect():
                return False
    except TajoError:
        return False
    services.database.rows("alerts.probe_worked", sync=sync_id)
    return True
