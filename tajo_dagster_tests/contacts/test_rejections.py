"""Rejections whose cause is not what the reply seems to say."""

import pytest

from tajo_dagster.alerts.judging import judge

EMAIL = "one@example.com"


def refusing(message, **which):
    body = {"code": "invalid_parameter", "message": message}
    return {"vendor": "brevo", "method": "PUT", "status": 400, "body": body, **which}


@pytest.fixture
def member(box, sync):
    customer = box.shop.add_customer(email=EMAIL)
    sync()
    return customer


def test_a_block_goes_alone_if_the_rest_of_its_write_is_rejected(box, sync, member):
    box.shop.unsubscribe(member)
    box.faults.add(**refusing("Invalid value", when=lambda request: len(request.json()) > 1))
    sync()
    assert box.brevo.mailable() == set()


def test_a_rejected_block_is_never_silent(tajo, box, sync, member):
    box.shop.unsubscribe(member)
    box.faults.add(**refusing("Invalid value"))
    assert str(member.id) in tajo.attempt(kind="withdrawals").message
    assert sync().counts["rejected"] == 1
    [alert] = judge(tajo.database, tajo.folder, ["data"]).open
    assert alert.condition == "mailable-without-consent"
    assert "1 mailable without consent" in sync(kind="sweep").message
    box.faults.clear()
    sync(kind="sweep")
    assert box.brevo.mailable() == set()
    assert judge(tajo.database, tajo.folder, ["data"]).open == []


def test_a_taken_address_is_known_without_the_replys_metadata(box, sync, member):
    box.shop.update_customer(member, email="new@example.com")
    taken = "Unable to update contact, email is already associated with another Contact"
    box.faults.add(
        **refusing(taken, times=1, before=lambda _: box.brevo.add_contact("new@example.com"))
    )
    sync()
    assert box.brevo.mailable(7) == {"new@example.com"}
