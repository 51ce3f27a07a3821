"""What keeps many syncs out of each other's way, as each deployment configures it."""

import pytest
import yaml
from dagster import DagsterRunStatus as Run
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.test_utils import create_run_for_test
from dagster._daemon.run_coordinator import QueuedRunCoordinatorDaemon

from tajo_dagster.defs.launches import run_request
from tajo_dagster_tests.cli.docs import ROOT
from tajo_dagster_tests.harness import CONTACTS


def settings(name):
    return yaml.safe_load((ROOT / name).read_text())


def test_backfills_starve_neither_the_schedule_nor_another_workspace(tajo, box, instance):
    for name in ("b", "c", "d"):
        tajo.add_workspace(box.add_shop(name))
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("tajo"), "__repository__")

    def queue(workspace, kind, **request):
        launch = run_request(tajo.ticket(f"{workspace}/orders", kind, **request))
        origin = RemoteJobOrigin(repository, launch.job_name)
        create_run_for_test(
            instance, launch.job_name, tags=launch.tags, status=Run.QUEUED, remote_job_origin=origin
        )

    for workspace in ["acme"] * 10 + ["b", "c", "c"]:
        queue(workspace, "person", everything=True)
    queue("d", "scheduled")

    daemon = QueuedRunCoordinatorDaemon(interval_seconds=1)
    starting = daemon._get_runs_to_dequeue(instance, instance.get_concurrency_config(), None)
    backfills = [f"{name}__orders__backfill" for name in ("acme", "acme", "b", "c")]
    assert [run.job_name for run in starting] == ["d__orders", *backfills]


@pytest.mark.sandbox(customers=6000)
def test_a_run_holds_at_most_four_connections(tajo, box):
    tajo.publish(CONTACTS)
    seen = []
    query = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    watcher = tajo.database.dedicated()
    box.faults.add("brevo", after=lambda _: seen.append(watcher.execute(query)[0][0]))
    tajo.run()
    watcher.close()
    assert 1 < max(seen) <= 4


def test_the_helm_values_repeat_the_instances_limits():
    instance, helm = settings("dagster.yaml"), settings("deploy/helm-values.yaml")
    runs = instance["concurrency"]["runs"]
    assert helm["concurrency"]["runs"] == {
        "maxConcurrentRuns": runs["max_concurrent_runs"],
        "tagConcurrencyLimits": runs["tag_concurrency_limits"],
    }
    for kind, kept in instance["retention"].items():
        assert helm["retention"][kind]["purgeAfterDays"] == kept["purge_after_days"]
    assert helm["telemetry"] == instance["telemetry"] == {"enabled": False}


def test_compose_publishes_only_the_ui_and_only_on_loopback():
    services = settings("deploy/compose.yaml")["services"].values()
    assert [port for it in services for port in it.get("ports", ())] == ["127.0.0.1:3000:3000"]
