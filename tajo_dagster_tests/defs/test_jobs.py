"""The jobs as a person launches them, in this process."""

import os
import signal

import pytest
from dagster import DagsterRunStatus as Run
from dagster import job

from tajo_dagster.defs.keys import TICKET_TAG, status_key, sync_key
from tajo_dagster.operations import lifecycle, previews
from tajo_dagster.store.attempts import Attempts
from tajo_dagster.store.leases import Lease
from tajo_dagster_tests.defs.deployment import page
from tajo_dagster_tests.harness import CONTACTS, consenting, wait_until

pytestmark = pytest.mark.sandbox(customers=12)
JOB, BACKFILL = "acme__contacts", "acme__contacts__backfill"


def failure(result):
    [event] = result.get_step_failure_events()
    error = event.event_specific_data.error
    assert (error.cause, error.context) == (None, None)
    return error.message


def log(instance, result):
    return repr(instance.all_logs(result.run_id))


def attempts(tajo):
    return tajo.sql("SELECT kind, outcome FROM attempts ORDER BY due_at")


def test_a_sync_is_previewed_published_explained_and_paused_in_the_ui(tajo, box, instance, launch):
    def state():
        return page(instance, status_key(CONTACTS))["State"]

    assert "not been previewed" in failure(launch("tajo_publish", sync=CONTACTS, confirm=True))
    previewed = launch("tajo_preview", sync=CONTACTS)
    assert "will join the list" in log(instance, previewed)
    assert "not confirmed" in failure(launch("tajo_publish", sync=CONTACTS, confirm=False))
    assert (state(), tajo.writes()) == ("draft", [])

    assert launch("tajo_publish", sync=CONTACTS, confirm=True).success
    assert (state(), page(instance, sync_key(CONTACTS))) == ("published", None)
    assert launch(JOB).success
    assert box.brevo.mailable(7) == consenting(box.shop)

    refused = next(c for c in box.shop.customers if c.email_state != "SUBSCRIBED")
    rows = page(instance, status_key(CONTACTS))["Refused or rejected"].records
    assert any(row.data["id"] == str(refused.id) for row in rows)
    assert f"/customers/{refused.id})" in page(instance, status_key(CONTACTS))["Links to problems"]
    assert launch("tajo_explain", sync=CONTACTS, record=str(refused.id)).success
    assert "no open hold" in failure(launch("tajo_release", sync=CONTACTS, hold="join-1"))
    assert launch("tajo_pause", sync=CONTACTS).success
    assert state() == "paused"

    stored = repr([instance.all_logs(run.run_id) for run in instance.get_runs()])
    private = {it for c in box.shop.customers for it in (c.email, c.phone, c.last_name) if it}
    assert [it for it in private | {box.brevo_key} if it in stored] == []


def test_mistakes_in_a_form_are_named(tajo, instance, launch):
    tajo.publish()
    assert "Did you mean acme/contacts" in failure(launch("tajo_preview", sync="acme/contact"))
    assert "no email" in failure(launch("tajo_explain", sync=CONTACTS, record="a@example.com"))
    assert "needs repair" in failure(launch("tajo_reconcile", sync=CONTACTS, revive_deleted=True))
    assert "ambiguous" in failure(launch(BACKFILL, since="01/02/2026"))
    assert instance.all_asset_keys() == [status_key(CONTACTS)]


def test_an_unforeseen_error_does_not_show_its_text(tajo, instance, launch, monkeypatch):
    monkeypatch.setattr(previews, "preview", lambda *_: {}["ann@example.com"])
    result = launch("tajo_preview", sync=CONTACTS)
    assert "unforeseen KeyError" in failure(result)
    assert "ann@" not in log(instance, result)


def test_a_dry_run_writes_nothing_and_a_test_batch_its_limit(tajo, instance, launch):
    tajo.publish()
    assert "nothing was written" in log(instance, launch(BACKFILL, all=True, dry_run=True))
    assert tajo.writes() == []
    assert launch(BACKFILL, limit=2).success
    assert len(tajo.writes(entity="contact")) == 2


