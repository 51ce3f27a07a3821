from contextlib import ExitStack, closing

import pytest

from tajo_dagster.rules import ShopifySettings
from tajo_dagster.sandbox import Sandbox
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.store.database import Database
from tajo_dagster_tests.harness import age_paces


@pytest.fixture(scope="module")
def module_database(cluster, request):
    name = f"shopify_{request.path.stem}"
    with closing(Database(cluster.create_database(name, template="migrated"))) as opened:
        yield opened


@pytest.fixture
def database(module_database):
    """The client writes to one table, and emptying that is quicker than a new database."""
    with module_database.session() as session:
        session.execute("DELETE FROM paces")
    return module_database


@pytest.fixture
def box():
    with Sandbox(customers=30, products=6, collections=3, orders=12, keep_bodies=True) as sandbox:
        yield sandbox


@pytest.fixture
def waits():
    """What the clients slept for. Time moves by as much for the shop and the bookings."""
    return []


@pytest.fixture
def connect(box, database, waits, monkeypatch):
    def sleep(seconds):
        waits.append(seconds)
        box.clock.advance(seconds)
        age_paces(database, seconds)

    def connect(*, credentials=False, **options):
        names = {"access_token_env": "TEST_TOKEN"}
        if credentials:
            names = {"client_id_env": "TEST_CLIENT_ID", "client_secret_env": "TEST_CLIENT_SECRET"}
        settings = ShopifySettings(shop=box.shop.domain, base_url=box.shopify_url, **names)
        return clients.enter_context(closing(Shopify(settings, database, sleep, **options)))

    monkeypatch.setenv("TEST_TOKEN", box.shopify_token)
    monkeypatch.setenv("TEST_CLIENT_ID", box.shop.client_id)
    monkeypatch.setenv("TEST_CLIENT_SECRET", box.shop.client_secret)
    with ExitStack() as clients:
        yield connect


@pytest.fixture
def client(connect):
    """Already knows its shop, so that a fault meets the request under test."""
    connected = connect()
    connected.require("read_customers")
    return connected
