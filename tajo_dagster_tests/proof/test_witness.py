"""A short read fails in its first run, for every source, and a healthy shop raises no alarm."""

import pytest

from tajo_dagster.shopify.documents import NEWEST
from tajo_dagster_tests.proof.loads import CATEGORIES, CONTACTS, ORDERS, PRODUCTS, Load
from tajo_dagster_tests.proof.simulation import HOUR, MINUTE, Simulation

ADD = {
    CONTACTS: lambda shop: shop.add_customer(),
    ORDERS: lambda shop: shop.add_order(shop.customer_table.ids[0], update_customer=False),
    PRODUCTS: lambda shop: shop.add_product(),
    CATEGORIES: lambda shop: shop.add_collection(),
}
DELETE = {
    CONTACTS: "delete_customer",
    ORDERS: "delete_order",
    PRODUCTS: "delete_product",
    CATEGORIES: "delete_collection",
}
SHORT_READS = {
    "empty 200": (5, lambda first: {"empty": True}),
    "one in a thousand withheld": (1000, lambda first: {"withhold": [first.id]}),
    "paging ends early": (5, lambda first: {"end_after": 3}),
}


def with_new_records(tajo, sync, size):
    """They are past the overlap, so a cursor that moved would never read them again."""
    added = []

    def add(shop, size):
        added.append(ADD[sync](shop))
        shop.clock.advance(minutes=1)
        added.extend(ADD[sync](shop) for _ in range(size - 1))
        shop.clock.advance(days=2)

    return Load(sync, add, size, "").prepare(tajo, max_change=None), added


def read_short(work, **fault):
    faults = work.tajo.box.faults
    faults.add("shopify", **fault)
    first = work.attempt()
    faults.clear()
    work.run()
    work.check()
    assert first.outcome == "failed"
    assert "unreadable" in first.message


@pytest.mark.parametrize(("size", "fault"), SHORT_READS.values(), ids=SHORT_READS)
@pytest.mark.parametrize("sync", ADD)
def test_a_short_read_fails_its_first_run_and_loses_nothing(tajo, sync, size, fault):
    work, added = with_new_records(tajo, sync, size)
    read_short(work, **fault(added[0]))


@pytest.mark.parametrize("sync", ADD)
def test_a_deletion_does_not_excuse_a_withheld_record(tajo, box, sync):
    work, _ = with_new_records(tajo, sync, 1)
    doomed = ADD[sync](box.shop)
    work.run()
    getattr(box.shop, DELETE[sync])(doomed)
    hidden = ADD[sync](box.shop)
    box.clock.advance(days=2)
    box.faults.add("shopify", withhold=[hidden.id])
    work.attempt()
    box.faults.clear()
    work.run()
    assert tajo.record(hidden, sync), "lost"


@pytest.mark.usefixtures("small_scale")
def test_no_false_alarm_in_a_thousand_runs_of_a_healthy_shop(tajo, box):
    shop = Simulation(tajo, seed=5)
    random, quirks = shop.random, box.shop.quirks
    while shop.runs < 1000:
        is_night = box.clock.now().hour < 6
        if not is_night and random.random() < 0.03:
            shop.burst()
        if not is_night and random.random() < 0.05:
            shop.change_silently()
        quirks.search_lag = random.choice((0, 5, 60, 600))
        quirks.count_lag = random.choice((0, 0, 30))
        shop.trade(random.choice((15 * MINUTE, HOUR)), 0 if is_night else random.randrange(4))
        assert [run.message for run in shop.tick() if run.outcome != "succeeded"] == []
    shop.calm("sweep")


def test_a_trailing_count_does_not_excuse_a_withheld_record(tajo, box):
    """The count lacks a new record just as the read lacks an old one, so the two agree."""
    work, [hidden] = with_new_records(tajo, CONTACTS, 1)
    box.shop.quirks.count_lag = 600
    box.shop.add_customer()
    read_short(work, withhold=[hidden.id])


def test_the_sweep_mends_what_a_count_that_trails_a_burst_lets_through(tajo, box):
    work, [hidden] = with_new_records(tajo, CONTACTS, 1)
    box.shop.quirks.count_lag = 600
    for _ in range(NEWEST + 1):
        box.shop.add_customer()
    box.faults.add("shopify", withhold=[hidden.id])
    work.run()
    box.faults.clear()
    box.clock.advance(minutes=15)
    work.run()
    assert not box.brevo.contact(hidden.email)
    tajo.sweep()
    work.check()
