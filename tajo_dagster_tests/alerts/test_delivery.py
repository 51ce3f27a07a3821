"""An alert arrives once, in order, whatever happens to the watcher, a route or Postgres."""

import logging
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tajo_dagster.alerts import heartbeat, outbox
from tajo_dagster.alerts.judging import judge
from tajo_dagster.alerts.kinds import TOPICS
from tajo_dagster.alerts.routes import send_test
from tajo_dagster.operations import lifecycle
from tajo_dagster.rules import load_workspaces
from tajo_dagster_tests.alerts.watching import age, route
from tajo_dagster_tests.harness import CONTACTS, wait_until

PAUSED, RESUMED = f"+paused {CONTACTS}", f"-paused {CONTACTS}"


@pytest.fixture
def paused(tajo, watch):
    tajo.publish()
    lifecycle.pause(tajo.services, CONTACTS)


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


def test_watchers_at_once_send_one_message(watch, hook, paused):
    with ThreadPoolExecutor(4) as watchers:
        reports = list(watchers.map(lambda _: watch.once(), range(4)))
    assert hook.told() == [PAUSED]
    assert sum(len(report.started) for report in reports) == 1
    assert [report.exit_code for report in reports] == [0] * 4


def test_an_alert_survives_a_watcher_killed_while_sending(tajo, watch, hook, paused):
    tajo.setenv("TAJO_SYNCS", str(tajo.folder))
    hook.before = lambda: watcher.kill() or 503
    program = "from tajo_dagster.alerts.watch import watch_once; watch_once()"
    with subprocess.Popen([sys.executable, "-c", program]) as watcher:
        assert watcher.wait() == -9
    assert (len(hook.calls), hook.told()) == (1, [])
    hook.before = lambda: None
    wait_until(lambda: watch.once().delivered)
    assert watch.news() == ["+paused"]


def test_a_dead_route_gets_its_messages_later_in_order(tajo, watch, hook, webhooks, paused):
    dead = webhooks()
    dead.status = 500
    route(tajo, "ACME_CHAT_URL", dead.url)
    watch.once()
    tajo.publish()
    report = watch.once()
    assert (report.exit_code, report.pending, hook.news()) == (1, 2, [PAUSED, RESUMED])
    assert "ACME_CHAT_URL" in report.problems[0]

    outbox.deliver(tajo.database, backs_off=True)
    assert len(dead.calls) == 2
    age(tajo, "00:16")
    outbox.deliver(tajo.database, backs_off=True)
    assert len(dead.calls) == 3
    watch.once()
    assert hook.news() == ["+dead-route acme"]

    dead.status = 200
    watch.once()
    assert watch.news() == ["-dead-route acme"]
    assert dead.told() == [PAUSED, RESUMED]


def test_a_route_that_hangs_delays_no_other(tajo, watch, hook, webhooks, paused):
    other, answer = webhooks(), threading.Event()
    hook.before = lambda: answer.wait(60) and None
    other.before = answer.set
    tajo.setenv("TAJO_ALERT_URL", other.url)
    assert watch.once().problems == []
    assert hook.told() == other.told() == [PAUSED]


