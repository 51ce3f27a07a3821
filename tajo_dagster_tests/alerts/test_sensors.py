"""The sensors under a real daemon, and the asset checks that show their alerts."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from dagster import AssetCheckKey, AssetCheckSeverity

from tajo_dagster.alerts.facts import Alert
from tajo_dagster.alerts.kinds import TOPICS
from tajo_dagster.alerts.messages import Links
from tajo_dagster.defs.instance import open_instance, prepare_home
from tajo_dagster.defs.keys import sync_key
from tajo_dagster.defs.project import tajo_definitions
from tajo_dagster.operations import lifecycle
from tajo_dagster_tests.alerts.watching import age, route
from tajo_dagster_tests.alerts.watching_only import watching_only
from tajo_dagster_tests.harness import CONTACTS, wait_until

pytestmark = pytest.mark.sandbox(customers=3)
QUIET, FAILING = "quiet/contacts", "failing/contacts"


@pytest.fixture
def instance(tajo, watch):
    tajo.setenv("TAJO_SYNCS", str(tajo.folder))
    with open_instance() as opened:
        yield opened


@contextmanager
def daemon():
    code = Path(__file__).with_name("watching_only.py")
    program = Path(sys.executable).with_name("dagster-daemon")
    command = [program, "run", "-f", code, "-a", "defs"]
    with subprocess.Popen(command, env=os.environ | prepare_home()) as process:
        try:
            yield
        finally:
            ours = psutil.Process(process.pid)
            for each in (ours, *ours.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    each.kill()


def history(instance, sync, topic):
    key = AssetCheckKey(sync_key(sync), topic)
    records = instance.event_log_storage.get_asset_check_execution_history(key, limit=50)
    return [record.evaluation for record in reversed(records)]


def failed_checks(instance):
    latest = {
        (sync, topic): history(instance, sync, topic)[-1:]
        for sync in (CONTACTS, QUIET, FAILING)
        for topic in TOPICS
    }
    return all(latest.values()) and {check for check, [last] in latest.items() if not last.passed}


def test_each_sensors_alert_arrives_once_and_then_its_recovery(
    tajo, box, watch, hook, webhooks, instance
):
    tajo.publish()
    tajo.run()
    lifecycle.pause(tajo.services, CONTACTS)
    assert watch.news() == ["+paused"]
    tajo.publish()
    assert watch.news() == ["-paused"]
    age(tajo, "3 days")

    quiet, failing = (box.add_shop(name, customers=3) for name in ("quiet", "failing"))
    for shop in (quiet, failing):
        tajo.add_workspace(shop, account=box.add_brevo_account(shop.name))
        route(tajo, "ACME_ONCALL_URL", hook.url, shop.name)
    tajo.publish(QUIET, policy={"empty_runs": 1})
    tajo.run(QUIET)
    tajo.run(QUIET)
    quiet.update_customer(quiet.customers[0], last_name="Changed", touch=False)
    tajo.run(QUIET, "reconcile")
    tajo.publish(FAILING, policy={"pause_after": 1})
    box.faults.switch("shopify-down")
    tajo.attempt(FAILING)
    box.faults.clear()
    monitor = webhooks()
    tajo.setenv("TAJO_HEARTBEAT_URL", f"http://{monitor.address}/")
    expected = {
        f"silence {CONTACTS}": (CONTACTS, "silence"),
        f"sweep-overdue {CONTACTS}": (CONTACTS, "upkeep"),
        f"zero-records {QUIET}": (QUIET, "zero_records"),
        f"differences {QUIET}": (QUIET, "data"),
        f"run-failed {FAILING}": (FAILING, "failures"),
        f"self-paused {FAILING}": (FAILING, "stopped"),
        f"ready-to-resume {FAILING}": (FAILING, "stopped"),
    }

    with daemon():
        wait_until(lambda: len(hook.received) >= 2 + len(expected), 100)
        wait_until(lambda: failed_checks(instance) == set(expected.values()), every=0.5)
        assert sorted(hook.news()) == sorted(f"+{name}" for name in expected)
        silence = history(instance, CONTACTS, "silence")[-1]
        assert silence.severity == AssetCheckSeverity.ERROR
        assert "Start the daemon" in silence.metadata["silence: runbook"].value
        # What `tajo watch` found and ended before the daemon started.
        assert [each.passed for each in history(instance, CONTACTS, "stopped")] == [False, True]

        quiet.add_customer()
        tajo.publish(FAILING)
        for sync in (CONTACTS, QUIET, FAILING):
            tajo.run(sync)
            tajo.sweep(sync)
        wait_until(lambda: len(hook.received) >= 2 + 2 * len(expected), 100)
        wait_until(lambda: failed_checks(instance) == set(), every=0.5)
        wait_until(lambda: monitor.calls)
    assert sorted(hook.news()) == sorted(f"-{name}" for name in expected)


def test_a_failed_materialize_leaves_a_failed_check_showing(tajo, watch, instance):
    tajo.documents["acme"]["alerts"] = []
    tajo.publish()
    lifecycle.pause(tajo.services, CONTACTS)
    watch.once()
    job = watching_only(tajo.folder).resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(
        instance=instance, asset_selection=[sync_key(CONTACTS)], raise_on_error=False
    )
    shown = {each.check_name: each.passed for each in result.get_asset_check_evaluations()}
    assert shown == {topic: topic != "stopped" for topic in TOPICS}


def test_the_project_has_the_sensors_and_the_checks_that_alerts_link_to(tajo):
    project = tajo_definitions(tajo.folder).get_repository_def()
    assert {"zero_records_sensor", "silence_sensor"} < {each.name for each in project.sensor_defs}
    assert AssetCheckKey(sync_key(CONTACTS), "silence") in project.asset_graph.asset_check_keys
    page = Links("", None).run(Alert(CONTACTS, "silence", "", "", None))
    assert page == f"/assets/{sync_key(CONTACTS).to_user_string()}"
