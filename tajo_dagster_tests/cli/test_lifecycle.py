import json
import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from tajo_dagster.store.leases import Lease
from tajo_dagster_tests.harness import CONTACTS, consenting, wait_until

TAJO = [sys.executable, "-m", "tajo_dagster"]


def state(cli):
    [status] = json.loads(cli(f"status {CONTACTS} --json").out)
    return status["state"], status["last_error"]


@pytest.mark.sandbox(customers=30)
def test_each_exit_code_along_a_syncs_life(cli, tajo, box):
    assert "draft" in cli(f"run {CONTACTS}", code=3).err
    assert "tajo preview" in cli(f"publish {CONTACTS} --yes", code=3).err
    preview = cli(f"preview {CONTACTS}").out
    assert f"{len(consenting(box.shop))} contacts will join the list" in preview
    assert sum(email in preview for email in consenting(box.shop)) == 5
    assert "--yes" in cli(f"publish {CONTACTS}", code=3).err
    assert (state(cli), tajo.writes()) == (("draft", None), [])

    cli(f"publish {CONTACTS} --yes")
    with closing(Lease(tajo.database, CONTACTS, timedelta(minutes=1))) as lease:
        lease.take(gives_way=False)
        assert "Another run" in cli(f"run {CONTACTS}", code=4).err
    box.faults.switch("bad-key")
    assert "API key" in cli(f"run {CONTACTS} --as-schedule", code=1).err
    assert "API key" in state(cli)[1]
    box.faults.clear()
    assert f"{len(consenting(box.shop))} written" in cli(f"run {CONTACTS} --as-schedule").out
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert state(cli) == ("published", None)

    cli(f"pause {CONTACTS}")
    assert "paused" in cli(f"run {CONTACTS}", code=3).err
    assert state(cli)[0] == "paused"
    cli(f"publish {CONTACTS} -y")
    tajo.edit(fields={"LOCALE": "locale"})
    assert state(cli)[0] == "draft"
    preview = cli(f"preview {CONTACTS}").out
    assert "Attribute LOCALE is added" in preview
    assert "Publishing creates in Brevo:\n  attribute LOCALE" in preview


@pytest.mark.parametrize(("answer", "code", "after"), [("n", 3, "draft"), ("y", 0, "published")])
@pytest.mark.sandbox(customers=3)
def test_publish_asks_on_a_terminal(cli, tajo, answer, code, after):
    tajo.preview()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    done = subprocess.run([*TAJO, "publish", CONTACTS], stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert b"will join the list" in done.stdout
    assert (done.returncode, state(cli)[0]) == (code, after)


@pytest.mark.sandbox(customers=10)
def test_reconcile_reports_exports_and_repairs(cli, tajo, box, tmp_path):
    tajo.publish()
    tajo.run()
    edited, deleted, *_ = sorted(consenting(box.shop))
    box.clock.advance(minutes=1)
    box.brevo.edit_contact(edited, attributes={"FIRSTNAME": "Other"})
    box.brevo.delete_contact(deleted)
    assert "--repair" in cli(f"reconcile {CONTACTS} --csv found.csv", code=1).out
    kinds = [row.split(",")[1] for row in (tmp_path / "found.csv").read_text().splitlines()[1:]]
    assert sorted(kinds) == ["different", "missing"]
    cli(f"reconcile {CONTACTS} --repair")
    assert box.brevo.contact(edited).attributes["FIRSTNAME"] != "Other"
    assert box.brevo.contact(deleted) is None
    cli(f"reconcile {CONTACTS} --repair --revive-deleted")
    assert box.brevo.mailable(7) == consenting(box.shop)


@pytest.mark.sandbox(customers=10)
def test_a_hold_shows_in_status_and_is_released_by_its_name(cli, tajo, box):
    tajo.publish()
    tajo.run()
    newcomers = [box.shop.add_customer(email=f"new{n}@example.com") for n in range(501)]
    tajo.run()
    command = cli("status").out.partition("To let it through: tajo ")[2].splitlines()[0]
    assert command in cli("explain", CONTACTS, newcomers[0].id).out
    assert "join-501" in cli(f"release {CONTACTS} wrong", code=2).err
    cli(command)
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.sandbox(customers=5)
def test_a_signal_ends_a_run_as_cancelled(cli, tajo, box, number):
    tajo.publish()
    reading, done = threading.Event(), threading.Event()
    box.faults.add("shopify", times=1, before=lambda _: (reading.set(), done.wait(100)))
    with subprocess.Popen([*TAJO, "run", CONTACTS], stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: reading.is_set() or run.poll() is not None)
        run.send_signal(number)
        said = run.communicate()[1]
    done.set()
    assert (run.returncode, "A person stopped this run" in said) == (1, True), said
    assert "Traceback" not in said
    [status] = json.loads(cli(f"status {CONTACTS} --json").out)
    assert (status["last_run"]["outcome"], status["failures"]) == ("cancelled", 0)


@pytest.mark.sandbox(customers=10, products=2, orders=8)
def test_past_orders_go_only_for_a_named_range(cli, tajo, box):
    tajo.publish("acme/orders", buyers="all")
    assert "--since" in cli("run acme/orders", code=2).err
    assert "Nothing was written" in cli("run acme/orders --all --dry-run").out
    assert not box.brevo.orders
    cli("run acme/orders --limit 2")
    assert len(box.brevo.orders) == 2


@pytest.mark.parametrize("arguments", [["--help"], ["status", "--json"]])
def test_looking_imports_nothing_heavy(cli, arguments):
    command = [sys.executable, "-X", "importtime", *TAJO[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"dagster", "pandas", "apprise", "tajo_dagster.sandbox"}
