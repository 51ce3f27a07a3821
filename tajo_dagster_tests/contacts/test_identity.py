import pytest

from tajo_dagster_tests.harness import FIELDS

A, B, C = (f"{name}@example.com" for name in "abc")
P, Q = "+12015550100", "+12015550101"


def held(box, name="FIRSTNAME"):
    return {c.email: c.attributes.get(name) for c in box.brevo.contacts if 7 in c.list_ids}


def test_an_email_change_updates_the_same_contact(box, sync):
    customer = box.shop.add_customer(email=A, phone=P)
    sync()
    [before] = box.brevo.contacts
    box.shop.update_customer(customer, email=B)
    sync()
    [after] = box.brevo.contacts
    assert (after.id, after.email, after.attributes) == (before.id, B, before.attributes)
    assert len(box.brevo.automations) == 1


def test_letter_case_is_no_change(tajo, box, sync):
    box.brevo.add_contact(A)
    customer = box.shop.add_customer(email=A.upper())
    sync()
    mark = tajo.mark()
    box.shop.update_customer(customer, email=A.title())
    sync()
    assert (list(held(box)), tajo.writes(mark)) == ([A], [])


def test_a_contact_that_appears_during_the_run_is_adopted(box, sync):
    box.shop.add_customer(email=A, first_name="Ours")
    box.faults.add("brevo", method="POST", times=1, before=lambda _: box.brevo.add_contact(A))
    sync()
    assert held(box) == {A: "Ours"}


def test_two_customers_with_one_phone(tajo, box, sync):
    first, second = (box.shop.add_customer(email=email, phone=P) for email in (A, B))
    sync()
    assert sorted(held(box, "SMS").values(), key=bool) == [None, P[1:]]
    winner, loser = sorted((first, second), key=lambda c: tajo.record(c).reason or "")
    assert tajo.record(loser).reason == "phone_taken"
    box.shop.update_customer(winner, phone=None)
    sync()
    sync(kind="sweep")
    assert held(box, "SMS") == {winner.email: None, loser.email: P[1:]}


@pytest.mark.parametrize("appears", ["before", "during"])
@pytest.mark.parametrize("is_update", [False, True])
def test_a_phone_that_another_contact_holds_costs_only_the_phone(
    tajo, box, sync, appears, is_update
):
    customer = box.shop.add_customer(email=A)
    if is_update:
        sync()
    box.shop.update_customer(customer, phone=P, sms_state="SUBSCRIBED", first_name="Ours")

    def other_tool(_=None):
        box.brevo.add_contact(B, attributes={"SMS": P})

    if appears == "before":
        other_tool()
    else:
        box.faults.add("brevo", when=lambda r: r.method != "GET", times=1, before=other_tool)
    sync()
    assert (held(box), held(box, "SMS")) == ({A: "Ours"}, {A: None})
    assert box.brevo.contact(B).attributes == {"SMS": P[1:]}
    assert (tajo.record(customer).outcome, tajo.record(customer).reason) == (
        "confirmed",
        "phone_taken",
    )


def test_a_bad_email_or_phone_does_not_hold_up_its_batch(tajo, box, sync):
    box.shop.add_customer(email=A)
    short = box.shop.add_customer(email=B, phone="+123")
    bad = box.shop.add_customer(email="two..dots@example.com", phone=P)
    box.shop.add_customer(email=C)
    assert sync().counts["rejected"] == 1
    assert held(box, "SMS") == {A: None, B: None, C: None}
    assert (tajo.record(short).reason, tajo.record(bad).reason) == (
        "invalid_phone",
        "invalid_email",
    )

    box.requests.clear()
    sync()
    assert {request.method for request in box.requests if request.vendor == "brevo"} == {"GET"}
    assert sync(kind="person").counts["requests"] > 4
    assert any(request.method == "POST" for request in box.requests if request.vendor == "brevo")
    box.shop.update_customer(bad, email="mended@example.com")
    sync()
    assert held(box, "SMS")["mended@example.com"] == P[1:]


def test_a_change_to_a_bad_address_takes_the_old_one_off_the_list(tajo, box, sync):
    customer = box.shop.add_customer(email=A)
    sync()
    box.shop.update_customer(customer, email="two..dots@example.com")
    sync()
    assert (held(box), tajo.record(customer).outcome) == ({}, "rejected")


@pytest.mark.parametrize("appears", ["before", "during"])
def test_a_change_to_an_address_that_another_contact_holds(box, sync, appears):
    customer = box.shop.add_customer(email=A, first_name="Ours", phone=P)
    sync()
    box.shop.update_customer(customer, email=B)
    if appears == "before":
        box.brevo.add_contact(B)
    else:
        box.faults.add("brevo", method="PUT", times=1, before=lambda _: box.brevo.add_contact(B))
    sync()
    sync()
    assert (held(box), held(box, "SMS")) == ({B: "Ours"}, {B: P[1:]})
    assert box.brevo.contact(A).attributes == {}


@pytest.mark.parametrize("one_by_one", [False, True])
def test_swapped_emails_and_phones(tajo, box, sync, one_by_one):
    first = box.shop.add_customer(email=A, first_name="First", phone=P)
    second = box.shop.add_customer(email=B, first_name="Second", phone=Q)
    sync()
    if one_by_one:
        tajo.publish(policy={"max_writes": 1})
    box.shop.update_customer(first, email=B)
    box.shop.update_customer(second, email=A)
    for kind in ("scheduled", "scheduled", "sweep", "sweep"):
        sync(kind=kind)
    assert held(box) == {B: "First", A: "Second"}
    assert held(box, "SMS") == {B: P[1:], A: Q[1:]}
    assert len(box.brevo.contacts) == 2


