"""Every request that Tajo makes of Brevo, against Brevo's OpenAPI file."""

import json
import re
from urllib.parse import unquote

import jsonschema
import pytest

from tajo_dagster_tests.proof.tour import take_tour
from tajo_dagster_tests.sandbox.test_vendor_schemas import vendor_file

CALLS = {
    "GET /account",
    "GET /contacts",
    "POST /contacts",
    "GET /contacts/{identifier}",
    "PUT /contacts/{identifier}",
    "DELETE /contacts/{identifier}",
    "POST /contacts/import",
    "GET /contacts/attributes",
    "POST /contacts/attributes/{attributeCategory}/{attributeName}",
    "GET /contacts/lists/{listId}",
    "GET /processes",
    "GET /processes/{processId}",
    "POST /ecommerce/activate",
    "GET /ecommerce/config/displayCurrency",
    "POST /ecommerce/config/displayCurrency",
    "GET /orders",
    "POST /orders/status",
    "POST /orders/status/batch",
    "GET /products",
    "POST /products",
    "POST /products/batch",
    "GET /categories",
    "POST /categories",
    "POST /categories/batch",
}
# Brevo's own SDK has these. Its OpenAPI file is older.
CONTACT_IDS = {
    "name": "ids",
    "in": "query",
    "schema": {"type": "array", "items": {"type": "integer"}, "maxItems": 20},
}
PRODUCT_FIELDS = {
    "brand": {"type": "string"},
    "description": {"type": "string"},
    "alternativePrice": {"type": "number"},
}


class Spec:
    """Stricter than the file: a key that it does not name is a fault, as Brevo would drop it."""

    def __init__(self):
        self._file = json.loads(vendor_file("brevo-openapi.json"))
        self._paths = self._file["paths"]
        self._paths["/contacts"]["get"]["parameters"].append(CONTACT_IDS)

    def _closed(self, node):
        if isinstance(node, list):
            return [self._closed(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            return self._closed(self._file["components"][section][name])
        closed = {key: self._closed(value) for key, value in node.items() if key != "example"}
        if fields := closed.get("properties"):
            closed.setdefault("additionalProperties", False)
            fields |= PRODUCT_FIELDS if "sku" in fields else {}
        return closed

    def check(self, request):
        """Returns the call's name in the file."""
        method, path = request.method.lower(), request.path.removeprefix("/v3")
        matches = [
            (template, match)
            for template, methods in self._paths.items()
            if method in methods
            and (match := re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template), path))
        ]
        template, match = min(matches, key=lambda found: found[0].count("{"))
        operation = self._closed(self._paths[template][method])
        declared = {one["name"]: one for one in operation.get("parameters", ())}
        given = request.params | {name: [unquote(v)] for name, v in match.groupdict().items()}
        assert {name for name, one in declared.items() if one.get("required")} <= given.keys()
        for name, texts in given.items():
            shape = declared[name]["schema"]
            _validate(_typed(texts, shape), shape)
        if body := operation.get("requestBody"):
            _validate(request.json(), body["content"][request.headers["content-type"]]["schema"])
        else:
            assert not request.body
        return f"{request.method} {template}"


def _typed(texts, shape):
    if shape.get("type") == "array":
        return [_typed([text], shape["items"]) for text in texts]
    [text] = texts
    return int(text) if shape.get("type") != "string" and text.isdecimal() else text


def _validate(value, shape):
    jsonschema.Draft4Validator(shape).validate(value)


@pytest.mark.sandbox(keep_bodies=True)
def test_every_brevo_request_fits_its_openapi_file(tajo, box):
    spec = Spec()
    take_tour(tajo)
    assert {spec.check(r) for r in box.requests if r.vendor == "brevo"} == CALLS

    misspelt = next(r for r in box.requests if r.path.endswith("/import"))
    misspelt.body = misspelt.body.replace(b"disableNotification", b"disableNotifications")
    with pytest.raises(jsonschema.ValidationError, match="disableNotifications"):
        spec.check(misspelt)