def test_the_outbox_is_bounded(tajo, watch, hook, paused, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_PER_ROUTE", 1)
    hook.status = 500
    watch.once()
    tajo.publish()
    report = watch.once()
    assert (report.pending, "Dropped the 1 oldest" in report.problems[0]) == (1, True)
    age(tajo, "8 days")
    assert outbox.deliver(tajo.database, backs_off=False).pending == 0


def test_removing_a_dead_route_drops_its_messages(tajo, watch, hook, paused):
    hook.status = 500
    assert watch.once().pending == 1
    tajo.documents["acme"]["alerts"] = []
    tajo.save()
    report = watch.once()
    assert (report.pending, report.exit_code) == (0, 0)


def test_each_workspace_has_its_own_routes_and_one_url_hears_once(
    tajo, box, watch, webhooks, paused
):
    theirs = webhooks()
    tajo.add_workspace(box.add_shop("second"))
    route(tajo, "SECOND_URL", theirs.url, "second")
    tajo.publish("second/contacts")
    tajo.setenv("TAJO_ALERT_URL", watch.hook.url)
    assert watch.news() == ["+paused"]
    assert theirs.calls == []


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("", "is not set"),
        ("nothing://s3cret-path", "not an Apprise URL"),
        ("json://127.0.0.1:{port}/s3cret-path", "did not take"),
    ],
)
def test_a_bad_route_is_named_and_its_url_kept_secret(
    tajo, watch, paused, caplog, closed_port, url, said
):
    caplog.set_level(logging.DEBUG)
    tajo.setenv("ACME_ONCALL_URL", url.format(port=closed_port))
    report = watch.once()
    [problem] = report.problems
    assert "ACME_ONCALL_URL" in problem
    assert said in problem
    stored = tajo.sql("SELECT outbox::text FROM outbox")
    assert len(stored) == 1
    assert "s3cret" not in f"{report} {stored} {caplog.text}"


def test_nothing_but_the_route_is_called(tajo, watch, hook, monkeypatch):
    called, resolve = [], socket.getaddrinfo

    def noting(host, port, *rest):
        called.append(f"{host}:{port}")
        return resolve(host, port, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", noting)
    workspace = load_workspaces(tajo.folder).workspaces["acme"]
    assert send_test(workspace) == [("ACME_ONCALL_URL", None)]
    assert hook.received[0]["title"] == "TEST: alerts for acme arrive here"
    hook.status = 307
    assert send_test(workspace)[0].problem
    assert (called, hook.calls) == ([hook.address] * 2, ["/s3cret-path"] * 2)


def test_a_recovery_resolves_its_pagerduty_incident(tajo, watch, hook, paused, monkeypatch):
    from apprise.plugins import pagerduty

    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", f"http://{hook.address}/")
    tajo.setenv("ACME_ONCALL_URL", "pagerduty://integration@key")
    watch.once()
    tajo.publish()
    watch.once()
    start, end = hook.received
    assert (start["event_action"], end["event_action"]) == ("trigger", "resolve")
    assert start["dedup_key"] == end["dedup_key"]
    assert "images" not in start


def test_the_heartbeat_follows_each_complete_pass(tajo, watch, webhooks):
    monitor = webhooks()
    tajo.setenv("TAJO_HEARTBEAT_URL", f"http://{monitor.address}/s3cret")
    watch.once()
    for topic in TOPICS:
        heartbeat.beat(tajo.database)
        assert len(monitor.calls) == 1
        judge(tajo.database, tajo.folder, [topic])
    heartbeat.beat(tajo.database)
    assert len(monitor.calls) == 2
    monitor.status = 404
    assert watch.once().problems == ["TAJO_HEARTBEAT_URL answered with 404. Check the URL."]


def test_unreachable_postgres_is_told_once_without_it(tajo, watch, hook, webhooks, closed_port):
    monitor = webhooks()
    tajo.setenv("TAJO_HEARTBEAT_URL", f"http://{monitor.address}/")
    tajo.setenv("TAJO_DATABASE_URL", f"postgresql://tajo:s3cret@127.0.0.1:{closed_port}/tajo")
    for hook.status in (500, 200, 200):
        report = watch.once()
        assert (report.exit_code, report.open[0].condition) == (1, "postgres-unreachable")
    assert (hook.news(), monitor.calls) == (["+postgres-unreachable Tajo"], [])
    assert "cannot reach Postgres" in report.lines()[0]
    assert "s3cret" not in f"{report} {hook.received}"
    tajo.setenv("TAJO_DATABASE_URL", tajo.database.url)
    assert watch.news() == ["-postgres-unreachable Tajo"]
