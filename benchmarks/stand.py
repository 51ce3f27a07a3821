"""A fresh installation of Tajo, on its own durable Postgres, with a sandbox to sync."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg2
import yaml

from benchmarks.measuring import Command, Cost, family_cpu, stopwatch
from benchmarks.peers.vendors import LIST_ID
from benchmarks.probes import ANSWER
from benchmarks.shop import Shop, serve
from tajo_dagster.local.postgres import Cluster
from tajo_dagster.sandbox.summary import DEFAULT_FIELDS

CHECKOUT = Path(__file__).parents[1]
TAJO = str(Path(sys.executable).with_name("tajo"))
SYNCS = {
    "contacts": {"source": "customers", "list_id": LIST_ID, "fields": DEFAULT_FIELDS},
    "orders": {"source": "orders"},
    "products": {"source": "products"},
    "categories": {"source": "collections"},
}
CONTACTS, ORDERS, PRODUCTS, CATEGORIES = (f"acme/{name}" for name in SYNCS)
# Nothing else is inherited, so that no setting can lead a command to a real shop or database.
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "CONDA_PREFIX")


class Stand:
    def __init__(self, folder: Path, shop: Shop, cluster: Cluster, cleanup: ExitStack) -> None:
        self.folder, self.shop, self._cleanup = folder, shop, cleanup
        self.database_url = cluster.url()
        self._postgres = int((cluster.folder / "data/postmaster.pid").read_text().split()[0])
        self._env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "PYTHONPATH": str(CHECKOUT),
            "TAJO_HOME": str(folder / "home"),
            "TAJO_SYNCS": str(folder / "syncs"),
            "DLT_DATA_DIR": str(folder / "dlt"),
            "RUNTIME__DLTHUB_TELEMETRY": "false",
            "DATA_WRITER__DISABLE_COMPRESSION": "true",
            "BENCH_SANDBOX": json.dumps(shop.details),
            "BENCH_SHOPIFY_TOKEN": shop.details["shopify_token"],
            "BENCH_BREVO_KEY": shop.details["brevo_key"],
        }
        (folder / "syncs").mkdir()
        self.add_workspace("acme")

    def add_workspace(self, name: str) -> None:
        details = self.shop.details
        document = {
            "shopify": {
                "shop": details["shop"],
                "access_token_env": "BENCH_SHOPIFY_TOKEN",
                "base_url": details["shopify_url"],
            },
            "brevo": {"api_key_env": "BENCH_BREVO_KEY", "base_url": details["brevo_url"]},
            "syncs": SYNCS,
        }
        (self.folder / f"syncs/{name}.yaml").write_text(yaml.safe_dump(document))

    def start(self, *arguments: str) -> Command:
        return self._cleanup.enter_context(closing(Command(arguments, self._env, self.folder)))

    @contextmanager
    def metered(self) -> Iterator[Cost]:
        """Times the block, and counts what the servers did meanwhile."""
        self.shop.forget_export()
        cost, before, postgres = Cost(), self.shop.get("stats"), family_cpu(self._postgres)
        with stopwatch(cost):
            yield cost
        after = self.shop.get("stats")
        cost.postgres_cpu = family_cpu(self._postgres) - postgres
        cost.sandbox_cpu = after["cpu_seconds"] - before["cpu_seconds"]
        cost.writes = after["writes"] - before["writes"]
        cost.requests, cost.throttled = (
            sum(after[name].values()) - sum(before[name].values())
            for name in ("requests", "throttled")
        )

    def run(self, *arguments: str) -> tuple[Cost, str]:
        with self.metered() as cost:
            said = self.start(*arguments).finish(cost)
        return cost, said

    def tajo(self, *arguments: str) -> Cost:
        return self.run(TAJO, *arguments)[0]

    def python(self, module: str, *arguments: str) -> tuple[Cost, str]:
        return self.run(sys.executable, "-m", f"benchmarks.{module}", *arguments)

    def probe(self, *arguments: str) -> tuple[Cost, Any]:
        cost, said = self.python("probes", *arguments)
        return cost, json.loads(said.rpartition(ANSWER)[2].partition("\n")[0])

    def publish(self, sync: str) -> tuple[Cost, Cost]:
        """The costs of the preview and of publishing."""
        return self.tajo("preview", sync), self.tajo("publish", sync, "--yes")

    def start_load(self, sync: str) -> Command:
        """Past orders go only when a person asks. All else is the schedule's work."""
        return self.start(TAJO, "run", sync, "--all" if sync == ORDERS else "--as-schedule")

    def load(self, sync: str) -> Cost:
        with self.metered() as cost:
            self.start_load(sync).finish(cost)
        return cost

    def next_tick(self) -> str:
        """Move the vendors' clock on by the schedule's 15 minutes, and return its time."""
        return str(self.shop.post("settings", advance=15 * 60)["now"])

    def sql(self, statement: str, *parameters: object) -> Any:
        """The first value that the statement returns, if any."""
        with closing(psycopg2.connect(self.database_url)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement, parameters or None)
            row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None


@contextmanager
def set_up(**sizes: int) -> Iterator[Stand]:
    """Takes the sandbox's sizes. The stand starts with its database migrated."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="tajo-bench-")))
        cluster = Cluster(folder / "home/postgres")
        cleanup.callback(cluster.stop)
        cluster.start()
        stand = Stand(folder, cleanup.enter_context(serve(**sizes)), cluster, cleanup)
        stand.tajo("status")
        yield stand
