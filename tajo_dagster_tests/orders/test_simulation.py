from random import Random

import pytest

from tajo_dagster.sandbox import Activity
from tajo_dagster_tests.catalogue.helpers import PRODUCTS, ids, on_sale
from tajo_dagster_tests.harness import CONTACTS
from tajo_dagster_tests.orders.helpers import ORDERS, fired, sent, standing, unblockings

FAULTS = [{"lose_reply": True}, {"status": 500}, {"status": 401}]


@pytest.mark.sandbox(customers=8, products=3, collections=2, orders=8)
@pytest.mark.parametrize(("seed", "buyers"), [(1, "consenting"), (2, "all")])
def test_a_busy_shop_and_a_failing_brevo_end_up_equal(tajo, box, seed, buyers):
    random, activity, syncs = Random(seed), Activity(box, seed=seed), [CONTACTS, ORDERS, PRODUCTS]
    tajo.edit(ORDERS, buyers=buyers)
    for sync in syncs:
        tajo.publish(sync, policy={"pause_after": 100})
        tajo.run(sync)
    for _ in range(8):
        for _ in range(5):
            box.clock.advance(60)
            activity.step()
        box.shop.add_order(random.choice(box.shop.customers))
        if random.random() < 0.5:
            path = "/(orders|products)"
            box.faults.add("brevo", method="POST", path=path, times=1, **random.choice(FAULTS))
        for sync in random.sample(syncs, 2):
            tajo.attempt(sync)
    box.faults.clear()
    for sync in syncs:
        tajo.run(sync)
        assert tajo.sweep(sync).counts["differences"] == 0
    tajo.run(ORDERS, "person", everything=True)

    assert (unblockings(tajo), len(fired(box))) == ([], len(set(fired(box))))
    assert len(fired(box)) >= 3
    for order in box.shop.orders:
        if standing(tajo, order)[0] == "confirmed":
            assert sent(box, order)["amount"] == float(order.current_total)
        else:
            assert standing(tajo, order)[0] == "refused"
            assert order.test or buyers == "consenting"
    active = [p for p in box.shop.products if p.status in ("ACTIVE", "UNLISTED")]
    assert on_sale(box) == {id for product in active for id in ids(product)}
