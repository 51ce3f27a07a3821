"""One real daemon. Every workspace starts its story at once, and a test follows one of them."""

from itertools import pairwise

import pytest
from dagster import DagsterRunStatus as Run

from tajo_dagster.defs.keys import status_key, sync_key
from tajo_dagster.operations import lifecycle
from tajo_dagster_tests.defs.deployment import deployed, page
from tajo_dagster_tests.harness import consenting

pytestmark = pytest.mark.xdist_group("daemon")
WAITS = [1, 6, 2, 1]


@pytest.fixture(scope="module")
def live(cluster, tmp_path_factory):
    with deployed(cluster, tmp_path_factory.mktemp("daemon")) as live:
        live.add("timed", schedule="* * * * *")
        live.add("failing", retry_waits=[f"{wait}s" for wait in WAITS], pause_after=1)
        live.accounts["failing"].rotate_key()
        live.add("killed", is_new=True, retry_waits=["1s"])
        live.first_write = live.hold_first_write("killed")
        live.add("blackout", retry_waits=["1s"])
        live.add("moved")
        live.tajo.setenv("MOVED_BREVO_KEY", live.box.add_brevo_account("another").api_key)
        live.add("broken", schedule="* * * * *")
        live.tajo.run("broken/contacts")
        live.leaver = next(
            c for c in live.shops["broken"].customers if c.email_state == "SUBSCRIBED"
        )
        live.shops["broken"].unsubscribe(live.leaver)
        (live.tajo.folder / "broken.yaml").write_text("syncs: [")
        live.tick("failing")
        live.tick("moved")
        live.start_daemon()
        yield live


def test_a_new_publication_runs_at_once_and_survives_a_killed_worker(live):
    live.wait(live.first_write.is_set)
    live.worker_of(live.runs("killed")[0]).kill()

    assert [run.status for run in live.finished("killed", 2)] == [Run.FAILURE, Run.SUCCESS]
    assert live.attempts("killed") == [(1, "failed"), (2, "succeeded")]
    live.assert_delivered_once("killed")


def test_a_broken_file_still_has_its_unsubscribes_honoured(live):
    assert live.finished("broken", 1, "tajo_withdrawals")[0].status == Run.SUCCESS
    assert live.accounts["broken"].mailable(7) == consenting(live.shops["broken"])
    assert live.leaver.email.lower() not in live.accounts["broken"].mailable(7)
    shown = page(live.instance, status_key("broken/contacts"))
    assert "broken.yaml" in shown["Not running because"]


def test_the_schedule_delivers_the_consenting_and_then_only_what_changed(live):
    first = live.finished("timed", 1)[0]
    assert first.tags["dagster/schedule_name"] == "timed__contacts__schedule"
    live.assert_delivered_once("timed")
    written = len(live.writes("timed"))

    live.tick("timed")
    assert live.finished("timed", 2)[1].status == Run.SUCCESS
    assert page(live.instance, sync_key("timed/contacts"))["written"] == 0
    assert len(live.writes("timed")) == written

    shop = live.shops["timed"]
    mover = next(c for c in shop.customers if c.email_state == "SUBSCRIBED")
    shop.update_customer(mover, first_name="Changed")
    live.wait(lambda: len(live.writes("timed")) > written or (live.tick("timed") and False))
    [write] = live.writes("timed")[written:]
    assert write.after.attributes["FIRSTNAME"] == "Changed"
    lifecycle.pause(live.tajo.services, "timed/contacts")


def test_five_attempts_then_a_pause_that_publishing_with_a_rotated_key_ends(live):
    assert {run.status for run in live.finished("failing", 5)} == {Run.FAILURE}
    assert live.attempts("failing") == [(number, "failed") for number in range(1, 6)]
    times = live.tajo.sql(
        "SELECT launched_at, finished_at FROM attempts "
        "WHERE sync = 'failing/contacts' AND kind = 'scheduled' ORDER BY number"
    )
    for wait, ((_, ended), (launched, _)) in zip(WAITS, pairwise(times), strict=True):
        assert (launched - ended).total_seconds() >= wait
    shown = page(live.instance, status_key("failing/contacts"))
    assert shown["State"] == "paused"
    assert "does not accept the API key" in shown["Last error"]

    live.tajo.setenv("FAILING_BREVO_KEY", live.accounts["failing"].api_key)
    live.tajo.publish("failing/contacts")
    assert live.finished("failing", 6)[5].status == Run.SUCCESS
    live.assert_delivered_once("failing")


def test_an_invalid_publication_is_not_retried(live):
    assert [run.status for run in live.finished("moved", 1)] == [Run.FAILURE]
    assert live.attempts("moved") == [(1, "refused")]
    assert (
        "another Brevo account" in page(live.instance, status_key("moved/contacts"))["Last error"]
    )


def test_a_run_is_finished_after_everything_was_killed(live):
    first_write = live.hold_first_write("blackout")
    live.tick("blackout")
    live.wait(first_write.is_set)
    live.kill("daemon")
    assert [run.status for run in live.runs("blackout")] == [Run.STARTED]

    live.start_daemon()
    assert [run.status for run in live.finished("blackout", 2)] == [Run.FAILURE, Run.SUCCESS]
    live.assert_delivered_once("blackout")
