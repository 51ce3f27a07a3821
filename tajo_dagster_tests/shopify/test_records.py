"""Every way of reading gives the same whole records."""

import json
from decimal import Decimal

import pytest

from tajo_dagster.shopify import download
from tajo_dagster.shopify.catalogue import PRODUCTS
from tajo_dagster.shopify.orders import ORDERS
from tajo_dagster_tests.shopify.reading import (
    BULK,
    EVERYTHING,
    PAGED,
    both_paths,
    by_id,
    every_resource,
    ids,
    operations,
    read,
    source_of,
)


@every_resource
@pytest.mark.parametrize("children_first", [False, True])
def test_paging_export_and_fetch_agree(box, client, resource, children_first):
    box.shop.quirks.bulk_children_first = children_first
    box.shop.add_order(lines=45)
    box.shop.add_product(status="DRAFT", variants=[{"image_url": "https://example.com/a"}] * 25)
    source = source_of(client, resource)
    paged = by_id(read(source))
    assert ids(paged) == ids(getattr(box.shop, resource.root))
    assert by_id(source.fetch(ids(paged))) == paged
    box.requests.clear()
    assert by_id(read(source, BULK)) == paged
    assert "Page" not in operations(box)


@every_resource
@both_paths
def test_a_read_resumes_at_every_position(client, resource, size, monkeypatch):
    monkeypatch.setattr(download, "CHUNK_BYTES", 100)
    batches = list(source_of(client, resource, batch=2).batches(EVERYTHING, {}, size))
    is_stream = size == BULK and not resource.nested  # it comes as it is downloaded, line by line
    assert max(len(batch.items) for batch in batches) == (1 if is_stream else 2)
    for done, batch in enumerate(batches, 1):
        stored = json.dumps(batch.position)
        assert len(stored) < 200
        assert "http" not in stored
        rest = [item for later in batches[done:] for item in later.items]
        assert read(source_of(client, resource), size, position=json.loads(stored)) == rest


@pytest.mark.parametrize("way", [PAGED, BULK, "fetch"])
def test_nested_lists_are_read_to_their_end(box, client, way):
    order = box.shop.add_order(lines=300)
    images = [f"https://example.com/{n}.jpg" for n in range(290)]
    product = box.shop.add_product(variants=[{"image_url": url} for url in images])
    collections = [box.shop.add_collection(products=[product]) for _ in range(25)]

    def one(resource, record):
        source = source_of(client, resource)
        found = source.fetch([str(record.id)]) if way == "fetch" else read(source, way)
        return next(item for item in found if item.id == str(record.id))

    assert [line.id for line in one(ORDERS, order).line_items] == [str(n.id) for n in order.lines]
    got = one(PRODUCTS, product)
    assert [variant.image_url for variant in got.variants] == images
    assert ids(got.collections) == ids(collections)


def test_a_record_deleted_between_two_pages_of_its_list_is_left_out(box, client):
    order = box.shop.add_order(lines=30)
    box.faults.add("shopify", graphql="query Rest", before=lambda _: box.shop.delete_order(order))
    assert ids(read(source_of(client, ORDERS))) == ids(box.shop.orders)


def test_an_order_has_its_buyer_and_current_amounts_in_the_shops_currency(box, client):
    buyer, product = box.shop.add_customer(email="a@example.com"), box.shop.products[0]
    lines = [{"product": product, "price": 10, "quantity": 3}, {"price": 5}]
    order = box.shop.add_order(buyer, lines=lines, presentment_currency="EUR", coupons=["TEN"])
    box.shop.refund_order(order, quantities={0: 1})
    (got,) = source_of(client, ORDERS).fetch([str(order.id)])
    assert got.customer.id == str(buyer.id)
    assert got.customer.default_email_address.email_address == "a@example.com"
    assert got.discount_codes == ["TEN"]
    total = got.current_total_price_set.shop_money
    assert (Decimal(total.amount), total.currency_code) == (25, "USD")
    assert Decimal(got.total_refunded_set.shop_money.amount) == 10
    first, custom = got.line_items
    assert (first.product.id, first.quantity, first.current_quantity) == (str(product.id), 3, 2)
    assert custom.product is None
