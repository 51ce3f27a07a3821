"""The sandbox against the vendors' own schemas."""

import json
import os
from pathlib import Path

import graphql
import jsonschema
import pytest

from tajo_dagster.sandbox.shopify.schema import schema


def vendor_file(name):
    if "TAJO_CONTRACTS" not in os.environ:
        pytest.skip("TAJO_CONTRACTS does not name the folder with the vendors' schemas")
    return (Path(os.environ["TAJO_CONTRACTS"]) / name).read_text(encoding="utf-8")


def test_every_sandbox_field_is_shopifys_with_the_same_type():
    real = graphql.build_schema(vendor_file("shopify-admin-2026-10.graphql"), assume_valid=True)
    for name, kind in schema().type_map.items():
        for field, ours in getattr(kind, "fields", {}).items():
            theirs = real.type_map[name].fields[field]
            expected, named = str(theirs.type), graphql.get_named_type(theirs.type)
            if graphql.is_enum_type(named) and not name.startswith("__"):
                expected = expected.replace(named.name, "String")
            assert (name, field, str(ours.type)) == (name, field, expected)
            for argument, given in ours.args.items():
                assert str(given.type) == str(theirs.args[argument].type)


def everything(kind, depth):
    parts = []
    for name, field in kind.fields.items():
        inner = graphql.get_named_type(field.type)
        arguments = "(first: 1)" if "first" in field.args else ""
        if "key" in field.args:
            arguments = '(namespace: "a", key: "b")'
        if graphql.is_leaf_type(inner):
            parts.append(name)
        elif depth and (below := everything(inner, depth - 1)):
            parts.append(f"{name}{arguments} {{ {below} }}")
    return " ".join(parts)


@pytest.mark.parametrize("kind", ["Customer", "Order", "Product", "Collection"])
def test_every_field_can_be_read(box, kind):
    box.shop.quirks.max_query_cost = 10**6
    box.shop.update_customer(box.shop.customers[2], metafields={"a.b": "c"})
    root = f"{kind.lower()}s"
    fields = everything(schema().type_map[kind], 5)
    nodes = box.data(f"{{ {root}(first: 3) {{ nodes {{ {fields} }} }} }}")[root]["nodes"]
    assert nodes[-1].keys() == schema().type_map[kind].fields.keys()


def test_brevo_replies_fit_its_openapi_file(box):
    spec = json.loads(vendor_file("brevo-openapi.json"))
    box.brevo.add_contact("a@example.com", list_ids=[7], email_blacklisted=True)
    for how in ("unsubscribe", "complaint", "bounce"):
        box.brevo.opt_out(1, how)
    for path in ("/products", "/categories"):
        box.call("POST", path, {"id": "1", "name": "One"})
    for path in (
        *("/account", "/contacts", "/contacts/{identifier}", "/contacts/attributes"),
        *("/contacts/lists", "/contacts/lists/{listId}", "/contacts/folders"),
        *("/products", "/categories", "/ecommerce/config/displayCurrency"),
    ):
        shape = spec["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]
        reply = box.get(path.format(identifier=1, listId=7))
        jsonschema.Draft7Validator(shape["schema"] | {"components": spec["components"]}).validate(
            reply
        )
