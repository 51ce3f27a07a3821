from datetime import timedelta

import pytest

from tajo_dagster.operations import lifecycle
from tajo_dagster_tests.harness import CONTACTS

EMAIL, PHONE = "one@example.com", "+12015550100"


@pytest.fixture
def member(box, sync):
    customer = box.shop.add_customer(email=EMAIL, phone=PHONE, city="Testville")
    sync()
    assert box.brevo.mailable(7) == {EMAIL}
    return customer


def test_only_subscribed_enters_and_nobody_is_created_to_be_blocked(tajo, box, sync):
    states = {
        "UNSUBSCRIBED": "unsubscribed",
        "NOT_SUBSCRIBED": "not_subscribed",
        "PENDING": "pending",
        "INVALID": "invalid_in_shopify",
    }
    refused = {box.shop.add_customer(email_state=state).id: why for state, why in states.items()}
    refused[box.shop.add_customer(email=None, phone=PHONE).id] = "no_email"
    sync()
    assert box.brevo.contacts == []
    assert {customer: tajo.record(customer).reason for customer in refused} == refused


def test_a_phone_needs_sms_consent(box, sync):
    for n, state in enumerate(("PENDING", "NEVER_SUBSCRIBED", "UNSUBSCRIBED", "SUBSCRIBED")):
        box.shop.add_customer(phone=f"+1201555010{n}", sms_state=state)
    sync()
    phones = sorted(contact.attributes.get("SMS", "") for contact in box.brevo.contacts)
    assert phones == ["", "", "", "12015550103"]


def test_evidence_is_kept_and_a_rule_can_require_confirmation(tajo, box, sync):
    tajo.publish(opt_in="confirmed")
    single = box.shop.add_customer(email_level="SINGLE_OPT_IN")
    double = box.shop.add_customer(email_level="CONFIRMED_OPT_IN")
    sync()
    assert box.brevo.mailable() == {double.email}
    assert tajo.record(single).reason == "opt_in_not_confirmed"
    record = tajo.record(double)
    assert (record.consent, record.opt_in) == ("SUBSCRIBED", "CONFIRMED_OPT_IN")
    assert record.consent_at == double.email_consent_at
    assert record.publication == tajo.published().publication


def test_withdrawal_blocks_and_unlists_and_a_newer_opt_in_returns(box, sync, member):
    box.shop.unsubscribe(member)
    sync()
    contact = box.brevo.contact(EMAIL)
    assert (contact.email_blacklisted, contact.sms_blacklisted, contact.list_ids) == (
        True,
        False,
        (),
    )
    assert contact.attributes["SMS"] == PHONE[1:]
    box.shop.subscribe(member)
    sync()
    assert box.brevo.mailable(7) == {EMAIL}


def test_an_opt_in_dated_before_the_withdrawal_lifts_nothing(tajo, box, sync, member):
    box.shop.unsubscribe(member)
    sync()
    box.shop.subscribe(member, email_consent_at=member.email_consent_at)
    sync()
    assert box.brevo.mailable() == set()
    assert tajo.record(member).reason == "withdrawn"


def test_a_backdated_withdrawal_still_blocks(box, sync, member):
    box.shop.unsubscribe(member, email_consent_at=member.email_consent_at - timedelta(days=9))
    sync()
    assert box.brevo.mailable() == set()
    box.shop.subscribe(member, email_consent_at=member.email_consent_at)
    sync()
    assert box.brevo.mailable() == set()


def test_withdrawal_reaches_a_contact_that_another_tool_created(box, sync):
    box.brevo.add_contact(EMAIL, attributes={"FIRSTNAME": "Theirs"})
    box.shop.add_customer(email=EMAIL, email_state="UNSUBSCRIBED")
    sync()
    contact = box.brevo.contact(EMAIL)
    assert (contact.email_blacklisted, contact.attributes) == (True, {"FIRSTNAME": "Theirs"})


def test_the_sweep_blocks_a_contact_created_after_the_withdrawal(box, sync):
    box.shop.add_customer(email=EMAIL, email_state="UNSUBSCRIBED")
    sync()
    box.brevo.add_contact(EMAIL, list_ids=[7])
    sync(kind="sweep")
    assert box.brevo.mailable() == set()


def test_one_who_stops_qualifying_only_leaves_the_list(box, sync, member):
    box.shop.update_customer(member, email_state="NOT_SUBSCRIBED")
    sync()
    assert (box.brevo.mailable(7), box.brevo.mailable()) == (set(), {EMAIL})


def test_sms_withdrawal_and_return_leave_email_alone(box, sync, member):
    box.shop.update_customer(member, sms_state="UNSUBSCRIBED")
    sync()
    contact = box.brevo.contact(EMAIL)
    assert contact.sms_blacklisted
    assert "SMS" not in contact.attributes
    assert box.brevo.mailable(7) == {EMAIL}
    box.shop.update_customer(member, sms_state="SUBSCRIBED")
    sync()
    contact = box.brevo.contact(EMAIL)
    assert (contact.sms_blacklisted, contact.attributes["SMS"]) == (False, PHONE[1:])


def test_an_sms_opt_out_in_brevo_is_never_lifted(box, sync, member):
    box.brevo.opt_out(EMAIL, "sms")
    for state in ("UNSUBSCRIBED", "SUBSCRIBED"):
        box.shop.update_customer(member, sms_state=state)
        sync()
        assert box.brevo.contact(EMAIL).sms_blacklisted


