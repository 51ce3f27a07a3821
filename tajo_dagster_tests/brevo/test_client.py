import threading
from contextlib import closing

import pytest

from tajo_dagster.brevo import contacts
from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.contacts import Contacts, Edit
from tajo_dagster.brevo.limits import BASE_RATES, Limits
from tajo_dagster.errors import InDoubtError, RejectedError, RetryError, StopError, WaitError
from tajo_dagster.rules import BrevoSettings
from tajo_dagster.sandbox import Sandbox
from tajo_dagster.store.paces import Pace
from tajo_dagster_tests.harness import age_paces

EMAIL = "one@example.com"


@pytest.fixture
def brevo(box, database, monkeypatch):
    monkeypatch.setenv("KEY", box.brevo_key)
    settings = BrevoSettings(api_key_env="KEY", base_url=box.brevo_url)
    with closing(Brevo(settings, database, box.clock.advance)) as client:
        assert client.account
        box.requests.clear()
        yield client


def create(brevo):
    return Contacts(brevo).create(Edit(EMAIL))


def problem(status, code, message, **more):
    return {"status": status, "body": {"code": code, "message": f"{message} {EMAIL}", **more}}


@pytest.mark.parametrize(
    ("fault", "error", "says"),
    [
        ({"status": 500}, InDoubtError, "in doubt"),
        ({"status": 524, "body": b"<html>"}, InDoubtError, "in doubt"),
        ({"lose_reply": True}, InDoubtError, "no answer"),
        ({"status": 201, "body": b"{"}, InDoubtError, "unreadable"),
        (problem(401, "unauthorized", "Key not found"), StopError, "API key"),
        (problem(401, "unauthorized", "An unrecognised IP address"), StopError, "Authorised IPs"),
        (problem(402, "not_enough_credits", "No"), StopError, "not_enough_credits"),
        (problem(400, "account_under_validation", "No"), StopError, "not about one record"),
        (problem(400, "invalid_parameter", "List ID does not exist"), StopError, "not about one"),
        (problem(404, "document_not_found", "List ID does not exist"), StopError, "list"),
        (problem(400, EMAIL, "Odd"), StopError, "no code"),
        (problem(400, "invalid_parameter", "Invalid email list@x.org"), RejectedError, "email"),
        (
            problem(400, "invalid_parameter", "", metadata={"duplicate_identifiers": ["SMS"]}),
            RejectedError,
            "duplicate",
        ),
    ],
)
def test_a_failed_write_is_sorted_and_never_repeated(box, brevo, fault, error, says):
    box.faults.add("brevo", **fault)
    with pytest.raises(error, match=says) as raised:
        create(brevo)
    assert len(box.requests) == 1
    assert "@" not in str(raised.value)


def test_a_write_that_times_out_is_in_doubt(box, brevo):
    brevo.http.timeout = (5, 0.05)
    box.faults.add("brevo", delay_reply=5)
    with pytest.raises(InDoubtError):
        create(brevo)


@pytest.mark.parametrize("status", [425, 429])
def test_a_write_that_was_turned_away_is_repeated(box, brevo, status):
    box.faults.add("brevo", status=status, body=b"", times=2)
    assert create(brevo) == box.brevo.contact(EMAIL).id


def test_a_read_is_tried_three_times_and_names_no_address(box, brevo):
    box.faults.add("brevo", status=503)
    with pytest.raises(RetryError, match="GET /contacts/…"):
        Contacts(brevo).get(EMAIL)
    assert len(box.requests) == 3


@pytest.mark.parametrize("fault", [{"oversize": 65 << 20}, {"nest": 100_000}], ids=str)
def test_an_oversized_or_deeply_nested_reply_is_refused(box, brevo, fault):
    box.faults.add("brevo", **fault)
    with pytest.raises(RetryError, match="limit"):
        Contacts(brevo).attributes()


