import pytest

EMAIL = "one@example.com"


@pytest.fixture
def member(box, sync):
    box.brevo.add_attribute("THEIRS")
    box.brevo.add_contact(EMAIL, attributes={"THEIRS": "kept"})
    customer = box.shop.add_customer(email=EMAIL, phone="+12015550100", city="Testville")
    sync()
    return customer


@pytest.mark.parametrize("how", ["delete_customer", "erase_customer"])
def test_by_default_the_contact_is_blocked_unlisted_and_emptied(tajo, box, sync, member, how):
    getattr(box.shop, how)(member)
    sync(kind="sweep")
    [contact] = box.brevo.contacts
    assert (contact.email_blacklisted, contact.list_ids) == (True, ())
    assert contact.attributes == {"THEIRS": "kept"}
    mark = tajo.mark()
    assert sync(kind="sweep").counts["differences"] == 0
    assert not tajo.writes(mark)


@pytest.mark.parametrize("how", ["delete_customer", "erase_customer"])
def test_a_rule_can_delete_and_the_opt_out_survives(tajo, box, sync, member, how):
    tajo.publish(on_delete="delete")
    getattr(box.shop, how)(member)
    box.brevo.opt_out(EMAIL)
    sync(kind="sweep")
    assert box.brevo.contacts == []
    box.shop.add_customer(email=EMAIL)
    sync()
    assert box.brevo.contacts == []


def test_an_erased_buyers_contact_is_blocked_though_it_never_was_listed(tajo, box, sync):
    tajo.publish(audience={"tags": ["vip"]}, on_delete="delete")
    tajo.publish("acme/orders")
    tajo.run("acme/orders")
    buyer = box.shop.add_customer(email=EMAIL)
    box.shop.add_order(buyer)
    tajo.run("acme/orders")
    sync()
    assert box.brevo.mailable() == {EMAIL}
    box.shop.erase_customer(buyer)
    sync()
    assert box.brevo.contact(EMAIL).email_blacklisted


@pytest.mark.parametrize("also", [{}, {"phone": None}, {"first_name": None, "last_name": None}])
def test_a_removed_address_is_no_erasure(tajo, box, sync, member, also):
    tajo.publish(on_delete="delete", fields={"CITY": "city"})
    box.shop.update_customer(member, email=None, **also)
    sync()
    assert box.brevo.contact(EMAIL).email_blacklisted


def test_erasure_also_empties_an_attribute_that_the_rule_has_dropped(tajo, box, sync, member):
    tajo.publish(fields={"FIRSTNAME": "first_name"})
    sync()
    assert box.brevo.contact(EMAIL).attributes["CITY"] == "Testville"
    box.shop.erase_customer(member)
    sync()
    assert box.brevo.contact(EMAIL).attributes == {"THEIRS": "kept"}


def test_the_sweep_finds_a_withdrawal_that_moved_no_timestamp(box, sync, member):
    box.clock.advance(days=2)
    sync()
    box.shop.unsubscribe(member, touch=False)
    sync()
    assert box.brevo.mailable(7) == {EMAIL}
    sync(kind="sweep")
    assert box.brevo.mailable() == set()


def test_absence_from_a_read_is_no_deletion(box, sync, member):
    missing = box.faults.add("shopify", graphql="customers(", withhold=[member.id], count_off_by=-1)
    sync(kind="sweep")
    assert missing.hits
    assert box.brevo.mailable(7) == {EMAIL}


def test_a_lagging_search_does_not_bring_a_deleted_customer_back(tajo, box, sync, member):
    box.shop.quirks.search_lag = 3600
    box.shop.delete_customer(member)
    tajo.sql("UPDATE records SET outcome = 'due'")
    sync()
    sync(kind="person", everything=True)
    assert box.brevo.mailable() == set()
