"""Single ticks of the schedules and sensors."""

import pytest
from dagster import AssetCheckKey, DagsterEvent
from dagster import DagsterRunStatus as Run
from dagster._core.test_utils import create_run_for_test

from tajo_dagster.defs import recovery
from tajo_dagster.defs.keys import JOB_TAG, LONG_WORK_TAG, TICKET_TAG, sync_key
from tajo_dagster.operations import lifecycle
from tajo_dagster.store.attempts import Attempts
from tajo_dagster_tests.harness import CONTACTS, consenting

pytestmark = pytest.mark.sandbox(customers=8)
SCHEDULE = "acme__contacts__schedule"


def age(tajo, interval):
    tajo.sql("UPDATE publications SET at = at - %(by)s::interval", by=interval)
    tajo.sql(
        "UPDATE attempts SET due_at = due_at - %(by)s::interval, launched_at = launched_at "
        "- %(by)s::interval, finished_at = finished_at - %(by)s::interval",
        by=interval,
    )


def execute(launch, request, job=None):
    [form] = [op["config"] for op in request.run_config.get("ops", {}).values()] or [{}]
    return launch(job or request.job_name, request.tags, **form)


def test_a_tick_skips_a_draft_an_open_chain_and_a_pause(tajo, evaluate):
    assert "never published" in evaluate(SCHEDULE).skip_message
    tajo.publish()
    [request] = evaluate(SCHEDULE).run_requests
    assert Attempts(tajo.database).get(request.tags[TICKET_TAG]).request.kind == "scheduled"
    assert "earlier run" in evaluate(SCHEDULE).skip_message
    assert evaluate("tajo_launcher").run_requests == []
    lifecycle.pause(tajo.services, CONTACTS)
    assert "A person paused" in evaluate(SCHEDULE).skip_message


def test_a_draft_gets_its_unsubscribes_once_a_tick(tajo, box, evaluate, launch):
    def launched():
        evaluate("tajo_timekeeper")
        return evaluate("tajo_launcher").run_requests

    tajo.publish()
    tajo.run()
    tajo.edit(fields={"FIRSTNAME": "first_name"})
    box.shop.unsubscribe(next(c for c in box.shop.customers if c.email_state == "SUBSCRIBED"))
    age(tajo, "15 minutes")
    [request] = launched()
    assert execute(launch, request).success
    assert box.brevo.mailable(7) == consenting(box.shop)

    tajo.sql("UPDATE attempts SET due_at = now() + interval '1 minute'")  # no tick can pass
    assert launched() == []
    lifecycle.pause(tajo.services, CONTACTS)
    age(tajo, "1 hour")
    assert launched() == []


def test_unsubscribes_go_while_the_schedule_waits_for_the_next_hour(tajo, box, evaluate, launch):
    tajo.publish()
    tajo.run()
    age(tajo, "15 minutes")
    tajo.ticket(queued=True)
    tajo.sql("UPDATE attempts SET due_at = now() + '1h', launched_at = NULL WHERE state = 'due'")
    box.shop.unsubscribe(next(c for c in box.shop.customers if c.email_state == "SUBSCRIBED"))
    evaluate("tajo_timekeeper")
    [request] = evaluate("tajo_launcher").run_requests
    assert execute(launch, request).success
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_an_open_alert_still_shows_after_a_successful_run(tajo, instance, evaluate, launch):
    tajo.publish(policy={"empty_runs": 1})
    for _ in range(2):
        tajo.run()
    evaluate("zero_records_sensor")
    evaluate("alert_delivery_sensor")
    assert launch("acme__contacts").success
    evaluate("alert_delivery_sensor")
    key = sync_key(CONTACTS)
    shown = instance.get_latest_asset_check_evaluation_record(AssetCheckKey(key, "zero_records"))
    assert not shown.evaluation.passed
    assert shown.create_timestamp > instance.get_latest_materialization_event(key).timestamp


def test_a_page_is_written_when_the_state_changes_and_only_then(tajo, evaluate):
    def states():
        events = evaluate("tajo_timekeeper").asset_events
        return [(it.asset_key.path[1], it.metadata["State"].value) for it in events]

    assert len(states()) == 4
    assert states() == []
    tajo.publish()
    assert states() == [("contacts", "published")]
    tajo.edit(list_id=8)
    assert states() == [("contacts", "draft")]


