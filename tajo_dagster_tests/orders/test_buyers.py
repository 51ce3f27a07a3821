from datetime import timedelta

import pytest

from tajo_dagster_tests.harness import CONTACTS
from tajo_dagster_tests.orders.helpers import (
    BATCH,
    LIVE,
    ORDERS,
    fired,
    sent,
    standing,
    unblockings,
)

pytestmark = pytest.mark.usefixtures("started")


def past_order(box, customer=None, **fields):
    return box.shop.add_order(customer, created_at=box.shop.now() - timedelta(days=3), **fields)


def backfill(tajo):
    return tajo.run(ORDERS, "person", everything=True)


def test_only_orders_of_consenting_buyers_go(tajo, box):
    add = box.shop.add_customer
    tajo.publish(ORDERS, opt_in="confirmed")
    refused = {
        "guest": None,
        "no_email": add(email=None),
        "not_subscribed": add(email_state="NOT_SUBSCRIBED"),
        "unsubscribed": add(email_state="UNSUBSCRIBED"),
        "pending": add(email_state="PENDING"),
        "opt_in_not_confirmed": add(),
    }
    orders = {
        reason: box.shop.add_order(who, email="at-checkout@example.com", accepts_marketing=True)
        for reason, who in refused.items()
    }
    tajo.run(ORDERS)
    assert [standing(tajo, order) for order in orders.values()] == [("refused", r) for r in orders]
    assert not tajo.writes()


@pytest.mark.parametrize("resubscribes", [True, False])
def test_an_opt_in_at_checkout_is_mailable_though_the_order_goes_first(
    tajo, box, buyer, resubscribes
):
    box.brevo.quirks.order_resubscribes = resubscribes
    tajo.publish(CONTACTS)
    orders = [box.shop.add_order(buyer) for _ in range(2)]
    tajo.run(ORDERS)
    assert [write.entity for write in tajo.writes()] == ["contact", "order", "order"]
    assert (box.brevo.mailable(), box.brevo.mailable(7)) == ({buyer.email}, set())
    tajo.run(CONTACTS)
    [contact] = box.brevo.contacts
    assert (contact.list_ids, contact.attributes["CITY"]) == ((7,), "Testville")
    assert box.brevo.mailable(7) == {buyer.email}
    assert sorted(fired(box)) == sorted(order.id for order in orders)


def test_a_later_opt_in_brings_the_order_in_muted(tajo, box):
    customer = box.shop.add_customer(email_state="NOT_SUBSCRIBED")
    order = box.shop.add_order(customer)
    tajo.run(ORDERS)
    box.shop.subscribe(customer)
    tajo.sweep(ORDERS)
    assert sent(box, order)
    assert (fired(box), box.brevo.mailable()) == ([], {customer.email})


def test_the_order_goes_to_the_customers_contact_whatever_address_it_names(tajo, box, buyer):
    tajo.publish(CONTACTS)
    tajo.run(CONTACTS)
    order = box.shop.add_order(buyer, email="old@example.com")
    box.shop.update_customer(buyer, email="new@example.com")
    tajo.run(ORDERS)
    assert sent(box, order)["identifiers"] == {"email_id": "ann@example.com"}
    tajo.run(CONTACTS)
    assert [contact.email for contact in box.brevo.contacts] == ["new@example.com"]


def opts_out(tajo, box, buyer):
    box.brevo.opt_out(buyer.email)


def opts_out_and_moves(tajo, box, buyer):
    box.brevo.opt_out(buyer.email)
    box.shop.update_customer(buyer, email="new@example.com")


def opts_out_and_is_deleted(tajo, box, buyer):
    box.brevo.opt_out(buyer.email, "complaint")
    tajo.run(CONTACTS)
    box.brevo.delete_contact(buyer.email)


def is_deleted(tajo, box, buyer):
    box.brevo.delete_contact(buyer.email)


def withdraws(tajo, box, buyer):
    box.shop.unsubscribe(buyer)
    tajo.run(CONTACTS)


