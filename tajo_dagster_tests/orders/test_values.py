from datetime import datetime, timedelta

import pytest

from tajo_dagster_tests.orders.helpers import ORDERS, fired, sent, standing, writes_of

pytestmark = pytest.mark.usefixtures("started")


def lines(box, order):
    return [(line["quantity"], line["price"]) for line in sent(box, order)["products"]]


def test_an_order_arrives_with_shopifys_ids_and_in_the_shops_currency(tajo, box, buyer):
    product = box.shop.add_product(variants=[{"price": 20}])
    order = box.shop.add_order(
        buyer,
        lines=[{"product": product, "quantity": 2}],
        coupons=["TEN", "SHIP"],
        discount_percent=10,
        shipping=5,
        tax="1.25",
        presentment_currency="EUR",
        billing_address={"address1": "1 Road", "city": "Mockford", "phone": "+12015550100"},
    )
    tajo.run(ORDERS)
    held = sent(box, order)
    assert datetime.fromisoformat(held.pop("createdAt")) == order.created_at
    assert datetime.fromisoformat(held.pop("updatedAt")) == order.updated_at
    ids = {"productId": str(product.id), "variantId": str(product.variants[0].id)}
    assert held == {
        "id": str(order.id),
        "status": "paid",
        "amount": 42.25,
        "storeId": "acme.myshopify.com",
        "products": [ids | {"quantity": 2, "price": 18.0}],
        "coupons": ["TEN", "SHIP"],
        "billing": {"address": "1 Road", "city": "Mockford", "paymentMethod": "manual"},
        "metaInfo": {"name": "#1001", "refunded": "0.00"},
        "identifiers": {"email_id": "ann@example.com"},
    }


def test_cancellations_refunds_and_edits_arrive_muted(tajo, box, buyer):
    shop, two = box.shop, [{"price": 10, "quantity": 2}, {"price": 5}]
    orders = cancelled, refunded, partly, edited = [
        shop.add_order(buyer, lines=two) for _ in range(4)
    ]
    tajo.run(ORDERS)
    shop.cancel_order(cancelled)
    shop.refund_order(refunded)
    shop.refund_order(partly, quantities={0: 1})
    shop.edit_order(edited, add=[{"price": 7}], quantities={1: 0})
    assert tajo.run(ORDERS).counts["written"] == 4
    assert [(sent(box, o)["status"], sent(box, o)["amount"], lines(box, o)) for o in orders] == [
        ("cancelled", 25, [(2, 10), (1, 5)]),
        ("refunded", 0, [(2, 10), (1, 5)]),
        ("partially_refunded", 15, [(1, 10), (1, 5)]),
        ("paid", 27, [(2, 10), (1, 7)]),
    ]
    assert sent(box, refunded)["metaInfo"]["refunded"] == "25.00"
    assert sorted(fired(box)) == sorted(order.id for order in orders)


def test_every_line_of_a_long_order_arrives(tajo, box, buyer):
    order = box.shop.add_order(buyer, lines=300)
    tajo.run(ORDERS)
    assert len({line["productId"] for line in sent(box, order)["products"]}) == 300


def test_deleting_a_product_neither_loses_a_line_nor_rewrites_its_orders(tajo, box, buyer):
    product = box.shop.add_product()
    earlier = box.shop.add_order(buyer, lines=[product])
    tajo.run(ORDERS)
    later = box.shop.add_order(buyer, lines=[product])
    box.shop.delete_product(product)
    tajo.run(ORDERS)
    tajo.sweep(ORDERS)
    assert writes_of(tajo, earlier) == ["single"]
    assert sent(box, later)["products"] == [
        {"productId": f"line-{later.lines[0].id}", "quantity": 1, "price": 10}
    ]


def test_a_change_that_brevo_would_not_see_costs_no_write(tajo, box, buyer):
    order = box.shop.add_order(buyer)
    tajo.run(ORDERS)
    box.clock.advance(5)
    box.shop.update_order(order)
    tajo.run(ORDERS)
    box.shop.unsubscribe(buyer)
    assert tajo.sweep(ORDERS).counts["differences"] == 0
    assert writes_of(tajo, order) == ["single"]
    assert standing(tajo, order) == ("confirmed", None)


def test_the_sweep_finds_an_edit_that_moved_no_timestamp(tajo, box, buyer):
    order = box.shop.add_order(buyer)
    tajo.run(ORDERS)
    box.shop.edit_order(order, quantities={0: 3}, touch=False)
    tajo.sweep(ORDERS)
    assert (sent(box, order)["amount"], fired(box)) == (30, [order.id])


def test_test_orders_go_only_if_the_rule_says_so(tajo, box, buyer):
    order = box.shop.add_order(buyer, test=True)
    tajo.run(ORDERS)
    assert (box.brevo.orders, standing(tajo, order)) == ({}, ("refused", "test_order"))
    tajo.publish(ORDERS, test_orders=True)
    tajo.run(ORDERS)
    assert sent(box, order)


def test_an_order_imported_from_another_platform_goes_muted(tajo, box, buyer):
    order = box.shop.add_order(buyer, processed_at=box.shop.now() - timedelta(days=400))
    tajo.run(ORDERS)
    assert (writes_of(tajo, order), fired(box)) == (["batch"], [])


def test_no_order_goes_to_an_account_whose_currency_has_changed(tajo, box, buyer):
    box.brevo.currency = "EUR"
    order = box.shop.add_order(buyer)
    summary = tajo.attempt(ORDERS)
    assert (summary.outcome, box.brevo.orders) == ("failed", {})
    assert "sells in USD" in summary.message
    box.brevo.currency = "USD"
    tajo.run(ORDERS)
    assert fired(box) == [order.id]
