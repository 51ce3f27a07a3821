"""What the client sends, against Shopify's own schema."""

import re
from importlib.resources import files

import graphql

from tajo_dagster.shopify import documents
from tajo_dagster.shopify.catalogue import PRODUCTS
from tajo_dagster.store.cursors import Window
from tajo_dagster_tests.sandbox.test_vendor_schemas import vendor_file
from tajo_dagster_tests.shopify.reading import BULK, RESOURCES, ids, read, source_of


def test_every_document_is_valid_and_uses_nothing_deprecated(box, client):
    schema = graphql.build_schema(vendor_file("shopify-admin-2026-10.graphql"), assume_valid=True)
    product = box.shop.add_product(variants=30)
    for _ in range(30):
        box.shop.add_collection(products=[product])
    box.shop.add_order(lines=30)
    box.faults.add("shopify", graphql="StartExport", lose_reply=True, times=1)
    for resource in RESOURCES:
        source = source_of(client, resource)
        for window in (Window(), Window(None, box.clock.now(), "created")):
            source.size(window)
            source.evidence(window)
            source.count_among(["1", "2"], window)
            source.fetch(ids(read(source, BULK, window) + read(source, window=window)))

    calls = [(one.operation, one.json()) for one in box.requests if one.method == "POST"]
    sent = {call["query"] for _, call in calls}
    sent |= {call["variables"]["query"] for name, call in calls if name == "StartExport"}
    # The sandbox gives a variant one image at most, so this one is never needed there.
    variants = PRODUCTS.nested[0]
    sent.add(documents.rest_of(variants, variants.nested[0]))
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    for document in sent:
        assert graphql.validate(schema, graphql.parse(document), rules) == [], document

    modules = [one for one in files("tajo_dagster.shopify").iterdir() if one.name.endswith(".py")]
    code = "".join(module.read_text() for module in modules)
    assert {name for name, _ in calls} == set(re.findall(r'"(?:query|mutation) (\w+)', code))
