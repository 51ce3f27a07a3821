import pytest
from dagster import DagsterRunStatus

from tajo_dagster.defs.keys import status_key, sync_key
from tajo_dagster.defs.terminal import refresh_page, run_in_terminal
from tajo_dagster_tests.defs.deployment import page
from tajo_dagster_tests.harness import CONTACTS, consenting

pytestmark = pytest.mark.sandbox(customers=30)


def test_terminal_runs_show_in_dagster_and_print_nothing(tajo, instance, capfd):
    refused = run_in_terminal(tajo.services, tajo.ticket())
    assert (refused.outcome, refused.exit_code) == ("refused", 3)
    assert page(instance, sync_key(CONTACTS)) is None

    tajo.publish()
    refresh_page(tajo.services, CONTACTS)
    assert page(instance, status_key(CONTACTS))["State"] == "published"

    summary = run_in_terminal(tajo.services, tajo.ticket())
    assert summary.counts["written"] == len(consenting(tajo.box.shop)) > 0
    assert page(instance, sync_key(CONTACTS))["written"] == summary.counts["written"]
    assert tajo.progress

    for kind, asked in [("person", {"limit": 2}), ("sweep", {}), ("reconcile", {"repair": True})]:
        ticket = tajo.ticket(kind=kind, **asked)
        assert run_in_terminal(tajo.services, ticket).outcome == "succeeded"
    assert [(run.job_name, run.status) for run in reversed(instance.get_runs())] == [
        ("acme__contacts", DagsterRunStatus.FAILURE),
        ("acme__contacts", DagsterRunStatus.SUCCESS),
        ("acme__contacts__backfill", DagsterRunStatus.SUCCESS),
        ("tajo_sweep", DagsterRunStatus.SUCCESS),
        ("tajo_reconcile", DagsterRunStatus.SUCCESS),
    ]
    assert tajo.sql("SELECT count(*) FROM attempts") == [(5,)]
    assert capfd.readouterr() == ("", "")
