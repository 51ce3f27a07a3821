"""Witnessed reads and reconciliation."""

from datetime import timedelta

import pytest

from tajo_dagster.flows import ecommerce
from tajo_dagster.operations.services import connect
from tajo_dagster_tests.orders.helpers import ORDERS, fired, limit_brevo, sent

pytestmark = pytest.mark.usefixtures("started")
EVERYTHING = {"kind": "person", "everything": True}


def differences(tajo):
    rows = tajo.ledger(ORDERS).rows("differences.list", limit=100)
    return {int(record): kind for record, kind, _ in rows}


@pytest.mark.parametrize("fault", [{"empty": True}, {"one_in": 7}, {"end_after": 3}], ids=str)
def test_a_short_read_fails_and_loses_nothing(tajo, box, buyer, fault):
    orders = [box.shop.add_order(buyer) for _ in range(8)]
    watermark = tajo.cursor(ORDERS).watermark
    box.faults.add("shopify", **fault)
    assert "unreadable" in tajo.attempt(ORDERS).message
    assert tajo.cursor(ORDERS).watermark == watermark
    box.faults.clear()
    tajo.run(ORDERS)
    assert sorted(fired(box)) == sorted(order.id for order in orders)


def test_a_tie_on_one_second_is_read_to_its_end_under_a_budget(tajo, box, buyer):
    tajo.publish(ORDERS, policy={"max_writes": 120})
    then, now = box.shop.now() - timedelta(days=3), box.shop.now()
    for _ in range(300):
        box.shop.add_order(buyer, created_at=then, updated_at=now, update_customer=False)
    assert [tajo.run(ORDERS).counts["written"] for _ in range(4)] == [120, 120, 60, 0]
    assert len(box.brevo.orders) == 300


def test_throttling_inside_a_200_is_waited_out(tajo, box, buyer):
    order = box.shop.add_order(buyer)
    throttle = box.faults.add("shopify", graphql="orders(", graphql_error="THROTTLED", times=2)
    tajo.run(ORDERS)
    assert (throttle.hits, fired(box)) == (2, [order.id])


def test_denied_access_to_addresses_is_not_taken_for_a_lack_of_consent(tajo, box, buyer):
    order = box.shop.add_order(buyer)
    box.shop.protected_data.discard("email")
    assert tajo.attempt(ORDERS).outcome == "failed"
    assert tajo.record(order, ORDERS) is None


def test_reconcile_finds_what_differs_and_repairs_it_muted(tajo, box, buyer):
    lost, overwritten, _ = (box.shop.add_order(buyer) for _ in range(3))
    box.faults.add("brevo", when=lambda r: str(lost.id).encode() in r.body, status=204, times=1)
    tajo.run(ORDERS)
    box.clock.advance(hours=1)
    with box.brevo.settled():
        box.brevo.order_shelf.items[str(overwritten.id)].data["status"] = "other"
    automations = fired(box)
    assert tajo.attempt(ORDERS, "reconcile").exit_code == 1
    assert differences(tajo) == {lost.id: "missing", overwritten.id: "different"}
    tajo.run(ORDERS, "reconcile", repair=True)
    assert sent(box, lost)["status"] == sent(box, overwritten)["status"] == "paid"
    assert (tajo.run(ORDERS, "reconcile").exit_code, fired(box)) == (0, automations)


def test_reconcile_counts_an_unsent_order_but_not_one_that_the_list_trails(tajo, box, buyer):
    box.brevo.quirks.read_lag = 60
    box.shop.add_order(buyer)
    tajo.run(ORDERS)
    unsent = box.shop.add_order(buyer)
    tajo.attempt(ORDERS, "reconcile")
    assert differences(tajo) == {unsent.id: "missing"}


def test_reconcile_finds_an_old_batch_that_landed_over_a_newer_one(tajo, box, buyer):
    order = box.shop.add_order(buyer, created_at=box.shop.now() - timedelta(days=3))
    box.brevo.quirks.order_batch_seconds = 3000
    tajo.attempt(ORDERS, **EVERYTHING)
    box.brevo.quirks.order_batch_seconds = 0
    box.shop.cancel_order(order)
    tajo.run(ORDERS)
    box.brevo.finish_pending()
    assert tajo.sweep(ORDERS).counts["differences"] == 1
    tajo.run(ORDERS, "reconcile", repair=True)
    assert sent(box, order)["status"] == "cancelled"


@pytest.mark.sandbox(customers=4, orders=450)
def test_the_audit_rolls_over_days_and_raises_no_false_alarm(tajo, box, buyer, monkeypatch):
    monkeypatch.setattr(ecommerce, "AUDIT_PAGES", 2)
    tajo.run(ORDERS, **EVERYTHING)
    last = box.shop.orders[-1]
    with box.brevo.settled():
        box.brevo.order_shelf.items[str(last.id)].data["amount"] = 0.01
    limit_brevo(tajo)
    days = []
    for _ in range(3):
        summary = tajo.sweep(ORDERS)
        days.append(("rolling" in summary.message, summary.counts["differences"]))
        box.shop.add_order(buyer)
        tajo.run(ORDERS)
        tajo.services.sleep(86_400)
    assert days == [(True, 0), (True, 0), (False, 1)]
    assert differences(tajo) == {last.id: "different"}


def test_a_look_says_whether_brevo_holds_an_order(tajo, box, buyer):
    order = box.shop.add_order(buyer)

    def look():
        with connect(tajo.services, tajo.services.sync(ORDERS)) as (_, flow, _, _):
            return flow.look(flow.assess(flow.source.fetch([str(order.id)]))[0])

    assert "does not list" in look()
    tajo.run(ORDERS)
    assert look() == "Brevo holds this order."
    box.clock.advance(minutes=1)
    box.shop.cancel_order(order)
    assert "other values" in look()
