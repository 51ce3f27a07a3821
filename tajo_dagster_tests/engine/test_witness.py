import re

import pytest

from tajo_dagster.errors import UnreadableError
from tajo_dagster.operations import lifecycle
from tajo_dagster_tests.harness import CONTACTS, consenting

pytestmark = pytest.mark.sandbox(customers=20)


@pytest.fixture(autouse=True)
def loaded(tajo, box):
    tajo.publish()
    tajo.run()
    box.clock.advance(minutes=15)


def before_evidence(box, change):
    return box.faults.add("shopify", graphql="query Evidence", before=lambda _: change())


def test_a_shop_that_changes_before_every_count_raises_no_alarm(tajo, box):
    busy = before_evidence(box, box.shop.add_customer)
    assert "confirms" not in tajo.run().message
    assert busy.hits > 1


def test_a_burst_before_every_count_raises_no_alarm(tajo, box):
    before_evidence(box, lambda: [box.shop.add_customer(email=None) for _ in range(60)])
    tajo.run()


def test_arrivals_do_not_mask_a_withheld_record(tajo, box):
    withheld = box.shop.add_customer()
    box.faults.add("shopify", withhold=[withheld.id])
    before_evidence(box, box.shop.add_customer)
    assert "unreadable" in tajo.attempt().message


def test_a_count_that_still_includes_a_deleted_record_raises_no_alarm(tajo, box):
    customer = box.shop.add_customer()
    tajo.run()
    box.shop.quirks.count_lag = 600
    box.clock.advance(minutes=11)
    box.shop.delete_customer(customer)
    tajo.run()


def test_the_newest_record_exposes_a_search_whose_count_is_empty_too(tajo, box):
    customer = box.shop.add_customer()
    box.faults.add("shopify", empty=True, only_filtered=True, count_off_by=-1)
    assert "confirms" not in tajo.run().message
    box.clock.advance(minutes=16)
    assert "unreadable" in tajo.attempt().message
    box.faults.clear()
    tajo.run()
    assert customer.email in box.brevo.mailable(7)


def test_a_person_can_accept_a_wrong_witness_and_the_sweep_covers_its_window(tajo, box):
    withheld = box.shop.add_customer()
    box.clock.advance(days=2)
    box.faults.add("shopify", withhold=[withheld.id])
    names = {re.search(r"read-1-\w+", tajo.attempt().message)[0] for _ in range(2)}
    [name] = names
    lifecycle.release(tajo.services, CONTACTS, name, "on-call")
    tajo.run()
    box.faults.clear()
    tajo.run()
    assert withheld.email not in box.brevo.mailable()
    tajo.sweep()
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_an_accepted_mismatch_excuses_no_larger_one(tajo, box):
    box.faults.add("shopify", count_off_by=1)
    name = re.search(r"read-1-\w+", tajo.attempt().message)[0]
    lifecycle.release(tajo.services, CONTACTS, name, "on-call")
    tajo.run()
    box.faults.clear()
    box.faults.add("shopify", count_off_by=1, withhold=[box.shop.add_customer().id])
    assert "read-2-" in tajo.attempt().message


@pytest.mark.sandbox(customers=40)
@pytest.mark.parametrize("fault", [{"empty": True}, {"end_after": 30}])
def test_a_short_read_makes_no_preview(tajo, box, fault):
    box.faults.add("shopify", **fault)
    with pytest.raises(UnreadableError, match="its own count is 40"):
        tajo.preview()
