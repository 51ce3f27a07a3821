from datetime import timedelta
from random import Random

import pytest

from tajo_dagster.engine.reading import read
from tajo_dagster.flows.contacts.flow import ContactFlow
from tajo_dagster.operations.services import connect
from tajo_dagster.shopify import download
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.cursors import Window
from tajo_dagster_tests.harness import CONTACTS, consenting

pytestmark = pytest.mark.sandbox(customers=20)

FAILURES = {
    "read error": ({"vendor": "shopify", "graphql": "customers(", "status": 503}, "unreadable"),
    "errors in a 200": (
        {"graphql": "customers(", "graphql_error": "INTERNAL_SERVER_ERROR", "applied": True},
        "unreadable",
    ),
    "outage": ({"vendor": "brevo", "status": 503}, "Brevo"),
    "failing writes": ({"vendor": "brevo", "method": "POST", "status": 500}, "in doubt"),
}


@pytest.mark.parametrize(("fault", "says"), FAILURES.values(), ids=FAILURES)
def test_a_failure_keeps_the_cursor_and_the_next_run_completes_it(tajo, box, fault, says):
    tajo.publish()
    tajo.run()
    watermark, mark = tajo.cursor().watermark, tajo.mark()
    box.shop.add_customer()
    box.clock.advance(days=3)
    box.faults.add(**fault)
    failed = tajo.attempt()
    assert (failed.outcome, failed.exit_code) == ("failed", 1)
    assert says in failed.message
    assert (tajo.cursor().watermark, tajo.writes(mark)) == (watermark, [])
    assert (tajo.published().failures, tajo.published().last_error) == (1, failed.message)

    box.faults.clear()
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert len(tajo.writes(mark)) == 1
    assert tajo.cursor().watermark > watermark


def test_a_person_has_a_cursor_of_their_own(tajo, box):
    tajo.publish()
    tajo.run(kind="person")
    assert tajo.cursor().watermark is None
    tajo.run()
    watermark = tajo.cursor().watermark
    box.clock.advance(hours=1)
    for request in ({}, {"everything": True}, {"since": "2020-01-01"}, {"limit": 1}):
        tajo.run(kind="person", **request)
        assert tajo.cursor().watermark == watermark


def test_the_overlap_reads_what_search_showed_late(tajo, box):
    tajo.publish()
    box.shop.quirks.customer_day_precision, box.shop.quirks.search_lag = False, 600
    late = box.shop.add_customer()
    box.clock.advance(minutes=5)
    tajo.run()
    assert late.email not in box.brevo.mailable()
    box.clock.advance(minutes=15)
    assert tajo.run().counts["new"] == 1
    assert late.email in box.brevo.mailable()


def test_a_record_that_is_read_again_is_not_new(tajo, box):
    tajo.publish()
    box.shop.add_customer()
    tajo.run()
    counts = tajo.run().counts
    assert (counts["read"], counts["unchanged"], counts["new"]) == (1, 1, 0)


@pytest.fixture
def small_batches(monkeypatch):
    construct = ShopifySource.__init__

    def with_small_batches(self, *arguments):
        construct(self, *arguments)
        self.batch_size = 250

    monkeypatch.setattr(ShopifySource, "__init__", with_small_batches)


@pytest.mark.sandbox
@pytest.mark.parametrize(
    "budget", [{"max_writes": 170}, {"max_requests": 12}, {"max_duration": "1s"}], ids=str
)
def test_a_budget_cannot_loop_on_a_huge_tie(tajo, box, small_batches, budget):
    tie = box.shop.now() - timedelta(days=2)
    for _ in range(600):
        box.shop.add_customer(created_at=tie, updated_at=tie)
    tajo.publish(policy=budget)
    [name] = budget
    if name == "max_duration":
        box.faults.add("brevo", method="POST", times=1, delay=1)
    first = tajo.run()
    assert name in first.message
    assert 0 < first.counts["written"] <= budget.get("max_writes", 599)
    assert tajo.cursor().watermark is None
    for _ in range(12):
        tajo.run()
    assert len(tajo.writes()) == len(box.brevo.mailable(7)) == 600
    assert tajo.cursor().watermark


@pytest.mark.sandbox(customers=600)
def test_unsubscribes_overtake_a_long_pass(tajo, box, small_batches):
    tajo.publish()
    tajo.run()
    box.clock.advance(minutes=1)
    others = [c for c in box.shop.customer_table.live.values() if c.id % 4 == 0]
    for customer in others:
        box.shop.update_customer(customer, last_name="Changed")
    box.clock.advance(minutes=1)
    box.shop.subscribe(leaver := box.shop.customer_table.ids[0])
    email = box.shop.unsubscribe(leaver).email
    mark = tajo.mark()
    tajo.run()
    first = tajo.writes(mark)[0].after
    assert (first.email, first.email_blacklisted) == (email, True)


def test_a_spent_budget_does_not_hide_unsubscribes_from_the_sweep(tajo, box, small_batches):
    box.shop.populate(customers=600)
    tajo.publish()
    tajo.run()
    tajo.publish(policy={"max_writes": 1})
    ids = box.shop.customer_table.ids
    for customer in ids[:3]:
        box.shop.update_customer(customer, last_name="Changed", touch=False)
    members = (c for c in map(box.shop.customer, ids) if c.email_state == "SUBSCRIBED")
    email = box.shop.unsubscribe(max(members, key=lambda c: c.updated_at), touch=False).email
    assert "max_writes" in tajo.sweep().message
    assert email not in box.brevo.mailable()


def test_a_test_batch_sends_that_many_and_hides_nothing(tajo, box):
    tajo.publish()
    assert tajo.run(kind="person", limit=3).counts["written"] == len(tajo.writes()) == 3
    tajo.run(kind="person", everything=True)
    assert len(tajo.writes()) == len(consenting(box.shop))


def test_keys_are_completed_and_pruned_after_seven_days(tajo):
    tajo.publish()
    tajo.run()
    count = "SELECT coalesce(sum(cardinality(completed)), 0) FROM deliveries"
    for days, left in ((6, 16), (2, 0)):
        tajo.sql(f"UPDATE deliveries SET completed_at = completed_at - interval '{days} days'")
        tajo.database.rows("records.prune")
        assert tajo.sql(count) == [(left,)]
    assert tajo.run(kind="person", everything=True).counts["written"] == 0


@pytest.mark.sandbox(customers=60)
def test_a_stream_resumes_after_each_batch_however_their_room_changes(tajo, box, monkeypatch):
    monkeypatch.setattr(download, "CHUNK_BYTES", 1500)
    sizes = Random(1)
    monkeypatch.setattr(ContactFlow, "room", lambda _, read, members: sizes.randint(1, 12) - read)
    with connect(tajo.services, tajo.services.sync(CONTACTS)) as (run, flow, *_):

        def batches(position):
            with read(run, flow, Window(), Window(), position, size=10_000) as found:
                return [batch for batch in found if batch.ids]

        def ids(found):
            return [record for batch in found for record in batch.ids]

        whole = batches({})
        assert sorted(ids(whole)) == sorted(map(str, box.shop.customer_table.ids))
        for done, batch in enumerate(whole, 1):
            assert ids(batches(batch.position)) == ids(whole[done:])