def test_reconciling_fails_with_a_table_until_it_repairs(tajo, box, instance, launch):
    tajo.publish()
    tajo.run()
    box.brevo.edit_contact(min(consenting(box.shop)), attributes={"FIRSTNAME": "Other"})
    assert not launch("tajo_reconcile", sync=CONTACTS).success
    assert len(page(instance, status_key(CONTACTS))["Differences"].records) == 1
    assert launch("tajo_reconcile", sync=CONTACTS, repair=True).success
    assert "Differences" not in page(instance, status_key(CONTACTS))


def test_only_an_unused_ticket_of_this_sync_acts_as_the_schedule(tajo, launch):
    tajo.publish()
    ticket, foreign = tajo.ticket(queued=True), tajo.ticket("acme/products", queued=True)
    assert launch(BACKFILL, {TICKET_TAG: ticket.id}, limit=1).success
    for tag in (foreign.id, "nonsense"):
        assert launch(JOB, {TICKET_TAG: tag, "dagster/schedule_name": "any"}).success
    assert tajo.cursor().watermark is None

    assert launch(JOB, {TICKET_TAG: ticket.id}).success
    watermark = tajo.cursor().watermark
    tajo.box.clock.advance(60)
    assert launch(JOB, {TICKET_TAG: ticket.id}).success
    assert tajo.cursor().watermark == watermark is not None


def test_work_that_was_cancelled_in_the_queue_does_not_start(tajo, instance, launch):
    tajo.publish()
    ticket = tajo.ticket(kind="person", queued=True, everything=True)
    lifecycle.cancel(tajo.services, CONTACTS)
    result = launch(BACKFILL, {TICKET_TAG: ticket.id}, all=True)
    assert instance.get_run_by_id(result.run_id).status == Run.CANCELED
    assert (attempts(tajo), tajo.writes()) == ([("person", "cancelled")], [])


def test_a_collision_says_so_and_is_not_retried(tajo, launch):
    tajo.publish()
    lease = Lease(tajo.database, CONTACTS, tajo.services.sync(CONTACTS).policy.lease)
    try:
        assert lease.take(gives_way=False)
        assert "Another run is working" in failure(launch(JOB))
    finally:
        lease.close()
    assert attempts(tajo) == [("person", "collision")]
    assert Attempts(tajo.database).take_launchable() == []


@pytest.mark.parametrize(
    ("from_the_ui", "status", "recorded"),
    [
        (True, Run.CANCELED, [("person", "cancelled")]),
        (False, Run.FAILURE, [("person", "failed"), ("person", None)]),
    ],
)
def test_a_signal_is_a_cancel_only_from_the_ui(
    tajo, box, instance, launch, from_the_ui, status, recorded
):
    def interrupt(request):
        if from_the_ui:
            instance.report_run_canceling(instance.get_runs()[0])
        os.kill(os.getpid(), signal.SIGINT)
        wait_until(lambda: attempts(tajo)[0][1])

    tajo.publish()
    box.faults.add("shopify", graphql="customers(", times=1, before=interrupt)
    result = launch(JOB)
    assert (instance.get_run_by_id(result.run_id).status, attempts(tajo)) == (status, recorded)


def test_pruning_deletes_only_tajos_old_runs(tajo, instance, launch):
    @job
    def theirs():
        pass

    kept = theirs.execute_in_process(instance=instance).run_id
    tajo.publish()
    launch(JOB)
    assert launch("tajo_prune").success
    assert instance.get_runs_count() == 3

    tajo.sql("UPDATE deliveries SET completed_at = now() - interval '8 days'")
    last = launch("tajo_prune", keep_days=0).run_id
    assert {run.run_id for run in instance.get_runs()} == {kept, last}
    assert tajo.sql("SELECT count(*) FROM deliveries") == [(0,)]
    assert page(instance, status_key(CONTACTS))["State"] == "published"
