"""SIGKILL a real worker at every boundary of every flow, and see what the next run makes of it."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest

from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster_tests.harness import wait_until
from tajo_dagster_tests.proof.loads import LOADS, every_load
from tajo_dagster_tests.proof.workers import Worker, held_call, held_statement, wait_out_the_dead


class Boundary(NamedTuple):
    hold: Callable
    # How things must stand for a death to count as one at this boundary
    is_reserved: bool
    is_sent: bool


def at_write(moment, **fault):
    return lambda tajo, load: held_call(tajo.box, "brevo", moment, **load.writes, **fault)


def at_statement(*trigger):
    return lambda tajo, load: held_statement(tajo.database, *trigger)


def at_cursor(condition):
    return at_statement("UPDATE", "cursors", f"NEW.name = 'scheduled' AND {condition}")


QUEUED = {
    name: LOADS[name] for name in ("contacts-import-new", "contacts-import-edits", "orders-batch")
}
EXPORTED = {
    name: LOADS[name]
    for name in ("contacts-import-new", "orders-batch", "products-batch", "categories")
}
BOUNDARIES = {
    "after-read": Boundary(at_statement("INSERT", "deliveries"), False, False),
    "after-reserve": Boundary(at_write("before", drop=True), True, False),
    "after-send": Boundary(at_write("after"), True, True),
    "after-confirm": Boundary(at_statement("UPDATE", "deliveries"), True, True),
    "after-complete": Boundary(at_cursor("(NEW.open_pass -> 'is_read')::bool"), False, True),
    "before-cursor": Boundary(at_cursor("NEW.watermark > OLD.watermark"), False, True),
}


def export_everything():
    """For a worker's process, whose successor takes up the export from its cursor."""
    make = ShopifySource.__init__
    ShopifySource.__init__ = lambda it, client, what: make(it, client, replace(what, bulk_above=0))


def crash(work, boundary, prepare=None):
    tajo = work.tajo
    with boundary.hold(tajo, work.load) as hold, Worker(tajo, work.ticket(), prepare) as worker:
        worker.run_into(hold)
        worker.kill()
        hold.release()
        wait_out_the_dead(tajo, work.sync)
    assert bool(work.open_reservations()) == boundary.is_reserved
    assert bool(work.accepted_writes()) == boundary.is_sent
    assert work.watermark_now() == work.watermark


def crash_and_recover(work, boundary):
    crash(work, boundary)
    recover(work)


def recover(work):
    work.run()
    work.check()
    assert work.watermark_now() > work.watermark
    assert not work.open_reservations()


@pytest.mark.parametrize("boundary", BOUNDARIES.values(), ids=BOUNDARIES)
@every_load
def test_a_killed_worker_loses_nothing_and_writes_nothing_twice(tajo, load, boundary):
    crash_and_recover(load.prepare(tajo), boundary)


@pytest.mark.parametrize("boundary", BOUNDARIES.values(), ids=BOUNDARIES)
@pytest.mark.parametrize("load", EXPORTED.values(), ids=EXPORTED)
def test_a_worker_killed_in_an_export_loses_nothing(tajo, box, load, boundary):
    work = load.prepare(tajo)
    crash(work, boundary, prepare=export_everything)
    assert box.shop.downloads
    recover(work)


@pytest.mark.parametrize("load", QUEUED.values(), ids=QUEUED)
def test_a_dead_workers_write_that_brevo_still_has_queued_is_not_sent_again(tajo, box, load):
    work = load.prepare(tajo)
    box.brevo.quirks.import_seconds = box.brevo.quirks.order_batch_seconds = 20
    crash(work, BOUNDARIES["after-send"])
    work.run()
    work.check()


def crash_before_brevo_lists_the_order(tajo):
    work = LOADS["orders-live"].prepare(tajo)
    tajo.box.brevo.quirks.read_lag = 30
    crash(work, BOUNDARIES["after-send"])
    work.run()
    work.oracle.check_journal()
    work.oracle.check_orders(work.began, "consenting")


def test_an_order_that_brevo_does_not_list_yet_is_resent_muted(tajo, box):
    crash_before_brevo_lists_the_order(tajo)
    assert tajo.writes(entity="order", kind="batch", action="update")


@pytest.mark.usefixtures("on_call")
def test_sigterm_ends_a_run_with_its_outcome_recorded(tajo, box):
    work = LOADS["orders-live"].prepare(tajo)
    command = [Path(sys.executable).with_name("tajo"), "run", work.sync, "--as-schedule"]
    with (
        held_call(box, "brevo", "after", **work.load.writes) as hold,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as worker,
    ):
        wait_until(lambda: hold.is_reached() or worker.poll() is not None, seconds=120)
        worker.terminate()
        hold.release()
        said = worker.communicate()[0].decode()
    assert (worker.returncode, work.watermark_now()) == (1, work.watermark), said
    assert "stopped this run" in said
    assert not tajo.sql("SELECT id FROM attempts WHERE state <> 'done'")
    work.run()
    work.check()
