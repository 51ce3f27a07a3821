import threading
from contextlib import closing
from datetime import timedelta

import pytest

from tajo_dagster.flows.contacts.flow import ContactFlow
from tajo_dagster.operations import lifecycle, turns
from tajo_dagster.operations.runs import work
from tajo_dagster.store.attempts import Attempts
from tajo_dagster.store.leases import Lease
from tajo_dagster_tests.harness import CONTACTS, consenting, wait_until

pytestmark = pytest.mark.sandbox(customers=10)


@pytest.fixture(autouse=True)
def published(tajo):
    tajo.publish()


def whole_chain(tajo):
    """The summaries of a queued run's attempts, made without their waits."""
    summaries = [tajo.attempt(queued=True)]
    while following := summaries[-1].next:
        summaries.append(work(tajo.services, Attempts(tajo.database).get(following.ticket)))
    return summaries


def test_five_attempts_at_the_stated_waits_count_as_one_failed_run(tajo, box):
    box.faults.switch("brevo-down")
    summaries = whole_chain(tajo)
    assert [s.next and s.next.seconds for s in summaries] == [60, 120, 240, 480, None]
    assert tajo.published().failures == 1


def test_a_retry_is_not_launched_early_and_holds_the_schedule_back(tajo, box):
    box.faults.switch("brevo-down")
    retry = tajo.attempt(queued=True).next
    assert Attempts(tajo.database).take_launchable() == []
    assert tajo.ticket(queued=True) is None
    tajo.sql("UPDATE attempts SET due_at = now()")
    assert [a.id for a in Attempts(tajo.database).take_launchable()] == [retry.ticket]


def test_five_failed_runs_pause_and_only_publishing_resumes(tajo, box):
    for failures in (4, 5):
        box.faults.switch("bad-key", on=False)
        tajo.run()
        box.faults.switch("bad-key")
        for _ in range(failures):
            assert tajo.published().paused_by is None
            tajo.attempt()
    assert tajo.published().paused_by == "failures"
    box.faults.clear()
    for kind in ("scheduled", "person", "sweep"):
        refused = tajo.attempt(kind=kind)
        assert refused.exit_code == 3
        assert "does not accept the API key" in refused.message
    lifecycle.publish(tajo.services, CONTACTS, lambda preview: True)
    tajo.run()


def test_a_collision_ends_without_a_retry_and_counts_as_nothing(tajo, box):
    with closing(Lease(tajo.database, CONTACTS, timedelta(minutes=15))) as lease:
        assert lease.take(gives_way=False)
        for kind in ("scheduled", "person"):
            collided = tajo.attempt(kind=kind, queued=True)
            assert (collided.outcome, collided.exit_code, collided.next) == ("collision", 4, None)
        assert tajo.attempt(kind="sweep", queued=True).outcome == "continues"
    assert (tajo.published().failures, box.brevo.contacts) == (0, [])


def test_a_ticket_works_once(tajo):
    ticket = tajo.ticket()
    assert [work(tajo.services, ticket).outcome for _ in range(2)] == ["succeeded", "cancelled"]


def test_an_unforeseen_error_quotes_nothing(tajo, monkeypatch):
    def broken(self, customers):
        raise KeyError(customers[0].default_email_address.email_address)

    monkeypatch.setattr(ContactFlow, "assess", broken)
    failed = tajo.attempt()
    assert failed.outcome == "failed"
    assert "KeyError at" in failed.message
    assert "@" not in failed.message


@pytest.fixture
def long_work(tajo, box, monkeypatch):
    """Runs a backfill of several chunks, calling `meanwhile` during its first write."""
    monkeypatch.setattr(turns, "ASK_EVERY_SECONDS", 0)
    monkeypatch.setattr("tajo_dagster.flows.contacts.routes.IMPORT_FROM", 1000)
    for _ in range(50):
        box.shop.add_customer()

    def run(meanwhile, **more):
        box.faults.add("brevo", method="POST", times=1, before=lambda _: meanwhile())
        return tajo.attempt(kind="person", everything=True, **more)

    return run


@pytest.mark.parametrize("stop", [lifecycle.cancel, lifecycle.pause])
def test_a_person_can_stop_long_work(tajo, long_work, stop):
    stopped = long_work(lambda: stop(tajo.services, CONTACTS))
    assert (stopped.outcome, len(tajo.writes()), tajo.published().failures) == ("cancelled", 20, 0)


def test_long_work_gives_way_to_the_schedule_and_goes_on(tajo, box, long_work):
    scheduled = []
    tajo.services.sleep = threading.Event().wait
    tick = threading.Thread(target=lambda: scheduled.append(tajo.attempt()))

    def schedule_fires():
        tick.start()
        wait_until(lambda: tajo.database.value("attempts.schedule_is_waiting", sync=CONTACTS))

    backfill = long_work(schedule_fires)
    tick.join()
    assert (backfill.outcome, scheduled[0].outcome) == ("succeeded", "succeeded")
    assert (backfill.counts["written"], scheduled[0].counts["written"]) == (20, 38)
    assert len(tajo.writes()) == len(consenting(box.shop))


def test_long_work_ends_its_slice_and_is_queued_again(tajo, long_work, monkeypatch):
    monkeypatch.setattr("tajo_dagster.engine.run.SLICE_SECONDS", 0)
    first = long_work(lambda: None, queued=True)
    assert (first.outcome, first.counts["written"]) == ("continues", 20)
    [following] = Attempts(tajo.database).take_launchable()
    assert (following.number, following.request.everything) == (1, True)
    assert work(tajo.services, following).counts["written"] == 20


def test_a_limit_holds_across_slices_and_retries(tajo, box, long_work, monkeypatch):
    monkeypatch.setattr("tajo_dagster.engine.run.SLICE_SECONDS", 0)
    box.faults.add("brevo", method="POST", skip=24, times=1, lose_reply=True)
    summary = long_work(lambda: None, queued=True, limit=30)
    outcomes = [summary.outcome]
    while summary.next:
        summary = work(tajo.services, Attempts(tajo.database).get(summary.next.ticket))
        outcomes.append(summary.outcome)
    assert outcomes == ["continues", "failed", "succeeded"]
    assert len(tajo.writes()) == 30
