import signal
from datetime import timedelta
from functools import partial

import pytest

from tajo_dagster.brevo.client import Brevo
from tajo_dagster_tests.harness import wait_until
from tajo_dagster_tests.orders.helpers import (
    LIVE,
    ORDERS,
    fired,
    hourly_calls,
    sent,
    standing,
    writes_of,
)


def test_the_schedule_sends_nothing_from_before_its_start(tajo, box, buyer):
    just_before, edited = (box.shop.add_order(buyer) for _ in range(2))
    box.clock.advance(2)
    tajo.publish(ORDERS)
    tajo.run(ORDERS)
    box.clock.advance(2)
    box.shop.cancel_order(edited)
    new = box.shop.add_order(buyer)
    for kind in ("scheduled", "scheduled", "sweep"):
        tajo.run(ORDERS, kind)
    assert [writes_of(tajo, o) for o in (just_before, edited, new)] == [[], ["batch"], ["single"]]
    assert fired(box) == [new.id]


def test_after_a_long_pause_only_the_last_days_orders_go_live(tajo, box, buyer, started):
    old = box.shop.add_order(buyer)
    box.clock.advance(hours=2)
    recent = box.shop.add_order(buyer)
    box.clock.advance(hours=23)
    tajo.run(ORDERS)
    assert (writes_of(tajo, old), fired(box)) == (["batch"], [recent.id])


def test_an_idle_run_spends_none_of_the_hourly_allowance(tajo, box, buyer, started):
    box.shop.add_order(buyer)
    tajo.run(ORDERS)
    box.requests.clear()
    assert tajo.run(ORDERS).counts["requests"] <= 5
    assert not hourly_calls(box)


def test_an_order_that_search_shows_late_still_goes_live(tajo, box, buyer, started):
    box.shop.quirks.search_lag = 120
    order = box.shop.add_order(buyer)
    box.clock.advance(3)
    assert tajo.run(ORDERS).counts["written"] == 0
    box.clock.advance(minutes=15)
    tajo.run(ORDERS)
    assert fired(box) == [order.id]


@pytest.mark.parametrize(
    ("fault", "writes"),
    [
        ({"lose_reply": True}, ["single"]),
        ({"status": 524, "applied": True}, ["single"]),
        ({"drop": True}, ["batch"]),
        ({"status": 500}, ["batch"]),
        ({"status": 401}, ["single"]),  # surely not applied, so its live attempt is not spent
    ],
    ids=["reply lost", "applied with 524", "request lost", "500", "401"],
)
def test_a_failed_live_order_arrives_once(tajo, box, buyer, started, fault, writes):
    order = box.shop.add_order(buyer)
    box.faults.add("brevo", **LIVE, times=1, **fault)
    assert tajo.attempt(ORDERS).outcome == "failed"
    tajo.run(ORDERS)
    assert (writes_of(tajo, order), standing(tajo, order)) == (writes, ("confirmed", None))
    assert len(fired(box)) == writes.count("single")


@pytest.mark.parametrize("fires_again", [True, False])
def test_a_timed_out_order_that_is_not_listed_yet_fires_once(
    tajo, box, buyer, started, fires_again
):
    box.brevo.quirks.order_resend_fires_again = fires_again
    order = box.shop.add_order(buyer)
    box.brevo.quirks.read_lag = 30
    box.faults.add("brevo", **LIVE, times=1, delay_reply=30)
    tajo.services.brevo = partial(Brevo, timeout=(5, 1))
    assert "in doubt" in tajo.attempt(ORDERS).message
    tajo.services.brevo = Brevo
    wait_until(lambda: sent(box, order))
    tajo.run(ORDERS)
    assert (fired(box), standing(tajo, order)) == ([order.id], ("confirmed", None))


@pytest.mark.parametrize(
    ("where", "writes"),
    [
        ({"method": "POST", "path": "/contacts$", "lose_reply": True}, ["single"]),
        (LIVE | {"drop": True}, ["batch"]),
        (LIVE | {"lose_reply": True}, ["single"]),
    ],
    ids=["at the buyer's contact", "before it lands", "after it lands"],
)
def test_a_kill_around_a_live_order_loses_and_doubles_nothing(
    tajo, box, buyer, started, where, writes
):
    order, workers = box.shop.add_order(buyer), []

    def kill(request):
        wait_until(lambda: workers)[0].kill()

    box.faults.add("brevo", times=1, before=kill, **where)
    with tajo.spawn(ORDERS) as worker:
        workers.append(worker)
        assert worker.wait(120) == -signal.SIGKILL
    wait_until(lambda: tajo.attempt(ORDERS).outcome == "succeeded")
    assert (writes_of(tajo, order), len(fired(box))) == (writes, writes.count("single"))
    assert box.brevo.mailable() == {buyer.email}


def test_a_rejected_order_blocks_no_other_and_goes_live_once_corrected(tajo, box, buyer, started):
    bad, good = box.shop.add_order(buyer, coupons=["BAD"]), box.shop.add_order(buyer)
    refusal = {"code": "invalid_parameter", "message": "Invalid coupon"}
    box.faults.add("brevo", **LIVE, when=lambda r: b"BAD" in r.body, status=400, body=refusal)
    tajo.run(ORDERS)
    assert (standing(tajo, bad), fired(box)) == (("rejected", "invalid_parameter"), [good.id])
    box.shop.update_order(bad, coupons=[])
    tajo.run(ORDERS)
    assert fired(box) == [good.id, bad.id]


@pytest.mark.parametrize(
    "asked", [{"kind": "person", "everything": True}, {"kind": "sweep"}], ids=["person", "sweep"]
)
def test_other_runs_leave_new_orders_to_the_schedule(tajo, box, buyer, started, asked):
    order, guests = box.shop.add_order(buyer), box.shop.add_order(email="guest@example.com")
    tajo.run(ORDERS, **asked)
    assert (box.brevo.orders, standing(tajo, order)) == ({}, ("due", "left_to_schedule"))
    tajo.run(ORDERS)
    assert fired(box) == [order.id]

    tajo.publish(ORDERS, buyers="all")
    tajo.run(ORDERS, **asked)
    assert not sent(box, guests)
    tajo.run(ORDERS)
    assert fired(box) == [order.id, guests.id]
    assert writes_of(tajo, order) == ["single"]


def test_an_order_that_the_schedule_missed_goes_live_after_the_sweep(tajo, box, buyer, started):
    box.clock.advance(hours=2)
    tajo.run(ORDERS)
    order = box.shop.add_order(buyer, created_at=box.shop.now() - timedelta(hours=1))
    tajo.sweep(ORDERS)
    tajo.run(ORDERS)
    assert fired(box) == [order.id]


def test_a_deleted_order_only_settles_its_doubt(tajo, box, buyer, started):
    order = box.shop.add_order(buyer)
    box.faults.add("brevo", **LIVE, times=1, lose_reply=True)
    tajo.attempt(ORDERS)
    box.shop.delete_order(order)
    tajo.run(ORDERS)
    assert standing(tajo, order) == ("refused", "deleted_in_shopify")
    assert writes_of(tajo, order) == ["single"]
