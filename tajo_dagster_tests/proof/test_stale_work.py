"""Work that a failed run left behind must not outlive the consent that it rested on."""

import pytest

from tajo_dagster_tests.proof.loads import CONTACTS, LOADS
from tajo_dagster_tests.proof.oracle import Oracle, consents
from tajo_dagster_tests.proof.test_crashes import BOUNDARIES, crash
from tajo_dagster_tests.proof.workers import Worker, held_call

ENDINGS = {
    "unsubscribed": lambda shop, customer: shop.unsubscribe(customer),
    "erased": lambda shop, customer: shop.erase_customer(customer),
    "deleted": lambda shop, customer: shop.delete_customer(customer),
    "moved": lambda shop, customer: shop.update_customer(customer, email="moved@example.com"),
    "silently": lambda shop, customer: shop.unsubscribe(customer, touch=False),
}


@pytest.mark.parametrize(
    ("ending", "by_id"), [*((ending, 1000) for ending in ENDINGS), ("deleted", 1)]
)
@pytest.mark.usefixtures("small_scale")
@pytest.mark.sandbox(customers=100)
def test_an_export_resumed_days_later_mails_nobody_who_has_left(
    tajo, box, monkeypatch, ending, by_id
):
    monkeypatch.setattr("tajo_dagster.engine.passes.BY_ID", by_id)
    oracle = Oracle(box)
    tajo.publish()
    box.faults.add("brevo", path="/contacts/import$", skip=1, status=503)
    assert tajo.attempt().outcome == "failed"
    assert tajo.cursor().open_pass.read
    box.faults.clear()

    *_, last = filter(consents, box.shop.customers)
    assert not tajo.record(last)
    ENDINGS[ending](box.shop, last)
    oracle.observe()
    box.clock.advance(days=2)
    tajo.run()
    oracle.check_journal()
    oracle.check_contacts(consents)


def test_a_stopped_sync_blocks_whom_a_dead_workers_import_adds_later(tajo, box):
    box.shop.quirks.customer_day_precision = False
    work = LOADS["contacts-import-new"].prepare(tajo)
    box.brevo.quirks.import_seconds = 3000
    crash(work, BOUNDARIES["after-send"])
    tajo.edit(CONTACTS, opt_in="confirmed")
    leaver = box.shop.unsubscribe(box.shop.customers[-1])
    for _ in range(5):
        box.clock.advance(minutes=15)
        tajo.attempt(CONTACTS, "withdrawals")
    assert box.brevo.contact(leaver.email).email_blacklisted


def test_an_unsubscribe_that_an_order_in_flight_undoes_is_blocked_again(tajo, box):
    work = LOADS["orders-live"].prepare(tajo)
    buyer = box.shop.customers[0]
    with (
        held_call(box, "brevo", "before", **work.load.writes) as hold,
        Worker(tajo, work.ticket()) as worker,
    ):
        worker.run_into(hold)
        box.shop.unsubscribe(buyer)
        tajo.run(CONTACTS)
        assert box.brevo.contact(buyer.email).email_blacklisted
        hold.release()
        assert worker.summary().outcome == "succeeded"
    assert buyer.email not in box.brevo.mailable(7)
    box.clock.advance(minutes=15)
    tajo.run(CONTACTS)
    assert buyer.email not in box.brevo.mailable()


@pytest.mark.sandbox(customers=20)
def test_going_back_to_an_earlier_rule_undoes_a_half_applied_one(tajo, box):
    oracle, narrow = Oracle(box), {"exclude_tags": ["vip"]}
    tajo.publish(audience=narrow)
    tajo.run()
    mark = tajo.mark()
    tajo.publish(audience={})
    box.faults.add("shopify", graphql="query Evidence", status=503)
    assert tajo.attempt().outcome == "failed"
    assert tajo.writes(mark)
    box.faults.clear()

    tajo.publish(audience=narrow)
    tajo.run()
    oracle.check_contacts(lambda customer: "vip" not in customer.tags)


@pytest.mark.usefixtures("small_scale")
@pytest.mark.sandbox(customers=100)
def test_an_export_that_takes_long_mails_nobody_who_has_left(tajo, box, monkeypatch):
    monkeypatch.setattr("tajo_dagster.engine.passes.BY_ID", 1)
    tajo.publish()
    leaver = next(filter(consents, box.shop.customers))
    box.shop.quirks.bulk_seconds = 1800

    def meanwhile(request):
        box.clock.advance(minutes=1)
        box.shop.unsubscribe(leaver)
        box.clock.advance(minutes=30)

    box.faults.add("shopify", graphql="PollExport", skip=1, times=1, before=meanwhile)
    tajo.run()
    assert box.brevo.contact(leaver.email) is None


@pytest.mark.sandbox(customers=5100)
def test_no_part_of_an_old_export_is_written_once_it_breaks_off(tajo, box):
    tajo.publish()
    box.faults.add("shopify", method="GET", cut_after=300_000)
    assert tajo.attempt().outcome == "failed"
    leaver = next(filter(consents, box.shop.customers))
    box.shop.delete_customer(leaver)
    box.clock.advance(hours=1)
    tajo.run()
    assert box.brevo.contact(leaver.email) is None


def test_an_unsubscribe_does_not_wait_for_a_dead_workers_import(tajo, box):
    work = LOADS["contacts-import-new"].prepare(tajo)
    box.brevo.quirks.import_seconds = 3000
    crash(work, BOUNDARIES["after-send"])
    leaver = box.shop.unsubscribe(next(filter(consents, box.shop.customers)))
    assert "import has not finished" in work.attempt().message
    assert box.brevo.contact(leaver.email).email_blacklisted
