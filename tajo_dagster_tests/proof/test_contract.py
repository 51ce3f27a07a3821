"""Retry and replay, as every flow must keep them. Crashes and leases have files of their own."""

import pytest

from tajo_dagster.operations.runs import work as make_attempt
from tajo_dagster_tests.proof.loads import LOADS, every_load

WRITE_FAULTS = {
    "refused with 503": {"status": 503},
    "applied, then 502": {"status": 502, "applied": True},
    "applied, reply lost": {"lose_reply": True},
}


@pytest.mark.parametrize("fault", WRITE_FAULTS.values(), ids=WRITE_FAULTS)
@every_load
def test_a_failed_write_keeps_the_cursor_and_its_retry_completes_it(tajo, box, load, fault):
    work = load.prepare(tajo)
    failing = box.faults.add("brevo", **load.writes, **fault)
    failed = make_attempt(tajo.services, work.ticket(queued=True))
    assert failing.hits
    assert (failed.outcome, work.watermark_now()) == ("failed", work.watermark)
    box.faults.clear()
    assert work.retry(failed).outcome == "succeeded"
    work.check()


@every_load
def test_a_throttled_run_delivers_once_and_a_replay_writes_nothing(tajo, box, load):
    work = load.prepare(tajo)
    throttling = box.faults.add("brevo", **load.writes, status=429, times=2)
    assert work.run().counts["written"]
    assert throttling.hits == 2
    work.check()

    mark = tajo.mark()
    tajo.sql("UPDATE cursors SET watermark = NULL; DELETE FROM deliveries")
    replay = work.run()
    assert replay.counts["unchanged"] >= load.size
    assert tajo.sweep(work.sync).counts["differences"] == 0
    assert not tajo.writes(mark)


def edit_and_run(work):
    work.tajo.edit(work.sync, policy={"max_writes": 1000})
    summary = work.attempt()
    assert not work.accepted_writes(), "an unpublished rule wrote"
    assert (summary.outcome, work.watermark_now()) == ("refused", work.watermark)


@pytest.mark.parametrize(
    "name", ["contacts-import-new", "orders-live", "products-single", "categories"]
)
def test_an_edited_rule_writes_nothing_until_it_is_published(tajo, name):
    work = LOADS[name].prepare(tajo)
    edit_and_run(work)
    tajo.publish(work.sync)
    work.run()
    work.check()
