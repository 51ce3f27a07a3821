from datetime import timedelta

import pytest

from tajo_dagster.flows.orders import flow
from tajo_dagster_tests.orders.helpers import BATCH, ORDERS, fired, sent, standing, writes_of

CLOCKS = pytest.mark.parametrize("clock", ["order", "brevo"])
EVERYTHING = {"kind": "person", "everything": True}


@pytest.fixture
def history(tajo, box, buyer):
    tajo.publish(ORDERS)

    def add(count):
        now = box.shop.now() - timedelta(days=1)
        times = [now - timedelta(minutes=count - n) for n in range(count)]
        return [box.shop.add_order(buyer, created_at=at, update_customer=False) for at in times]

    return add


def reads(box):
    return sum(r.method == "GET" and r.path.endswith("/orders") for r in box.requests)


@pytest.mark.parametrize(("clock", "key"), [("order", "batchId"), ("brevo", "batch_id")])
def test_a_batch_is_confirmed_with_one_read_per_hundred(tajo, box, history, clock, key):
    box.brevo.quirks.order_filter_clock, box.brevo.quirks.batch_id_key = clock, key
    history(250)
    assert tajo.run(ORDERS, **EVERYTHING).counts["written"] == len(box.brevo.orders) == 250
    assert (reads(box), fired(box)) == (3, [])


@pytest.mark.parametrize(("clock", "overwrites"), [("order", True), ("brevo", False)])
def test_updates_to_scattered_orders_are_found_cheaply(tajo, box, history, clock, overwrites):
    quirks = box.brevo.quirks
    quirks.order_filter_clock, quirks.older_order_overwrites = clock, overwrites
    orders = history(600)[::250]
    tajo.run(ORDERS)
    tajo.run(ORDERS, **EVERYTHING)
    box.clock.advance(2)
    for order in orders:
        box.shop.cancel_order(order)
    box.requests.clear()
    assert tajo.run(ORDERS).counts["written"] == 3
    assert [sent(box, order)["status"] for order in orders] == ["cancelled"] * 3
    assert reads(box) <= 3


@CLOCKS
def test_a_shop_that_moves_over_gets_no_duplicates(tajo, box, history, clock):
    box.brevo.quirks.order_filter_clock = clock
    orders = history(600)
    tajo.publish("acme/before", source="orders")
    tajo.run("acme/before", **EVERYTHING)
    box.clock.advance(minutes=1)
    box.requests.clear()
    since, until = (orders[n].created_at.isoformat() for n in (200, 300))
    assert tajo.run(ORDERS, "person", since=since, until=until).counts["written"] == 100
    assert len(box.brevo.orders) == 600
    assert reads(box) <= 3


@CLOCKS
def test_an_order_that_never_lands_is_rejected_alone(tajo, box, history, clock):
    box.brevo.quirks.order_filter_clock = clock
    lost, *others = history(5)
    box.brevo.quirks.order_batch_drops.add(str(lost.id))
    counts = tajo.run(ORDERS, **EVERYTHING).counts
    assert (counts["written"], standing(tajo, lost)) == (4, ("rejected", "not_stored"))
    assert tajo.run(ORDERS, **EVERYTHING).counts["written"] == 0
    box.brevo.quirks.order_batch_drops.clear()
    tajo.run(ORDERS, **EVERYTHING)
    assert [writes_of(tajo, order) for order in (lost, *others)] == [["batch"]] * 5


def test_an_order_that_is_dropped_once_is_sent_again_in_the_same_run(tajo, box, history):
    lost, _ = history(2)
    drops = box.brevo.quirks.order_batch_drops
    drops.add(str(lost.id))
    box.faults.add("brevo", **BATCH, after=lambda _: drops.clear())
    assert tajo.run(ORDERS, **EVERYTHING).counts["written"] == len(box.brevo.orders) == 2


def test_a_lone_order_that_never_lands_does_not_wedge_the_schedule(tajo, box, history):
    [order] = history(1)
    tajo.run(ORDERS)
    box.brevo.quirks.order_batch_drops.add(str(box.shop.cancel_order(order).id))
    assert tajo.attempt(ORDERS).outcome == "failed"
    assert tajo.run(ORDERS).counts["rejected"] == 1
    box.brevo.quirks.order_batch_drops.clear()
    tajo.sweep(ORDERS)
    assert sent(box, order)


def test_a_stalled_queue_fails_the_run_and_rejects_nothing(tajo, box, history):
    orders = history(3)
    box.brevo.quirks.order_batch_seconds = 3000
    for _ in range(2):
        assert "shows none of them" in tajo.attempt(ORDERS, **EVERYTHING).message
    box.brevo.finish_pending()
    mark = tajo.mark()
    tajo.run(ORDERS, **EVERYTHING)
    assert {standing(tajo, order) for order in orders} == {("confirmed", None)}
    assert not tajo.writes(mark)


