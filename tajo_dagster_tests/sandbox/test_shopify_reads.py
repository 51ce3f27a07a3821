from datetime import UTC, datetime, timedelta

import pytest

from tajo_dagster_tests.sandbox.calls import Box, quoted

NOON = datetime(2020, 3, 3, 17, tzinfo=UTC)


def test_seeded_shop_has_the_stated_mix():
    customers = Box(customers=300).shop.customers
    assert sum(one.email_state == "SUBSCRIBED" for one in customers) == 240
    assert len({one.email_state for one in customers}) == 5
    assert len({one.phone for one in customers if one.sms_state == "SUBSCRIBED"}) == 100
    assert max(one.updated_at for one in customers) < datetime.now(UTC) - timedelta(days=1)


def test_only_selected_fields_return_through_aliases_and_fragments(box):
    one = box.shop.add_customer(metafields={"custom.tier": "gold"}, amount_spent=5, order_count=2)
    query = """query($ids: [ID!]!, $hide: Boolean!) {
        nodes(ids: $ids) { __typename ...Person ... on Order { name } } }
      fragment Person on Customer { id @skip(if: $hide) numberOfOrders amountSpent { amount }
        tier: metafield(namespace: "custom", key: "tier") { value }
        none: metafield(namespace: "custom", key: "other") { value } }"""
    ids = [one.gid, box.shop.orders[0].gid, "gid://shopify/Customer/1"]
    assert box.data(query, ids=ids, hide=True)["nodes"] == [
        {
            "__typename": "Customer",
            "numberOfOrders": "2",
            "amountSpent": {"amount": "5.00"},
            "tier": {"value": "gold"},
            "none": None,
        },
        {"__typename": "Order", "name": "#1001"},
        None,
    ]


@pytest.mark.parametrize(
    "query",
    [
        "{ customers(first: 1) { nodes { email } } }",
        "{ customers { nodes { id } } }",
        "{ customers(first: 251) { nodes { id } } }",
        '{ customers(first: 1, after: "nonsense") { nodes { id } } }',
        "query($n: Int!) { customers(first: $n) { nodes { id } } }",
        "{ customers(",
    ],
)
def test_bad_queries_are_errors_inside_a_200(box, query):
    reply = box.post_graphql(query)
    assert reply.status_code == 200
    assert reply.json()["errors"]
    assert not reply.json().get("data")


def test_cursors_cross_a_tie_in_both_directions_and_ids_do_not_increase(box):
    tied = [box.shop.add_customer(created_at=NOON) for _ in range(9)]
    assert [one.id for one in tied] != sorted(one.id for one in tied)
    forward = box.ids("customers", options="sortKey: UPDATED_AT", first=2)
    assert set(forward[:9]) == {one.gid for one in tied}
    assert len(set(forward)) == 29
    assert (
        box.ids("customers", options="sortKey: UPDATED_AT reverse: true", first=2) == forward[::-1]
    )


@pytest.mark.parametrize(
    ("root", "bound", "seconds"),
    [
        ("products", f">={quoted(NOON)}", [0, 1]),
        ("products", f">{quoted(NOON)}", [1]),
        ("products", f"<={quoted(NOON)}", [-1]),
        ("orders", f"<{quoted(NOON)}", [-1, 0]),
        ("products", ">=2020-03-03T23:59:59Z", [-1, 0, 1]),
        ("customers", f">{quoted(NOON)}", [-1, 0, 1]),
    ],
)
def test_time_filters_match_as_loosely_as_shopifys(root, bound, seconds):
    with Box() as box:
        add = getattr(box.shop, f"add_{root[:-1]}")
        made = {n: add(created_at=NOON + timedelta(seconds=n)).gid for n in (-1, 0, 1)}
        assert set(box.ids(root, f"updated_at:{bound}")) == {made[n] for n in seconds}
        assert box.count(root, f"updated_at:{bound}") == len(seconds)


