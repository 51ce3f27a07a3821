"""Plain HTTP calls to a sandbox, with none of the product's clients."""

import json

import requests

from tajo_dagster.sandbox import Sandbox

RUN_BULK = """mutation Export($text: String!, $grouped: Boolean! = false) {
  bulkOperationRunQuery(query: $text, groupObjects: $grouped) {
    bulkOperation { id status } userErrors { code message } } }"""
POLL_BULK = """query Poll($id: ID!) { bulkOperation(id: $id) {
  status errorCode objectCount rootObjectCount fileSize url partialDataUrl } }"""


class Box(Sandbox):
    def post_graphql(self, query, variables=None, version="2026-10", headers=None):
        return requests.post(
            f"{self.shopify_url}/admin/api/{version}/graphql.json",
            json={"query": query, "variables": variables},
            headers={"X-Shopify-Access-Token": self.shopify_token} | (headers or {}),
        )

    def graphql(self, query, **variables):
        return self.post_graphql(query, variables).json()

    def data(self, query, **variables):
        reply = self.graphql(query, **variables)
        assert "errors" not in reply
        return reply["data"]

    def ids(self, root, search=None, options="", first=250):
        """Every id that paging to the end gives."""
        query = f"""query($search: String, $after: String) {{
          {root}(first: {first}, query: $search, after: $after {options}) {{
            nodes {{ id }} pageInfo {{ hasNextPage endCursor }} }} }}"""
        found, after = [], None
        while True:
            page = self.data(query, search=search, after=after)[root]
            found += [node["id"] for node in page["nodes"]]
            after = page["pageInfo"]["endCursor"]
            if not page["pageInfo"]["hasNextPage"]:
                return found

    def count(self, root, search=None):
        query = f"query($q: String) {{ n: {root}Count(query: $q, limit: null) {{ count }} }}"
        return self.data(query, q=search)["n"]["count"]

    def start_export(self, text, grouped=False):
        return self.data(RUN_BULK, text=text, grouped=grouped)["bulkOperationRunQuery"]

    def export(self, text, grouped=False):
        gid = self.start_export(text, grouped)["bulkOperation"]["id"]
        self.clock.advance(self.shop.quirks.bulk_seconds)
        return self.data(POLL_BULK, id=gid)["bulkOperation"]

    def exported(self, text, grouped=False):
        url = self.export(text, grouped)["url"]
        return [json.loads(line) for line in requests.get(url).text.splitlines()]

    def call(self, method, path, body=None, key=None, **params):
        headers = {"api-key": key or self.brevo_key}
        url = self.brevo_url + path
        return requests.request(
            method, url, json=body, params=params, headers=headers, allow_redirects=False
        )

    def get(self, path, **params):
        reply = self.call("GET", path, **params)
        assert reply.status_code == 200
        return reply.json()

    def upsert(self, email, **body):
        return self.call("POST", "/contacts", {"email": email, "updateEnabled": True} | body)

    def run_import(self, rows, **options):
        body = {"jsonBody": rows, "listIds": [7]} | options
        process = self.call("POST", "/contacts/import", body).json()["processId"]
        self.clock.advance(self.brevo.quirks.import_seconds)
        return self.get(f"/processes/{process}")


def order(order_id="1001", email="buyer@example.com", **fields):
    return {
        "id": order_id,
        "createdAt": "2024-01-01T00:00:00Z",
        "updatedAt": "2024-01-02T00:00:00Z",
        "status": "paid",
        "amount": 10,
        "products": [{"productId": "55", "price": 10, "quantity": 1}],
        "identifiers": {"email_id": email},
    } | fields


def quoted(moment):
    return moment.strftime("'%Y-%m-%dT%H:%M:%SZ'")
