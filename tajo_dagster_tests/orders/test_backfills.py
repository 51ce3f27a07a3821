import signal
from collections import Counter
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tajo_dagster.flows.orders import flow
from tajo_dagster.operations import lifecycle, previews, turns
from tajo_dagster.operations.runs import work
from tajo_dagster.store.attempts import Attempts, Request
from tajo_dagster_tests.harness import CONTACTS, wait_until
from tajo_dagster_tests.orders.helpers import (
    BATCH,
    ORDERS,
    consented,
    fired,
    hourly_calls,
    limit_brevo,
    sent,
)

pytestmark = [pytest.mark.sandbox(customers=10, orders=60), pytest.mark.usefixtures("started")]
EVERYTHING = {"kind": "person", "everything": True}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(flow, "ORDER_BATCH", 20)
    monkeypatch.setattr(turns, "ASK_EVERY_SECONDS", 0)


def assert_all_arrived_once(tajo, box):
    times = Counter(write.target for write in tajo.writes(entity="order"))
    assert times == dict.fromkeys(consented(box.shop), 1)


def test_a_run_that_names_no_range_sends_nothing(tajo, box):
    summary = tajo.attempt(ORDERS, "person")
    assert (summary.exit_code, tajo.writes()) == (2, [])
    assert "since, limit or all" in summary.message


def test_a_range_is_read_in_the_shops_zone_and_leaves_the_schedule_alone(tajo, box, buyer):
    day = (box.shop.now() - timedelta(days=40)).date()
    midnight = datetime.combine(day, time(), ZoneInfo(box.shop.timezone))
    second, next_day = timedelta(seconds=1), midnight + timedelta(days=1)
    times = [midnight - second, midnight, next_day - second, next_day]
    orders = [box.shop.add_order(buyer, created_at=at) for at in times]
    watermark = tajo.cursor(ORDERS).watermark
    summary = tajo.run(ORDERS, "person", since=str(day), until=str(next_day.date()))
    assert set(box.brevo.orders) == {str(order.id) for order in orders[1:3]}
    assert box.shop.timezone in summary.message
    assert (tajo.cursor(ORDERS).watermark, fired(box)) == (watermark, [])


def test_a_test_batch_and_another_range_make_a_later_backfill_skip_nothing(tajo, box):
    tajo.run(ORDERS, "person", limit=5)
    assert len(box.brevo.orders) == 5
    tajo.run(ORDERS, "person", since=box.shop.orders[40].created_at.isoformat())
    tajo.run(ORDERS, **EVERYTHING)
    assert_all_arrived_once(tajo, box)
    assert any(step.done == step.total == 60 for step in tajo.progress)


def test_a_dry_run_writes_nothing_and_foretells_the_backfill(tajo, box):
    found = previews.dry_run(tajo.services, ORDERS, Request("person", everything=True))
    assert not tajo.writes()
    counts = tajo.run(ORDERS, **EVERYTHING).counts
    assert (found.read, found.writes) == (60, counts["written"])
    assert sum(t.count for t in found.tallies if t.outcome == "refused") == counts["refused"] > 0
    assert 0 < found.requests <= counts["requests"]
    assert 0 < found.seconds < 60
    assert "@" not in str(found.masked_samples())


def test_orders_that_shopify_hides_are_not_passed_over_in_silence(tajo, box, buyer):
    old = box.shop.add_order(buyer, created_at=box.shop.now() - timedelta(days=61))
    box.shop.scopes.discard("read_all_orders")
    for asked in ({"everything": True}, {"since": old.created_at.isoformat()}):
        summary = tajo.attempt(ORDERS, "person", **asked)
        assert (summary.exit_code, tajo.writes()) == (1, [])
        assert "read_all_orders" in summary.message
    tajo.run(ORDERS, "person", since=(box.shop.now() - timedelta(days=50)).isoformat())
    assert len(box.brevo.orders) == len(consented(box.shop)) - 1

    box.clock.advance(days=61)
    assert "read_all_orders" in tajo.attempt(ORDERS).message
    box.shop.scopes.add("read_all_orders")
    tajo.run(ORDERS, **EVERYTHING)
    assert sent(box, old)


def test_a_killed_backfill_continues(tajo, box):
    workers = []
    box.faults.add("brevo", **BATCH, times=1, after=lambda _: wait_until(lambda: workers)[0].kill())
    with tajo.spawn(ORDERS, **EVERYTHING) as worker:
        workers.append(worker)
        assert worker.wait(120) == -signal.SIGKILL
    wait_until(lambda: tajo.attempt(ORDERS, **EVERYTHING).outcome == "succeeded")
    assert_all_arrived_once(tajo, box)


def test_a_cancelled_backfill_continues(tajo, box, small_batches):
    box.faults.add(
        "brevo", **BATCH, times=1, after=lambda _: lifecycle.cancel(tajo.services, ORDERS)
    )
    assert tajo.attempt(ORDERS, **EVERYTHING).outcome == "cancelled"
    assert len(box.brevo.orders) == 20
    tajo.run(ORDERS, **EVERYTHING)
    assert_all_arrived_once(tajo, box)


def test_a_backfill_gives_way_to_the_schedule(tajo, box, buyer, small_batches):
    new, ticks = box.shop.add_order(buyer), []
    box.faults.add(
        "brevo", **BATCH, times=1, after=lambda _: ticks.append(tajo.ticket(ORDERS, queued=True))
    )
    first = tajo.attempt(ORDERS, queued=True, **EVERYTHING)
    assert (first.outcome, len(box.brevo.orders)) == ("continues", 20)
    assert work(tajo.services, ticks[0]).outcome == "succeeded"
    following = Attempts(tajo.database).get(first.next.ticket)
    assert work(tajo.services, following).outcome == "succeeded"
    assert fired(box) == [new.id]
    assert_all_arrived_once(tajo, box)


@pytest.mark.sandbox(customers=4, orders=7000)
def test_history_fills_its_share_of_the_hour_and_then_waits(tajo, box):
    tajo.publish(CONTACTS)
    tajo.run(CONTACTS)
    limit_brevo(tajo)
    box.requests.clear()
    first = tajo.attempt(ORDERS, queued=True, **EVERYTHING)
    assert (first.outcome, first.exit_code) == ("continues", 0)
    assert "hourly allowance" in first.message
    assert len(hourly_calls(box)) <= 70
    assert len(box.brevo.orders) == first.counts["written"] >= 0.9 * 0.7 * 9000

    updated = box.shop.cancel_order(box.shop.orders[0])
    assert tajo.run(ORDERS).counts["written"] == 1  # from the share that was kept
    tajo.services.sleep(first.next.seconds)
    following = Attempts(tajo.database).get(first.next.ticket)
    assert work(tajo.services, following).outcome == "succeeded"
    assert (len(box.brevo.orders), len(tajo.writes(entity="order"))) == (7000, 7001)
    assert sent(box, updated)["status"] == "cancelled"
    assert not any(request.throttled for request in hourly_calls(box))


def test_live_orders_go_though_another_app_has_spent_the_hour(tajo, box, buyer):
    limit_brevo(tajo)
    box.brevo.allowance.spend("other", 100)
    order = box.shop.add_order(buyer)
    assert tajo.attempt(ORDERS, queued=True).outcome == "succeeded"
    assert fired(box) == [order.id]