@pytest.mark.parametrize("buyers", ["consenting", "all"])
@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (opts_out, "opted_out_in_brevo"),
        (opts_out_and_moves, "opted_out_in_brevo"),
        (opts_out_and_is_deleted, "opted_out_in_brevo"),
        (is_deleted, "deleted_in_brevo"),
        (withdraws, "unsubscribed"),
    ],
)
def test_no_order_undoes_an_opt_out(tajo, box, buyer, event, reason, buyers):
    tajo.publish(ORDERS, buyers=buyers)
    tajo.publish(CONTACTS)
    tajo.run(CONTACTS)
    event(tajo, box, buyer)
    box.brevo.quirks.read_lag = 20  # so the index cannot show it
    mark, orders = tajo.mark(), [box.shop.add_order(buyer), past_order(box, buyer)]
    tajo.run(ORDERS)
    backfill(tajo)
    assert not box.brevo.mailable()
    assert not [write for write in tajo.writes(mark, entity="contact") if write.after.email]
    expected = ("confirmed", "unlinked") if buyers == "all" else ("refused", reason)
    assert [standing(tajo, order) for order in orders] == [expected] * 2
    assert len(box.brevo.orders) == (2 if buyers == "all" else 0)


def test_a_large_batch_sees_opt_outs_and_deletions_that_no_list_shows_yet(tajo, box):
    people = [box.shop.add_customer() for _ in range(30)]
    for person in people[1:]:
        box.brevo.add_contact(person.email)
    box.clock.advance(minutes=1)
    orders = [past_order(box, person) for person in people]
    tajo.preview(CONTACTS)
    box.brevo.quirks.read_lag = 20
    box.brevo.add_contact(people[0].email, email_blacklisted=True)
    box.brevo.opt_out(people[1].email)
    box.brevo.delete_contact(people[2].email)
    backfill(tajo)
    assert set(box.brevo.orders) == {str(order.id) for order in orders[3:]}
    assert not tajo.writes(entity="contact")


def test_a_large_batch_sees_an_opt_out_made_while_contacts_were_created(tajo, box, buyer):
    box.brevo.add_contact(buyer.email)
    order = past_order(box, buyer)
    for _ in range(21):
        past_order(box, box.shop.add_customer())
    creating = {"method": "POST", "path": "/contacts$", "times": 1}
    box.faults.add("brevo", **creating, before=lambda _: box.brevo.opt_out(buyer.email))
    assert backfill(tajo).counts["written"] == 21
    assert (standing(tajo, order), unblockings(tajo)) == (("refused", "opted_out_in_brevo"), [])


@pytest.mark.parametrize(
    "fault", [LIVE, BATCH, LIVE | {"lose_reply": True}], ids=["live", "muted", "in doubt"]
)
def test_an_opt_out_made_while_the_order_was_under_way_is_put_back(tajo, box, buyer, fault):
    box.brevo.add_contact(buyer.email)
    order = past_order(box, buyer) if fault == BATCH else box.shop.add_order(buyer)
    box.faults.add("brevo", **fault, times=1, before=lambda _: box.brevo.opt_out(buyer.email))
    tajo.attempt(ORDERS)
    backfill(tajo) if fault == BATCH else tajo.run(ORDERS)
    assert sent(box, order)
    assert not box.brevo.mailable()


def test_a_resubscription_in_brevo_stands(tajo, box, buyer):
    box.brevo.add_contact(buyer.email)
    box.brevo.opt_out(buyer.email)
    order = box.shop.add_order(buyer)
    tajo.run(ORDERS)
    assert not sent(box, order)
    box.brevo.resubscribe(buyer.email)
    tajo.sweep(ORDERS)
    assert sent(box, order)
    assert box.brevo.mailable() == {buyer.email}


def test_consent_is_read_again_before_a_contact_is_created(tajo, box, buyer):
    order = box.shop.add_order(buyer)
    box.faults.add("brevo", path="displayCurrency", before=lambda _: box.shop.unsubscribe(buyer))
    tajo.run(ORDERS)
    assert (standing(tajo, order), tajo.writes()) == (("refused", "unsubscribed"), [])