def test_filters_combine_and_unknown_ones_are_ignored(box):
    one = box.shop.customers[3]
    assert box.ids("customers", f'email:"{one.email.upper()}" AND id:>={one.id}') == [one.gid]
    assert box.ids("customers", f"id:{one.id} OR id:5") == [one.gid]
    assert box.count("customers", f'email:"{one.email}"') == 20
    query = '{ customers(first: 50, query: "updatedat:>2999") { nodes { id } } }'
    assert "search" not in box.graphql(query)["extensions"]
    reply = box.post_graphql(query, headers={"Shopify-Search-Query-Debug": "1"}).json()
    assert len(reply["data"]["customers"]["nodes"]) == 20
    assert reply["extensions"]["search"][0]["warnings"][0]["field"] == "updatedat"


def test_products_default_to_active_and_counts_are_capped(box):
    box.shop.add_product(status="DRAFT")
    assert len(box.ids("products")) == 4
    assert len(box.ids("products", "status:active,archived,draft,unlisted")) == 5
    capped = box.data("{ customersCount(limit: 3) { count precision } }")["customersCount"]
    assert capped == {"count": 3, "precision": "AT_LEAST"}


def test_lists_trail_writes_and_counts_trail_further_but_ids_do_not(box):
    box.shop.quirks.search_lag = box.shop.quirks.count_lag = 60
    new = box.shop.add_customer()
    assert box.data("query($id: ID!) { customer(id: $id) { id } }", id=new.gid)["customer"]
    seen = []
    for _ in range(3):
        seen.append((len(box.ids("customers")), box.count("customers")))
        box.clock.advance(60)
    assert seen == [(20, 20), (21, 20), (21, 21)]


def test_old_orders_vanish_without_read_all_orders(box):
    old = box.shop.add_order(created_at=box.clock.now() - timedelta(days=61))
    box.shop.refund_order(old)
    assert old.gid in box.ids("orders")
    box.shop.scopes.discard("read_all_orders")
    assert old.gid not in box.ids("orders")
    assert box.count("orders") == 6
    assert box.data("query($id: ID!) { order(id: $id) { id } }", id=old.gid) == {"order": None}


def test_an_order_through_edit_refund_and_a_deleted_product(box):
    shop = box.shop
    product = shop.add_product(variants=[{"price": 20}])
    lines = [{"product": product, "quantity": 3}, {"price": 10}]
    order = shop.add_order(lines=lines, discount_percent=10, shipping=5, presentment_currency="EUR")
    shop.edit_order(order, quantities={1: 0})
    shop.refund_order(order, quantities={0: 1})
    shop.delete_product(product)
    query = """query($id: ID!, $after: String) { order(id: $id) {
      customer { id } displayFinancialStatus totalPriceSet { shopMoney { amount } }
      currentTotalPriceSet { shopMoney { amount } presentmentMoney { amount currencyCode } }
      lineItems(first: 1, after: $after) { pageInfo { hasNextPage endCursor }
        edges { node { quantity currentQuantity product { id } variant { id } } } } } }"""
    got = box.data(query, id=order.gid)["order"]
    assert (got["customer"], got["displayFinancialStatus"]) == (None, "PARTIALLY_REFUNDED")
    assert got["totalPriceSet"] == {"shopMoney": {"amount": "68.00"}}
    assert got["currentTotalPriceSet"] == {
        "shopMoney": {"amount": "41.00"},
        "presentmentMoney": {"amount": "61.50", "currencyCode": "EUR"},
    }
    first = {"quantity": 3, "currentQuantity": 2, "product": None, "variant": None}
    assert got["lineItems"]["edges"] == [{"node": first}]
    after = got["lineItems"]["pageInfo"]["endCursor"]
    rest = box.data(query, id=order.gid, after=after)["order"]["lineItems"]
    assert rest["edges"][0]["node"]["currentQuantity"] == 0
    assert not rest["pageInfo"]["hasNextPage"]


def test_quiet_changes_erasure_and_merges(box):
    shop = box.shop
    first, second = shop.add_customer(created_at=NOON), shop.add_customer()
    assert shop.unsubscribe(first, touch=False).updated_at == NOON
    order = shop.add_order(second)
    with pytest.raises(ValueError, match="erase"):
        shop.delete_customer(second)
    shop.merge_customers(first, second)
    assert second.gid not in box.ids("customers")
    assert shop.order(order).customer_id == first.id
    assert shop.erase_customer(first).email is None
    assert shop.order(order).email is None
