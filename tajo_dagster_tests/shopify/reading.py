from dataclasses import replace

import pytest

from tajo_dagster.rules import CUSTOMER_FIELDS
from tajo_dagster.shopify.catalogue import COLLECTIONS, PRODUCTS
from tajo_dagster.shopify.customers import customers
from tajo_dagster.shopify.orders import ORDERS
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.cursors import Window

CUSTOMERS = customers(CUSTOMER_FIELDS, ["custom.tier"])
RESOURCES = [CUSTOMERS, ORDERS, PRODUCTS, COLLECTIONS]
EVERYTHING = Window()
PAGED, BULK = 0, 5001  # sizes that choose the path

every_resource = pytest.mark.parametrize("resource", RESOURCES, ids=lambda one: one.root)
both_paths = pytest.mark.parametrize("size", [PAGED, BULK], ids=["paged", "bulk"])


def source_of(client, resource=CUSTOMERS, batch=None):
    if batch:
        resource = replace(resource, batch_size=batch, bulk_batch_size=batch)
    return ShopifySource(client, resource)


def read(source, size=PAGED, window=EVERYTHING, position=None):
    return [item for batch in source.batches(window, position or {}, size) for item in batch.items]


def ids(records):
    return sorted(str(record.id) for record in records)


def by_id(records):
    return sorted(records, key=lambda record: record.id)


def operations(box):
    return [request.operation or request.method for request in box.requests]


def told(error):
    """Every message in the exception's chain, hidden or not."""
    return f"{error!r} {told(error.__cause__ or error.__context__)}" if error else ""