@pytest.mark.parametrize("how", ["unsubscribe", "complaint", "bounce", "staff"])
def test_an_opt_out_in_brevo_outlasts_a_newer_opt_in_and_a_new_address(
    tajo, box, sync, member, how
):
    if how == "staff":
        box.brevo.edit_contact(EMAIL, email_blacklisted=True)
    else:
        box.brevo.opt_out(EMAIL, how)
    box.shop.unsubscribe(member)
    sync()
    box.shop.subscribe(member)
    sync()
    box.shop.subscribe(member, email="new@example.com")
    sync()
    sync(kind="reconcile", repair=True, revive=True)
    assert box.brevo.mailable() == set()
    assert [contact.email for contact in box.brevo.contacts] == [EMAIL]
    assert tajo.record(member).reason == "opted_out_in_brevo"


@pytest.mark.parametrize("how", ["unsubscribe", "complaint", "bounce"])
@pytest.mark.parametrize("email", [EMAIL, "new@example.com"])
def test_an_opt_out_on_top_of_tajos_block_is_not_lifted(box, sync, member, how, email):
    box.shop.unsubscribe(member)
    sync()
    box.brevo.opt_out(EMAIL, how)
    box.shop.subscribe(member, email=email)
    sync()
    assert box.brevo.mailable() == set()


def test_an_opt_out_during_the_run_is_seen_just_before_an_email_change(box, sync, member):
    box.shop.update_customer(member, email="new@example.com")
    last_look = box.faults.add(
        "brevo", path=r"/contacts/\d+$", times=1, before=lambda _: box.brevo.opt_out(EMAIL)
    )
    sync()
    assert last_look.hits == 1
    assert box.brevo.mailable() == set()


def test_a_block_whose_reply_was_lost_is_still_tajos_own(tajo, box, sync, member):
    box.shop.unsubscribe(member)
    box.faults.add("brevo", method="PUT", times=1, lose_reply=True)
    assert tajo.attempt().outcome == "failed"
    box.clock.advance(minutes=3)
    box.shop.subscribe(member)
    sync()
    assert box.brevo.mailable(7) == {EMAIL}


def test_a_block_that_never_landed_does_not_claim_a_later_one(tajo, box, sync, member):
    box.shop.unsubscribe(member)
    box.faults.add("brevo", method="PUT", times=1, status=503)
    assert tajo.attempt().outcome == "failed"
    box.clock.advance(minutes=3)
    box.brevo.edit_contact(EMAIL, email_blacklisted=True)
    box.shop.subscribe(member)
    sync()
    assert box.brevo.mailable() == set()


def test_a_deleted_contact_returns_only_with_a_newer_opt_in(tajo, box, sync, member):
    box.brevo.delete_contact(EMAIL)
    box.shop.update_customer(member, last_name="Changed")
    sync()
    sync(kind="reconcile", repair=True)
    assert box.brevo.contacts == []
    assert tajo.record(member).reason == "deleted_in_brevo"
    box.shop.subscribe(member)
    sync()
    assert box.brevo.mailable(7) == {EMAIL}


def test_an_opt_out_outlives_its_deleted_contact(box, sync, member):
    box.brevo.opt_out(EMAIL)
    sync()
    box.brevo.delete_contact(EMAIL)
    sync(kind="sweep")
    box.shop.delete_customer(member)
    box.shop.add_customer(email=EMAIL.upper())
    sync()
    assert box.brevo.contacts == []


def test_one_who_resubscribes_in_brevo_is_synced_again(box, sync, member):
    box.brevo.opt_out(EMAIL)
    box.shop.update_customer(member, last_name="Changed")
    sync()
    box.brevo.resubscribe(EMAIL)
    sync(kind="sweep")
    assert box.brevo.contact(EMAIL).attributes["LASTNAME"] == "Changed"


def test_withdrawals_go_first_and_wait_for_no_budget(tajo, box, sync):
    customers = [box.shop.add_customer() for _ in range(6)]
    sync()
    tajo.publish(policy={"max_writes": 1})
    for customer in customers[:3]:
        box.shop.update_customer(customer, last_name="Changed")
    box.clock.advance(5)
    for customer in customers[3:]:
        box.shop.unsubscribe(customer)
    mark = tajo.mark()
    assert "max_writes" in sync().message
    assert [w.after.email_blacklisted for w in tajo.writes(mark)] == [True, True, True, False]


@pytest.mark.parametrize("stopped", ["edited", "self-paused"])
def test_a_stopped_sync_still_honours_withdrawals_and_nothing_else(
    tajo, box, sync, member, stopped
):
    if stopped == "edited":
        tajo.edit(list_id=box.brevo.add_list())
    else:
        tajo.sql("UPDATE syncs SET paused_by = 'failures'")
    box.shop.unsubscribe(member, last_name="Changed")
    box.shop.add_customer()
    mark = tajo.mark()
    assert tajo.attempt().exit_code == 3
    [write] = tajo.writes(mark)
    assert (write.after.email_blacklisted, write.after.list_ids) == (True, ())
    assert write.after.attributes == write.before.attributes

    box.clock.advance(minutes=3)
    box.shop.subscribe(member)
    tajo.attempt()
    assert box.brevo.mailable() == set()
    tajo.publish(list_id=7)
    sync()
    assert len(box.brevo.mailable(7)) == 2


def test_a_persons_pause_stops_withdrawals_too(tajo, box, member):
    lifecycle.pause(tajo.services, CONTACTS)
    box.shop.unsubscribe(member)
    assert tajo.attempt().outcome == tajo.attempt(kind="withdrawals").outcome == "refused"
    assert box.brevo.mailable(7) == {EMAIL}


def test_a_withdrawal_goes_even_if_the_list_is_gone(tajo, box, member):
    box.brevo.delete_list(7)
    box.shop.unsubscribe(member)
    box.shop.add_customer()
    assert "no list 7" in tajo.attempt().message
    assert box.brevo.mailable() == set()
