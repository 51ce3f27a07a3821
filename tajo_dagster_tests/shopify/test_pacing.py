"""The bucket of query points."""

import json

import pytest

from tajo_dagster.shopify import bucket, bulk
from tajo_dagster.shopify.client import THROTTLE_WAITS
from tajo_dagster.shopify.orders import ORDERS
from tajo_dagster_tests.shopify.reading import (
    CUSTOMERS,
    EVERYTHING,
    ids,
    operations,
    read,
    source_of,
)


def test_a_full_bucket_costs_no_wait_and_no_booking(database, connect, waits, monkeypatch):
    monkeypatch.setattr(bucket, "TRUSTED_SECONDS", 3600)
    assert len(read(source_of(connect(), batch=5))) == 30
    assert not waits
    with database.session() as session:
        assert session.execute("SELECT name FROM paces") == []


def test_a_throttled_query_waits_for_the_missing_points(box, client, waits):
    box.limits = True
    box.shop.quirks.restore_rate = 5
    headers = {"X-Shopify-Access-Token": box.shopify_token}
    drain = {"query": "query($ids:[ID!]!){nodes(ids:$ids){id}}"}
    drain["variables"] = {"ids": ["gid://shopify/Customer/1"] * 95}
    client.http.send("POST", box.shopify_url + box.requests[0].path, headers, body=drain)
    assert ids(read(source_of(client))) == ids(box.shop.customers)
    assert sum(request.throttled for request in box.requests) == 1
    assert waits[0] > max(THROTTLE_WAITS)


@pytest.mark.parametrize("resource", [CUSTOMERS, ORDERS], ids=lambda one: one.root)
def test_clients_that_share_only_postgres_use_the_rate_unthrottled(box, connect, waits, resource):
    box.limits = True
    sources = [source_of(connect(), resource) for _ in range(4)]
    wanted = ids(getattr(box.shop, resource.root))
    for source in sources * 10:
        assert ids(source.fetch(wanted)) == wanted
    assert not any(request.throttled for request in box.requests)
    costs = [json.loads(request.reply_body)["extensions"]["cost"] for request in box.requests]
    allowed = costs[0]["throttleStatus"]["maximumAvailable"] + 100 * sum(waits)
    assert sum(cost["actualQueryCost"] for cost in costs) > 0.9 * allowed


@pytest.mark.parametrize(("restore_rate", "path"), [(100, "StartExport"), (2000, "Page")])
def test_an_export_takes_over_where_paging_would_wait_for_points(box, client, restore_rate, path):
    box.limits, box.shop.quirks.restore_rate = True, restore_rate
    box.shop.populate(orders=4000)
    source = source_of(client, ORDERS)
    size = source.size(EVERYTHING)
    box.requests.clear()
    assert ids(read(source, size)) == ids(box.shop.orders)
    assert operations(box)[0] == path


def test_a_test_batch_is_paged_sooner_than_a_huge_window_is_exported(box, client, monkeypatch):
    monkeypatch.setattr(bulk, "RECORDS_PER_SECOND", 100)
    monkeypatch.setattr(bulk, "START_SECONDS", 0)
    box.limits, box.shop.quirks.restore_rate = True, 50
    box.shop.populate(orders=4000)
    source = source_of(client, ORDERS)
    source.size(EVERYTHING)
    assert "after" in next(source.batches(EVERYTHING, {}, 1500)).position