def test_a_reply_without_contacts_is_no_empty_account(box, brevo):
    box.faults.add("brevo", body={"message": "maintenance"})
    with pytest.raises(RetryError, match="unreadable"):
        Contacts(brevo).page()


def test_the_key_follows_no_redirect(box, brevo):
    with Sandbox() as elsewhere:
        box.faults.add("brevo", redirect=f"{elsewhere.brevo_url}/contacts")
        with pytest.raises(StopError, match="redirect"):
            create(brevo)
        assert elsewhere.requests == []


def test_a_deletion_between_pages_skips_nobody(box, brevo):
    for n in range(1005):
        box.brevo.add_contact(f"{n}@example.com")
    box.faults.add("brevo", skip=1, times=1, before=lambda _: box.brevo.delete_contact(1005))
    seen = {remote.id for page, _ in Contacts(brevo).pages() for remote in page.contacts}
    assert seen == set(range(1, 1006))


@pytest.mark.parametrize("change", ["add", "delete"])
@pytest.mark.parametrize("overtaken", [10, 20, 50])
def test_pages_that_overtake_each_other_skip_nobody(box, brevo, monkeypatch, change, overtaken):
    monkeypatch.setattr(contacts, "PAGE", 10)
    ids = [box.brevo.add_contact(f"{n}@example.com").id for n in range(95)]
    api, next_is_read = Contacts(brevo), threading.Event()

    def page(since, offset):
        if offset == overtaken and not next_is_read.is_set():
            assert next_is_read.wait(60)
            if change == "add":
                box.brevo.add_contact("new@example.com")
            else:
                box.brevo.delete_contact(ids.pop())
        found = Contacts.page(api, since, offset, 10)
        if offset == overtaken + 10:
            next_is_read.set()
        return found

    api.page = page
    assert {remote.id for found, _ in api.pages() for remote in found.contacts} >= set(ids)


def test_a_seconds_calls_may_go_at_once_and_no_more(database):
    pace = Pace(database, "calls")
    windows = [round(pace.book_in_window(3, 1000)[1] / 1000) for _ in range(7)]
    assert windows == [0, 0, 0, 1, 1, 1, 2]
    pace.correct(not_before=5000)
    assert round(pace.book_in_window(3, 1000)[1] / 1000) == 5


@pytest.mark.parametrize(("seconds", "windows"), [(100, 1.0), (500, 1.4)])
def test_a_call_that_took_longer_than_usual_delays_its_lanes_next(
    database, monkeypatch, seconds, windows
):
    monkeypatch.setitem(BASE_RATES, "/contacts", 1 / 1000)
    waits = []
    limits = Limits(database, waits.append)
    limits.account = 1
    for took in (100, 100, seconds):
        lane = limits.take_turn("/contacts")
        age_paces(database, waits[-1] + took)
        limits.end_turn(lane, took)
    limits.take_turn("/contacts")
    since_it_was_sent = seconds + waits[-1]
    assert round(since_it_was_sent / 1000, 1) == windows


@pytest.mark.parametrize("in_milliseconds", [False, True])
def test_long_work_leaves_the_schedule_its_share_of_the_hour(box, brevo, in_milliseconds):
    box.limits, box.brevo.quirks.reset_in_milliseconds = True, in_milliseconds

    def calls_until_told_to_wait():
        box.requests.clear()
        with pytest.raises(WaitError) as raised:  # noqa: PT012
            while True:
                brevo.organisation()
        assert 3500 < (raised.value.until - box.shop.now()).total_seconds() < 3700
        return len(box.requests)

    brevo.limits.has_priority = False
    assert calls_until_told_to_wait() == 70
    brevo.limits.has_priority = True
    assert calls_until_told_to_wait() == 30


def test_an_allowance_that_other_apps_have_spent_is_waited_for(box, brevo):
    box.limits = True
    box.brevo.allowance.spend("other", 100)
    with pytest.raises(WaitError):
        brevo.organisation()
    assert len(box.requests) == 1