@pytest.mark.parametrize("quirk", ["order_batch_seconds", "read_lag"])
def test_a_slow_batch_is_waited_for(tajo, box, history, quirk):
    setattr(box.brevo.quirks, quirk, 40)
    history(3)
    assert tajo.run(ORDERS, **EVERYTHING).counts["written"] == len(tajo.writes(entity="order")) == 3


@pytest.mark.parametrize("fault", [{"lose_reply": True}, {"status": 500}], ids=["landed", "not"])
def test_a_batch_in_doubt_is_read_back_before_it_is_sent_again(tajo, box, history, fault):
    orders = history(3)
    box.brevo.quirks.order_batch_seconds = 20
    box.faults.add("brevo", **BATCH, times=1, **fault)
    assert tajo.attempt(ORDERS, **EVERYTHING).outcome == "failed"
    tajo.run(ORDERS, **EVERYTHING)
    assert [writes_of(tajo, order) for order in orders] == [["batch"]] * 3


def test_a_refused_batch_is_halved_down_to_the_bad_order(tajo, box, history):
    bad = history(9)[6]
    refusal = {"code": "invalid_parameter", "message": "Invalid value"}
    named = f'"{bad.id}"'.encode()
    box.faults.add("brevo", **BATCH, when=lambda r: named in r.body, status=400, body=refusal)
    tajo.run(ORDERS, **EVERYTHING)
    assert standing(tajo, bad) == ("rejected", "invalid_parameter")
    assert len(tajo.writes(entity="order")) == 8


def test_a_batch_is_explicitly_historical_and_within_its_size(tajo, box, history, monkeypatch):
    monkeypatch.setattr(flow, "ORDER_BATCH_BYTES", 5000)
    history(30)
    posts = []
    box.faults.add("brevo", **BATCH, before=posts.append)
    tajo.run(ORDERS, **EVERYTHING)
    assert len(box.brevo.orders) == 30
    assert all(post.json()["historical"] is True and len(post.body) <= 5000 for post in posts)


def test_an_order_that_showed_all_along_is_no_sign_of_a_slow_batch(tajo, box, history):
    quiet, cancelled = history(2)
    tajo.run(ORDERS, **EVERYTHING)
    box.shop.update_order(quiet, coupons=("LATE",), touch=False)
    box.shop.cancel_order(cancelled)
    box.brevo.quirks.order_batch_seconds = 45
    assert tajo.run(ORDERS, **EVERYTHING).counts["written"] == 2
    box.clock.advance(minutes=5)
    assert writes_of(tajo, quiet) == writes_of(tajo, cancelled) == ["batch"] * 2


def test_an_order_refused_while_in_doubt_is_looked_for_before_it_goes(tajo, box, buyer, history):
    [order] = history(1)
    box.faults.add("brevo", **BATCH, lose_reply=True, times=1)
    assert tajo.attempt(ORDERS, **EVERYTHING).outcome == "failed"
    box.shop.update_customer(buyer, email_state="PENDING")
    tajo.run(ORDERS, **EVERYTHING)
    assert standing(tajo, order) == ("refused", "pending")
    box.shop.subscribe(buyer)
    tajo.run(ORDERS, **EVERYTHING)
    assert (standing(tajo, order), writes_of(tajo, order)) == (("confirmed", None), ["batch"])


def test_billing_that_an_unlinked_order_never_had_is_no_change(tajo, box, buyer, history):
    [order] = history(1)
    box.brevo.opt_out(box.brevo.add_contact(buyer.email).id)
    tajo.publish(ORDERS, buyers="all")
    tajo.run(ORDERS, **EVERYTHING)
    assert order.billing_address
    box.shop.erase_customer(buyer)
    tajo.run(ORDERS, **EVERYTHING)
    assert writes_of(tajo, order) == ["batch"]


@pytest.mark.parametrize("next_run", [ORDERS, "acme/contacts"])
@pytest.mark.parametrize("trouble", ["the batch is slow", "the check fails"])
def test_a_later_run_restores_the_block_that_a_batch_lifted(
    tajo, box, buyer, history, trouble, next_run
):
    tajo.publish()
    tajo.run()
    history(1)
    box.brevo.quirks.order_batch_seconds = 300 if "slow" in trouble else 1

    def meanwhile(request):
        box.clock.advance(0.5)
        box.brevo.opt_out(buyer.email)
        if "fails" in trouble:
            box.faults.add("brevo", method="GET", path="/contacts", status=503, times=3)

    box.faults.add("brevo", **BATCH, times=1, after=meanwhile)
    assert tajo.attempt(ORDERS, **EVERYTHING).outcome == "failed"
    box.clock.advance(hours=2)
    assert box.brevo.mailable() == {buyer.email}
    tajo.run(next_run)
    assert box.brevo.mailable() == set()
    assert tajo.sql("SELECT * FROM exposed_contacts") == []