def test_an_address_that_brevo_will_not_take_rejects_only_its_order(tajo, box, buyer):
    bad = box.shop.add_order(box.shop.add_customer(email="no-at-sign"))
    good = box.shop.add_order(buyer)
    tajo.run(ORDERS)
    assert (standing(tajo, bad), fired(box)) == (("rejected", "invalid_email"), [good.id])


@pytest.mark.parametrize("needs_identifier", [True, False])
def test_sending_all_orders_makes_nobody_mailable(tajo, box, needs_identifier):
    box.brevo.quirks.order_needs_identifier = needs_identifier
    tajo.publish(ORDERS, buyers="all")
    regular = box.shop.add_customer(email_state="NOT_SUBSCRIBED")
    for add in (box.shop.add_order, lambda *who, **fields: past_order(box, *who, **fields)):
        guest = f"guest-{len(box.shop.orders)}@example.com"
        for _ in range(2):
            add(regular), add(email=guest), add()
    tajo.run(ORDERS)
    backfill(tajo)
    for order in box.shop.orders:
        box.shop.cancel_order(order)
    tajo.run(ORDERS)
    assert [order["status"] for order in box.brevo.orders.values()] == ["cancelled"] * 12
    assert (box.brevo.mailable(), unblockings(tajo)) == (set(), [])
    assert len([contact for contact in box.brevo.contacts if contact.email]) == 3


@pytest.mark.parametrize("lands_after", [0.05, 1200], ids=["at once", "late"])
def test_the_contact_that_an_order_created_is_mailable_after_an_opt_in(tajo, box, lands_after):
    box.brevo.quirks.order_batch_seconds = lands_after
    tajo.publish(ORDERS, buyers="all")
    tajo.publish(CONTACTS)
    customer = box.shop.add_customer(email_state="NOT_SUBSCRIBED")
    past_order(box, customer)
    tajo.attempt(ORDERS, "person", everything=True)
    box.clock.advance(minutes=30)
    tajo.run(CONTACTS)
    assert box.brevo.contact(customer.email).email_blacklisted
    box.shop.subscribe(customer, phone="+12015550100", sms_state="SUBSCRIBED")
    tajo.run(CONTACTS)
    assert box.brevo.mailable(7) == {customer.email}
    if lands_after < 1:
        assert not box.brevo.contact(customer.email).sms_blacklisted


def test_an_order_waits_for_the_contact_sync_to_lift_tajos_own_block(tajo, box, buyer):
    tajo.publish(CONTACTS)
    tajo.run(CONTACTS)
    withdraws(tajo, box, buyer)
    box.clock.advance(5)
    order = box.shop.add_order(box.shop.subscribe(buyer))
    tajo.run(ORDERS)
    assert standing(tajo, order) == ("refused", "contact_blocked")
    tajo.run(CONTACTS)
    tajo.run(ORDERS)
    assert (fired(box), unblockings(tajo)) == ([order.id], [])


def test_a_block_that_tajo_lifted_is_not_taken_for_one_that_an_order_did(tajo, box, buyer):
    tajo.publish(CONTACTS)
    tajo.run(CONTACTS)
    box.shop.add_order(buyer)
    box.faults.add("brevo", **LIVE, times=1, lose_reply=True)
    assert tajo.attempt(ORDERS).outcome == "failed"
    box.shop.unsubscribe(buyer)
    box.clock.advance(5)
    opted_in = box.shop.now()  # before Tajo's block, but not yet seen
    box.clock.advance(5)
    tajo.run(CONTACTS)
    assert buyer.email not in box.brevo.mailable()
    box.shop.subscribe(buyer, email_consent_at=opted_in)
    box.clock.advance(5)
    tajo.run(CONTACTS)
    tajo.run(ORDERS)
    assert buyer.email in box.brevo.mailable()
