from collections import Counter
from dataclasses import replace

import pytest

from tajo_dagster.flows.catalogue.flow import ProductFlow
from tajo_dagster.operations.runs import work
from tajo_dagster.store.attempts import Attempts
from tajo_dagster_tests.catalogue.helpers import (
    CATEGORIES,
    PRODUCTS,
    all_ids,
    ids,
    on_sale,
    standing,
)
from tajo_dagster_tests.orders.helpers import hourly_calls, limit_brevo

pytestmark = [
    pytest.mark.sandbox(products=12, collections=12),
    pytest.mark.usefixtures("published"),
]
BOTH = pytest.mark.parametrize("sync", [PRODUCTS, CATEGORIES])
BATCH = {"method": "POST", "path": "/batch$"}


def records(box, sync):
    return box.shop.products if sync == PRODUCTS else box.shop.collections


def assert_all_arrived_once(tajo, box, sync, but=()):
    wanted = all_ids(box.shop) if sync == PRODUCTS else {str(c.id) for c in box.shop.collections}
    assert Counter(w.target for w in tajo.writes()) == dict.fromkeys(wanted - set(but), 1)


@BOTH
def test_an_item_that_a_batch_leaves_out_is_found_and_sent_alone(tajo, box, sync):
    dropped = str(records(box, sync)[3].id)
    box.brevo.quirks.catalogue_batch_drops.add(dropped)
    assert tajo.run(sync).counts["written"] == len(tajo.writes())
    assert_all_arrived_once(tajo, box, sync)
    assert [write.target for write in tajo.writes(kind="single")] == [dropped]


@BOTH
def test_one_bad_item_blocks_no_other(tajo, box, sync):
    bad = records(box, sync)[3]
    named, refusal = f'"id":"{bad.id}"'.encode(), {"code": "invalid_parameter"}
    box.faults.add("brevo", when=lambda request: named in request.body, status=400, body=refusal)
    tajo.run(sync)
    assert_all_arrived_once(tajo, box, sync, but=[str(bad.id)])
    assert standing(tajo, bad, sync) == ("rejected", "invalid_parameter")


@BOTH
@pytest.mark.parametrize("fault", [{"lose_reply": True}, {"status": 500}], ids=["landed", "not"])
def test_a_batch_in_doubt_is_read_back_before_it_is_sent_again(tajo, box, sync, fault):
    box.faults.add("brevo", **BATCH, times=1, **fault)
    assert tajo.attempt(sync).outcome == "failed"
    tajo.run(sync)
    assert_all_arrived_once(tajo, box, sync)


@pytest.mark.parametrize("fault", [{"lose_reply": True}, {"status": 500}], ids=["landed", "not"])
def test_a_product_deleted_while_in_doubt_is_marked_only_if_it_landed(tajo, box, fault):
    box.faults.add("brevo", **BATCH, times=1, **fault)
    tajo.attempt(PRODUCTS)
    deleted = box.shop.products[0]
    box.shop.delete_product(deleted)
    tajo.run(PRODUCTS)
    assert on_sale(box) == all_ids(box.shop)
    assert set(box.brevo.products) - on_sale(box) == (set() if "status" in fault else ids(deleted))


@BOTH
def test_a_short_read_fails_and_deletes_nothing(tajo, box, sync):
    box.faults.add("shopify", one_in=5)
    assert "unreadable" in tajo.attempt(sync).message
    box.faults.clear()
    tajo.run(sync)
    box.faults.add("shopify", empty=True)
    assert "unreadable" in tajo.attempt(sync, "sweep").message
    assert_all_arrived_once(tajo, box, sync)


@pytest.mark.parametrize("children_first", [True, False])
def test_an_export_gives_the_same_items_as_paging(tajo, box, monkeypatch, children_first):
    box.shop.quirks.bulk_children_first = children_first
    with monkeypatch.context() as patch:
        patch.setattr(ProductFlow, "resource", replace(ProductFlow.resource, bulk_above=5))
        tajo.run(PRODUCTS)
    assert box.shop.downloads
    tajo.sweep(PRODUCTS)
    assert_all_arrived_once(tajo, box, PRODUCTS)


@pytest.mark.sandbox(products=80)
@pytest.mark.parametrize(("spent", "batched"), [(0, True), (67, True), (100, False)])
def test_products_go_singly_rather_than_eat_the_schedules_share(tajo, box, spent, batched):
    limit_brevo(tajo)
    box.brevo.allowance.spend("other", spent)
    box.requests.clear()
    tajo.run(PRODUCTS, queued=True)
    assert_all_arrived_once(tajo, box, PRODUCTS)
    assert bool(tajo.writes(kind="batch")) == batched
    assert bool(tajo.writes(kind="single")) == bool(spent)
    assert sum(not call.throttled for call in hourly_calls(box)) <= max(0, 70 - spent)


@pytest.mark.parametrize("in_milliseconds", [True, False])
def test_categories_wait_for_the_next_hour(tajo, box, in_milliseconds):
    box.brevo.quirks.reset_in_milliseconds = in_milliseconds
    limit_brevo(tajo)
    box.brevo.allowance.spend("other", 100)
    first = tajo.attempt(CATEGORIES, queued=True)
    assert (first.outcome, tajo.writes()) == ("continues", [])
    tajo.services.sleep(first.next.seconds + 1)
    following = Attempts(tajo.database).get(first.next.ticket)
    assert work(tajo.services, following).outcome == "succeeded"
    assert_all_arrived_once(tajo, box, CATEGORIES)


@BOTH
def test_an_idle_run_asks_brevo_nothing(tajo, box, sync):
    tajo.run(sync)
    box.requests.clear()
    tajo.run(sync)
    assert {request.vendor for request in box.requests} == {"shopify"}


def test_reconcile_finds_and_repairs_what_differs(tajo, box):
    edited, draft = box.shop.products[0], box.shop.add_product(status="DRAFT")
    tajo.run(PRODUCTS)
    lost = box.shop.add_product(variants=1)
    box.faults.add("brevo", when=lambda r: f'"id":"{lost.id}"'.encode() in r.body, status=204)
    tajo.run(PRODUCTS)
    box.faults.clear()
    tajo.publish("acme/another-tool", source="products")
    box.shop.update_product(edited, title="Other")
    box.shop.update_product(draft, status="ACTIVE")
    box.shop.update_product(lost, status="DRAFT")
    tajo.run("acme/another-tool")
    for product in (edited, draft, lost):
        box.shop.update_product(product, title=product.title, status=product.status)

    assert tajo.attempt(PRODUCTS, "reconcile").exit_code == 1
    rows = tajo.ledger(PRODUCTS).rows("differences.list", limit=100)
    different = dict.fromkeys(ids(edited) | ids(draft), "different")
    assert {row[0]: row[1] for row in rows} == different | {str(lost.id): "missing"}
    tajo.run(PRODUCTS, "reconcile", repair=True)
    assert on_sale(box) == all_ids(box.shop) - ids(draft)
    assert box.brevo.products[str(edited.id)]["name"] == edited.title
    assert tajo.run(PRODUCTS, "reconcile").exit_code == 0


def test_a_sweep_that_stops_after_a_deleted_product_still_marks_its_variants(tajo, box):
    product = box.shop.add_product(variants=3)
    tajo.run(PRODUCTS)
    tajo.publish(PRODUCTS, policy={"max_writes": 1})
    box.shop.delete_product(product)
    for _ in range(4):
        tajo.sweep(PRODUCTS)
    ids = [str(one.id) for one in (product, *product.variants)]
    assert [box.brevo.products[id]["isDeleted"] for id in ids] == [True] * 4