def test_a_merge_in_shopify_keeps_the_surviving_address_mailable(box, sync):
    keep = box.shop.add_customer(email=A, first_name="Kept")
    remove = box.shop.add_customer(email=B, first_name="Merged")
    sync()
    box.shop.merge_customers(keep, remove, email=B)
    sync()
    sync(kind="sweep")
    assert (held(box), box.brevo.mailable(7)) == ({B: "Kept"}, {B})


def test_cleared_values_are_cleared_and_other_attributes_never_touched(box, sync):
    box.brevo.add_attribute("THEIRS")
    box.brevo.add_contact(A, attributes={"THEIRS": "kept", "LASTNAME": "Typed in"})
    customer = box.shop.add_customer(email=A, phone=P, city="Testville", last_name=None)
    sync()
    box.shop.update_customer(customer, phone=None, city=None, first_name="")
    sync()
    assert box.brevo.contact(A).attributes == {
        "THEIRS": "kept",
        "LASTNAME": "Typed in",
        "TOTAL_SPENT": 0,
        "ORDER_COUNT": 0,
    }


def test_a_create_in_doubt_is_followed_to_a_new_address(tajo, box, sync):
    customer = box.shop.add_customer(email=A, city="Testville")
    box.faults.add("brevo", method="POST", times=1, lose_reply=True)
    assert tajo.attempt().outcome == "failed"
    box.shop.update_customer(customer, email=B, city=None)
    sync()
    assert [(c.email, c.attributes.get("CITY")) for c in box.brevo.contacts] == [(B, None)]


def test_a_lagging_read_never_overwrites_a_newer_version(tajo, box, sync):
    customer = box.shop.add_customer(email=A, first_name="Old")
    box.faults.add("brevo", method="POST", times=1, lose_reply=True)
    tajo.attempt()
    box.shop.quirks.search_lag = 600
    box.clock.advance(2)
    box.shop.update_customer(customer, first_name="New")
    tajo.sql("UPDATE records SET outcome = 'in_doubt', version = version + interval '1 second'")
    tajo.run()
    assert held(box) == {A: "New"}
    tajo.run()
    assert held(box) == {A: "New"}


class TestTwoShops:
    @pytest.fixture
    def both(self, tajo, box, sync):
        other = box.add_shop("other")
        list_id = box.brevo.add_list()
        syncs = {"contacts": {"source": "customers", "list_id": list_id, "fields": FIELDS}}
        tajo.add_workspace(other, syncs)
        tajo.publish("other/contacts")
        ours, theirs = box.shop.add_customer(email=A, phone=P), other.add_customer(email=A)

        def run(kind="scheduled"):
            return [sync(name, kind) for name in ("acme/contacts", "other/contacts")]

        run()
        assert [contact.list_ids for contact in box.brevo.contacts] == [(7, 8)]
        return ours, other, theirs, run

    def test_they_share_a_contact_without_fighting(self, tajo, both):
        mark = tajo.mark()
        assert [summary.counts["differences"] for summary in both[-1]("sweep")] == [0, 0]
        assert not tajo.writes(mark)

    def test_one_shops_email_change_leaves_the_others_contact(self, box, both):
        ours, _, _, run = both
        box.shop.update_customer(ours, email=B)
        run()
        assert (box.brevo.mailable(7), box.brevo.mailable(8)) == ({B}, {A})
        assert held(box, "SMS") == {B: P[1:]}

    def test_one_shops_deletion_destroys_nothing(self, tajo, box, both):
        ours, _, _, run = both
        tajo.publish(on_delete="delete")
        box.shop.delete_customer(ours)
        run("sweep")
        assert (box.brevo.mailable(7), box.brevo.mailable(8)) == (set(), {A})
        assert "FIRSTNAME" in box.brevo.contact(A).attributes

    def test_the_later_word_on_consent_stands(self, box, both):
        ours, other, theirs, run = both
        box.shop.unsubscribe(ours)
        other.update_customer(theirs, last_name="Changed")
        run()
        run("sweep")
        assert box.brevo.mailable() == set()
        other.subscribe(theirs)
        run()
        run("sweep")
        assert (box.brevo.mailable(7), box.brevo.mailable(8)) == (set(), {A})


def test_segments_feed_their_own_lists(tajo, box, sync):
    vips = box.brevo.add_list()
    audience = {"tags": ["VIP"], "countries": ["FR"], "min_spent": 100}
    tajo.publish("acme/vips", source="customers", list_id=vips, fields=FIELDS, audience=audience)
    vip = box.shop.add_customer(email=A, tags=["vip"], country_code="FR", amount_spent=100)
    box.shop.add_customer(email=B, tags=["vip"], country_code="FR", amount_spent="99.99")
    box.shop.add_customer(email=C, tags=["vip"], country_code="DE", amount_spent=500)

    def both():
        sync("acme/vips")
        sync()
        return box.brevo.mailable(7), box.brevo.mailable(vips)

    assert both() == ({A, B, C}, {A})
    box.shop.update_customer(vip, email="new@example.com")
    assert both() == ({"new@example.com", B, C}, {"new@example.com"})
    box.shop.update_customer(vip, tags=[])
    assert both() == ({"new@example.com", B, C}, set())
    assert len(box.brevo.contacts) == 3


def test_someone_who_opted_out_is_not_mailable_at_a_swapped_address(box, sync):
    ann, bob = (box.shop.add_customer(email=f"{name}@example.com") for name in ("ann", "bob"))
    sync()
    box.brevo.opt_out(bob.email)
    box.shop.update_customer(ann, email=bob.email)
    box.shop.update_customer(bob, email=ann.email)
    sync()
    assert box.brevo.mailable(7) == set()
