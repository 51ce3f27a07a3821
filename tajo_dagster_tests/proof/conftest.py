from dataclasses import replace

import pytest

from tajo_dagster.sandbox.server import Server
from tajo_dagster.sandbox.wire import Reply
from tajo_dagster.shopify.source import ShopifySource


@pytest.fixture
def on_call(tajo, monkeypatch):
    """The messages that reach the workspace's alert route, a webhook on loopback."""
    messages = []

    def receive(request):
        messages.append(request.json())
        return Reply(200)

    server = Server("on-call", 0, tajo.box.clock, receive)
    monkeypatch.setenv("ACME_ONCALL_URL", server.url.replace("http", "json") + "/secret-hook")
    monkeypatch.setenv("TAJO_DATABASE_URL", tajo.database.url)
    monkeypatch.setenv("TAJO_HOME", str(tajo.folder.with_name("home")))
    monkeypatch.setenv("TAJO_SYNCS", str(tajo.folder))
    tajo.documents["acme"]["alerts"] = [{"url_env": "ACME_ONCALL_URL"}]
    tajo.save()
    yield messages
    server.stop()


@pytest.fixture
def small_scale(monkeypatch):
    """Lets a shop of dozens meet the paging and the exports that take thousands of records."""
    make = ShopifySource.__init__

    def scaled(source, client, resource):
        make(source, client, replace(resource, batch_size=30, bulk_batch_size=40, bulk_above=50))

    monkeypatch.setattr(ShopifySource, "__init__", scaled)


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    """Spares requests a search of the environment on every call, a quarter of a seed's time."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
