"""Real worker processes, and the means to catch one at a chosen moment from outside."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

import psutil
import requests

from tajo_dagster.operations.runs import work
from tajo_dagster.operations.services import Services
from tajo_dagster.store.attempts import Attempts
from tajo_dagster.store.migrate import open_database
from tajo_dagster_tests.harness import wait_until

# Forking from a process that has done the imports saves most of a crash test's time.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "pytest"])

PATIENCE = 60


def _work(environment, url, folder, ticket, results, prepare):
    os.environ.update(environment)
    if prepare:
        prepare()
    database = open_database(url)
    results.send(work(Services(database, folder), Attempts(database).get(ticket)))


class Worker:
    """Makes one attempt. `prepare` is called in the new process first."""

    def __init__(self, tajo, ticket, prepare=None):
        self._results, theirs = _processes.Pipe(duplex=False)
        where = (dict(os.environ), tajo.database.url, tajo.folder)
        self._process = _processes.Process(target=_work, args=(*where, ticket.id, theirs, prepare))
        with theirs:
            self._process.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.join()
        self._process.close()
        self._results.close()

    def run_into(self, hold):
        wait_until(lambda: hold.is_reached() or self.has_ended(), every=0.01)
        assert hold.is_reached(), f"the worker ended before it was caught: {self.summary().message}"

    def kill(self):
        self._process.kill()
        self._process.join()
        assert self._process.exitcode == -signal.SIGKILL, "the worker ended before the kill"

    def freeze(self):
        process = psutil.Process(self._process.pid)
        process.suspend()
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED, every=0.005)

    def wake(self):
        psutil.Process(self._process.pid).resume()

    def has_ended(self):
        return self._results.poll()

    def summary(self):
        assert self._results.poll(PATIENCE), "the worker never ended"
        return self._results.recv()


class Hold(NamedTuple):
    is_reached: Callable[[], bool]
    release: Callable[[], object]


@contextmanager
def held_call(box, vendor, moment, **which):
    """Holds matching calls `before` or `after` they apply, until released."""
    arrived, released = threading.Event(), threading.Event()

    def hold(request):
        arrived.set()
        released.wait(PATIENCE)

    fault = box.faults.add(vendor, **which, **{moment: hold})
    try:
        yield Hold(arrived.is_set, released.set)
    finally:
        released.set()
        box.faults.clear(fault)


@contextmanager
def held_statement(database, event, table, condition="true", *, at_commit=False):
    """A trigger holds matching statements until released."""
    with closing(database.dedicated()) as session:
        session.execute(
            f"""
            SELECT pg_advisory_lock(1);
            CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END $$;
            CREATE CONSTRAINT TRIGGER hold AFTER {event} ON {table}
                INITIALLY {"DEFERRED" if at_commit else "IMMEDIATE"}
                FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION hold();
            """
        )
        waiting = (
            "SELECT pid FROM pg_stat_activity WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        )
        release = partial(session.execute, "SELECT pg_advisory_unlock_all()")
        yield Hold(lambda: bool(session.execute(waiting)), release)
        release()
        session.execute("DROP FUNCTION hold CASCADE")


def wait_out_the_dead(tajo, sync):
    """Until Postgres has noticed a worker's death, and Brevo has dealt with its last calls."""
    wait_until(lambda: not tajo.database.value("leases.is_held", sync=sync), every=0.005)
    # Connections are accepted in turn, so none of the worker's is still queued after this one.
    requests.get(tajo.box.brevo_url, timeout=PATIENCE).close()
    wait_until(lambda: not tajo.box.open_connections, every=0.005)
