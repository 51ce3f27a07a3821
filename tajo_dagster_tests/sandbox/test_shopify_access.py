import pytest
import requests

SUBOBJECTS = """amountSpent { amount } defaultAddress { city } defaultEmailAddress { emailAddress }
  defaultPhoneNumber { smsMarketingConsent { state } }"""
PAGE = f"{{ customers(first: 250) {{ edges {{ node {{ {SUBOBJECTS} }} }} }} }}"
ORDERS = """{ orders(first: 250) { nodes { customer { id } billingAddress { city }
  totalPriceSet { shopMoney { amount } } lineItems(first: 50) { nodes {
  product { id } variant { id } originalUnitPriceSet { shopMoney { amount } } } } } } }"""


def code(reply):
    return reply["errors"][0]["extensions"]["code"]


@pytest.mark.parametrize(("query", "points"), [(PAGE, 68), (ORDERS, 464)])
def test_cost_follows_the_formula_and_the_unused_part_is_refunded(box, query, points):
    cost = box.graphql(query)["extensions"]["cost"]
    assert cost["requestedQueryCost"] == points > cost["actualQueryCost"]


def test_an_empty_bucket_throttles_inside_a_200_and_refills(box):
    box.limits = True
    box.shop.quirks.restore_rate = 4
    box.data(PAGE)
    assert code(box.graphql(PAGE)) == "THROTTLED"
    assert (box.requests[-1].status, box.requests[-1].throttled) == (200, True)
    box.clock.advance(20)
    box.data(PAGE)


def test_reading_many_ids_can_cost_too_much(box):
    query = f"query($ids: [ID!]!) {{ nodes(ids: $ids) {{ ... on Customer {{ {SUBOBJECTS} }} }} }}"
    error = box.graphql(query, ids=[box.shop.customers[0].gid] * 250)["errors"][0]
    assert error["extensions"] == {"code": "MAX_COST_EXCEEDED", "cost": 1500, "maxCost": 1000}


def test_a_denied_email_looks_like_no_email_but_for_the_errors(box):
    box.shop.protected_data.discard("email")
    reply = box.graphql(PAGE)
    edges = reply["data"]["customers"]["edges"]
    assert [edge["node"]["defaultEmailAddress"] for edge in edges] == [None] * 20
    assert len(reply["errors"]) == 20
    box.shop.scopes.discard("read_customers")
    reply = box.graphql(PAGE)
    assert (reply["data"], code(reply)) == (None, "ACCESS_DENIED")


def test_a_retired_version_falls_forward(box):
    def answered():
        return box.post_graphql("{ shop { id } }").headers["X-Shopify-API-Version"]

    assert answered() == "2026-10"
    box.shop.quirks.oldest_version = "2027-01"
    assert answered() == "2027-01"


@pytest.mark.parametrize("encoding", ["data", "json"])
def test_client_credentials_give_a_token_that_expires(box, encoding):
    url = f"{box.shopify_url}/admin/oauth/access_token"
    form = {"grant_type": "client_credentials", "client_id": box.shop.client_id}
    refused = requests.post(url, **{encoding: form | {"client_secret": "wrong"}})
    assert refused.json()["error"] == "invalid_client"
    grant = requests.post(
        url, **{encoding: form | {"client_secret": box.shop.client_secret}}
    ).json()
    headers = {"X-Shopify-Access-Token": grant["access_token"]}
    assert box.post_graphql("{ shop { id } }", headers=headers).status_code == 200
    box.clock.advance(grant["expires_in"])
    assert box.post_graphql("{ shop { id } }", headers=headers).status_code == 401
