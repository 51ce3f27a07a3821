import re

import pytest

from tajo_dagster.engine import holds
from tajo_dagster.errors import UsageError
from tajo_dagster.operations import lifecycle
from tajo_dagster_tests.harness import CONTACTS, consenting

pytestmark = pytest.mark.sandbox(customers=50)


@pytest.fixture(autouse=True)
def loaded(tajo, box, monkeypatch):
    monkeypatch.setattr(holds, "ALWAYS_ALLOWED", 5)
    tajo.publish()
    tajo.run()
    assert len(box.brevo.mailable(7)) == 40
    box.clock.advance(minutes=3)


def members(box):
    return [c for c in box.shop.customer_table.live.values() if c.email_state == "SUBSCRIBED"]


def release(tajo, summary):
    [name] = re.findall(r"tajo release \S+ (\S+-\w{4})", summary.message)
    lifecycle.release(tajo.services, CONTACTS, name, "on-call")
    return name


def test_a_mass_leave_is_held_while_the_rest_goes_on(tajo, box):
    unsubscribed, renamed, *leavers = members(box)[:13]
    box.shop.unsubscribe(unsubscribed)
    box.shop.update_customer(renamed, last_name="Changed")
    for customer in leavers:
        box.shop.update_customer(customer, email_state="NOT_SUBSCRIBED")
    held = tajo.run()
    assert (held.counts["held"], held.counts["written"]) == (11, 2)

    for kind in ("scheduled", "sweep", "person"):
        tajo.run(kind=kind)
    tajo.publish(fields={})
    tajo.run(kind="reconcile", repair=True)
    assert len(box.brevo.mailable(7)) == 39
    assert tajo.attempt(kind="reconcile").counts["differences"] == 11
    with pytest.raises(UsageError, match="open holds: leave-11-"):
        lifecycle.release(tajo.services, CONTACTS, "leave", "on-call")

    box.shop.unsubscribe(leavers[0])
    tajo.run()
    assert len(box.brevo.mailable(7)) == 38
    name = release(tajo, held)
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert tajo.sql("SELECT name, released_by FROM holds") == [(name, "on-call")]


def test_a_mass_join_is_held_and_a_release_rereads_consent(tajo, box):
    joiners = [box.shop.add_customer() for _ in range(11)]
    held = tajo.run()
    assert len(box.brevo.mailable(7)) == 40
    box.clock.advance(days=2)
    tajo.run()
    box.shop.update_customer(joiners[0], email_state="PENDING", touch=False)
    release(tajo, held)
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_a_mass_deletion_is_held(tajo, box):
    for customer in members(box)[:11]:
        box.shop.delete_customer(customer)
    held = tajo.sweep()
    assert len(box.brevo.mailable(7)) == 40
    release(tajo, held)
    tajo.run()
    assert box.brevo.mailable() == consenting(box.shop)


def test_a_change_at_the_share_passes(tajo, box):
    for customer in members(box):
        box.shop.update_customer(customer, last_name="Changed")
    for _ in range(10):
        box.shop.add_customer()
    counts = tajo.run().counts
    assert (counts["written"], counts["held"]) == (50, 0)
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_a_mass_unsubscribe_is_never_held(tajo, box):
    for customer in members(box):
        box.shop.unsubscribe(customer)
    tajo.run()
    assert box.brevo.mailable() == set()


def test_a_small_audience_is_never_held(tajo, box, monkeypatch):
    monkeypatch.undo()
    tajo.add_workspace(box.shop)
    for _ in range(500):
        box.shop.add_customer()
    assert tajo.run().counts["written"] == 500
    for _ in range(501):
        box.shop.add_customer()
    assert tajo.run().counts["held"] == 501
