"""Drives Tajo's operations in this process, against the sandbox and a real Postgres."""

import copy
import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import yaml

from tajo_dagster.operations import lifecycle, previews, tickets
from tajo_dagster.operations.runs import work
from tajo_dagster.operations.services import Services
from tajo_dagster.operations.state import published_ledger
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.cursors import Cursor
from tajo_dagster.store.syncs import published

FIELDS = {
    "FIRSTNAME": "first_name",
    "LASTNAME": "last_name",
    "SMS": "phone",
    "CITY": "city",
    "TOTAL_SPENT": "amount_spent",
    "ORDER_COUNT": "order_count",
}
SYNCS = {
    "contacts": {"source": "customers", "list_id": 7, "fields": FIELDS},
    "orders": {"source": "orders"},
    "products": {"source": "products"},
    "categories": {"source": "collections"},
}
CONTACTS = "acme/contacts"


class Tajo:
    """Its waits pass on the sandbox's clock, not the real one."""

    def __init__(self, box, database, folder, setenv):
        self.box, self.database, self.folder, self.setenv = box, database, Path(folder), setenv
        self.progress = []
        self.services = Services(
            database, self.folder, sleep=self.sleep, report=self.progress.append
        )
        self.documents = {}
        self.add_workspace(box.shop)

    def sleep(self, seconds):
        self.box.clock.advance(seconds)

    def add_workspace(self, shop, syncs=SYNCS, account=None):
        name, prefix = shop.name, shop.name.upper().replace("-", "_")
        self.setenv(f"{prefix}_SHOPIFY_TOKEN", shop.access_token)
        self.setenv(f"{prefix}_BREVO_KEY", (account or self.box.brevo).api_key)
        self.documents[name] = {
            "shopify": {
                "shop": shop.domain,
                "access_token_env": f"{prefix}_SHOPIFY_TOKEN",
                "base_url": shop.url,
            },
            "brevo": {"api_key_env": f"{prefix}_BREVO_KEY", "base_url": self.box.brevo_url},
            "syncs": copy.deepcopy(syncs),
        }
        self.save(name)

    def save(self, workspace="acme"):
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{workspace}.yaml").write_text(yaml.safe_dump(self.documents[workspace]))

    def edit(self, sync=CONTACTS, **keys):
        """Set keys of a sync in its file, adding the sync if need be."""
        workspace, name = sync.split("/")
        self.documents[workspace]["syncs"].setdefault(name, {}).update(keys)
        self.save(workspace)

    def preview(self, sync=CONTACTS):
        return previews.preview(self.services, sync)

    def publish(self, sync=CONTACTS, **keys):
        """Edit, preview and publish."""
        self.edit(sync, **keys)
        self.preview(sync)
        return lifecycle.publish(self.services, sync, lambda preview: True)

    def ticket(self, sync=CONTACTS, kind="scheduled", queued=False, **request):
        definition = self.services.sync(sync)
        return tickets.issue(self.database, definition, Request(kind, **request), queued=queued)

    def attempt(self, sync=CONTACTS, kind="scheduled", **request):
        """One attempt, whatever its outcome."""
        return work(self.services, self.ticket(sync, kind, **request))

    def run(self, sync=CONTACTS, kind="scheduled", **request):
        """One attempt that has to succeed."""
        summary = self.attempt(sync, kind, **request)
        assert summary.outcome == "succeeded", summary.message
        return summary

    def sweep(self, sync=CONTACTS):
        return self.run(sync, "sweep")

    def spawn(self, sync=CONTACTS, kind="scheduled", **request):
        """One attempt in a process of its own, to kill or freeze. It prints its message."""
        ticket = self.ticket(sync, kind, **request)
        settings = {"TAJO_DATABASE_URL": self.database.url, "TAJO_SYNCS": str(self.folder)}
        return subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("worker.py")), ticket.id],
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            text=True,
        )

    def published(self, sync=CONTACTS):
        return published(self.database, sync)

    def ledger(self, sync=CONTACTS):
        return published_ledger(self.database, self.published(sync))

    def record(self, item, sync=CONTACTS):
        key = str(getattr(item, "id", item))
        return self.ledger(sync).load([key]).get(key)

    def cursor(self, sync=CONTACTS, name="scheduled"):
        return Cursor(self.ledger(sync), name)

    def sql(self, statement, **parameters):
        with self.database.session() as session:
            return session.execute(statement, parameters or None)

    def writes(self, since=0, **wanted):
        """What Tajo's calls changed in Brevo, after the journal's entry `since`."""
        return self.box.brevo.journal.writes(since, actor="api", **wanted)

    def mark(self):
        return len(self.box.brevo.journal)


def age_paces(database, seconds):
    """Postgres's clock cannot be moved, so the rate limits that it keeps are aged instead."""
    with database.session() as session:
        session.execute(
            "LOCK paces; UPDATE paces SET free_at = free_at - %(by)s, reset_at = reset_at - %(by)s",
            {"by": timedelta(seconds=seconds)},
        )


def consenting(shop):
    customers = shop.customer_table.live.values()
    return {c.email.lower() for c in customers if c.email and c.email_state == "SUBSCRIBED"}


def wait_until(condition, seconds=60, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(every)
    return found
