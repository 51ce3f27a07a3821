"""The real UI in headless Chromium, as an engineer, an analyst and on-call use it."""

import shutil
import socket
import sys
from datetime import timedelta

import pytest
from dagster import DagsterRunStatus as Run
from dagster import RunsFilter
from playwright.sync_api import expect, sync_playwright

from tajo_dagster.defs.keys import LONG_WORK_TAG
from tajo_dagster.defs.terminal import run_in_terminal
from tajo_dagster_tests.defs.deployment import NEVER, PATIENCE, deployed, free_port

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ORDERS = "acme/orders"
pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"),
]


@pytest.fixture(scope="module")
def live(cluster, tmp_path_factory):
    with deployed(cluster, tmp_path_factory.mktemp("browser")) as live:
        live.tajo.publish(ORDERS, policy={"schedule": NEVER})
        live.tajo.run(ORDERS)
        live.add("steady")
        live.add("failing", pause_after=1)
        live.accounts["failing"].rotate_key()
        run_in_terminal(live.tajo.services, live.tajo.ticket("failing/contacts"))
        (live.tajo.folder / "typo.yaml").write_text("'![x](http://127.0.0.1:9/x.png)': 1")
        live.tick("steady")
        live.port = free_port()
        webserver = ["dagster_webserver", "--host", "127.0.0.1", "--port", str(live.port)]
        live.start("webserver", sys.executable, "-m", *webserver)
        live.start_daemon()
        live.wait(lambda: answers(live.port))
        yield live


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def tab(live):
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[loopback_only])
        opened = browser.new_page(
            base_url=f"http://127.0.0.1:{live.port}", viewport={"width": 1400, "height": 1200}
        )
        opened.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        yield opened
        browser.close()


def shows(tab, text):
    expect(tab.get_by_text(text).first).to_be_visible()


def test_an_analysts_backfill_sends_its_range_muted_and_leaves_the_schedule(live, tab):
    shop, today = live.box.shop, live.box.shop.now()
    buyer = shop.add_customer(email="ann@example.com")
    orders = [shop.add_order(buyer, created_at=today - timedelta(days=n)) for n in (30, 20, 18, 5)]
    since, until = (f"{today - timedelta(days=days):%Y-%m-%d}" for days in (25, 10))
    watermark = live.tajo.cursor(ORDERS).watermark

    tab.goto("/locations/tajo/jobs/acme__orders__backfill/playground")
    shows(tab, "until is not included")
    editor = tab.locator(".CodeMirror").first
    form = editor.evaluate("editor => editor.CodeMirror.getValue()")
    filled = form.replace("since: ''", f"since: {since}").replace("until: ''", f"until: {until}")
    editor.evaluate("(editor, text) => editor.CodeMirror.setValue(text)", filled)
    shows(tab, "No errors")
    tab.get_by_role("button", name="Launch Run").click()

    finished = RunsFilter(job_name="acme__orders__backfill", statuses=[Run.SUCCESS, Run.FAILURE])
    [run] = live.wait(lambda: live.instance.get_runs(finished))
    assert (run.status, run.tags[LONG_WORK_TAG]) == (Run.SUCCESS, "acme")
    assert set(live.box.brevo.orders) == {str(order.id) for order in orders[1:3]}
    assert [it for it in live.box.brevo.automations if it.trigger == "order"] == []
    assert live.tajo.cursor(ORDERS).watermark == watermark
    tab.goto(f"/runs/{run.run_id}")
    shows(tab, "2 written")


def test_re_execute_and_materialize_count_as_person_started(live, tab):
    [scheduled] = live.finished("steady", 1)
    watermark = live.tajo.cursor("steady/contacts").watermark

    tab.goto(f"/runs/{scheduled.run_id}")
    tab.get_by_role("button", name="Re-execute all").click()
    assert live.finished("steady", 2)[1].parent_run_id == scheduled.run_id

    tab.goto("/assets/steady/contacts")
    shows(tab, "unchanged")
    tab.get_by_role("button", name="Materialize").first.click()
    live.wait(lambda: len(live.attempts("steady", "person")) == 2)
    assert live.attempts("steady", "person") == [(1, "succeeded")] * 2
    assert live.tajo.cursor("steady/contacts").watermark == watermark
    live.assert_delivered_once("steady")


def test_on_call_gets_from_an_alerts_link_to_the_cause_and_the_fix(live, tab):
    tab.goto("/assets/failing/contacts")
    shows(tab, "Failed in")
    tab.get_by_role("link", name="failing / contacts / status").first.click()
    shows(tab, "Brevo does not accept the API key")
    shows(tab, "resume with tajo publish failing/contacts")


def test_a_broken_files_text_stays_text(live, tab):
    tab.goto("/assets/tajo/broken_files/typo")
    shows(tab, "![x](")
    assert tab.locator("img[src*='x.png']").count() == 0