def test_a_sweep_comes_once_a_day_as_long_work(tajo, evaluate, launch):
    tajo.publish()
    age(tajo, "1 day")
    [request] = evaluate("tajo_daily_sweep").run_requests
    assert request.tags[LONG_WORK_TAG] == "acme"
    assert execute(launch, request, "tajo_sweep").success
    tajo.sql("UPDATE attempts SET due_at = now() + interval '1 minute'")
    assert evaluate("tajo_daily_sweep").run_requests == []


def test_a_backfills_retry_keeps_its_form(tajo, evaluate, launch):
    tajo.publish()
    ticket = tajo.ticket(kind="person", queued=True, since="2020-01-01", limit=3)
    Attempts(tajo.database).finish(ticket.id, "failed", "Down.")
    assert evaluate("tajo_launcher").run_requests == []
    age(tajo, "60 seconds")
    [request] = evaluate("tajo_launcher").run_requests
    assert execute(launch, request).success
    assert len(tajo.writes(entity="contact")) == 3
    assert tajo.sql("SELECT max(number), count(*) FROM attempts") == [(2, 2)]


@pytest.mark.parametrize(
    ("status", "outcomes"),
    [
        (Run.QUEUED, [None]),
        (Run.STARTED, [None]),
        (Run.FAILURE, ["failed", None]),
        (Run.CANCELED, ["cancelled"]),
    ],
)
def test_a_ticket_that_its_run_has_not_claimed(tajo, instance, status, outcomes):
    tajo.publish()
    ticket = tajo.ticket(queued=True)
    run = create_run_for_test(instance, tags={TICKET_TAG: ticket.id})
    if status != Run.QUEUED:  # a run that is not started yet stands in for a queued one
        report(instance, run, status)
    age(tajo, "1 hour")
    recovery.recover(instance, tajo.database)
    assert [it for (it,) in tajo.sql("SELECT outcome FROM attempts ORDER BY number")] == outcomes
    assert Attempts(tajo.database).take_launchable() == []


def report(instance, run, status):
    kind = {Run.STARTED: "START", Run.FAILURE: "FAILURE", Run.CANCELED: "CANCELED"}[status]
    instance.report_dagster_event(DagsterEvent(f"PIPELINE_{kind}", run.job_name), run.run_id)


def test_a_ticket_whose_run_never_appeared_is_launched_again(tajo, evaluate):
    tajo.publish()
    ticket = tajo.ticket(queued=True)
    assert evaluate("tajo_launcher").run_requests == []
    age(tajo, "1 minute")
    assert [it.run_key for it in evaluate("tajo_launcher").run_requests] == [ticket.id]


def test_a_run_that_died_before_its_claim_gives_up_its_slot(tajo, instance, monkeypatch):
    tajo.publish()
    run = create_run_for_test(instance, tags={TICKET_TAG: tajo.ticket(queued=True).id})
    report(instance, run, Run.STARTED)
    monkeypatch.setattr(recovery, "CLAIM_WITHIN_SECONDS", 0)
    assert recovery.recover(instance, tajo.database) == {CONTACTS}
    assert instance.get_run_by_id(run.run_id).status == Run.FAILURE


@pytest.mark.parametrize(("tags", "status"), [({JOB_TAG: "sync"}, Run.FAILURE), ({}, Run.STARTED)])
def test_only_tajos_own_run_is_ended_for_outliving_its_attempt(tajo, instance, tags, status):
    tajo.publish()
    ticket = tajo.ticket(queued=True)
    run = create_run_for_test(instance, tags=tags | {TICKET_TAG: ticket.id})
    report(instance, run, Run.STARTED)
    Attempts(tajo.database).finish(ticket.id, "succeeded", "Done.", run_id=run.run_id)
    recovery.recover(instance, tajo.database)
    assert instance.get_run_by_id(run.run_id).status == Run.STARTED
    age(tajo, "1 minute")
    recovery.recover(instance, tajo.database)
    assert instance.get_run_by_id(run.run_id).status == status


def test_a_retry_for_a_broken_file_is_refused_and_not_counted(tajo, evaluate):
    tajo.publish()
    Attempts(tajo.database).unlaunch(tajo.ticket(queued=True).id)
    (tajo.folder / "acme.yaml").write_text("syncs: [")
    assert evaluate("tajo_launcher").run_requests == []
    assert tajo.sql("SELECT outcome FROM attempts") == [("refused",)]
