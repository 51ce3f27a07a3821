"""Dagster's real processes on a sandbox, with one shop and one Brevo account per workspace."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
import pytest
from dagster import RunsFilter
from dotenv import set_key

from tajo_dagster.defs.instance import open_instance, prepare_home
from tajo_dagster.defs.keys import SYNC_TAG
from tajo_dagster.operations import tickets
from tajo_dagster.sandbox import Sandbox
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.migrate import open_database
from tajo_dagster_tests.harness import SYNCS, Tajo, consenting, wait_until

NEVER = "0 0 29 2 *"
PATIENCE = 180


def page(instance, key):
    """The metadata that an asset's Overview shows."""
    event = instance.get_latest_materialization_event(key)
    return event and {name: it.value for name, it in event.asset_materialization.metadata.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Deployment:
    def __init__(self, tajo, folder):
        self.tajo, self.box, self.folder = tajo, tajo.box, folder
        self.env = prepare_home()
        self.instance = open_instance()
        self.shops, self.accounts, self.processes, self.gates = {}, {}, {}, []

    def add(self, name, customers=12, *, is_new=False, **policy):
        """A published contact sync. Unless `is_new`, only its schedule or a test starts it."""
        shop = self.shops[name] = self.box.add_shop(name, customers=customers)
        account = self.accounts[name] = self.box.add_brevo_account(name)
        contacts = SYNCS["contacts"] | {"policy": {"schedule": NEVER} | policy}
        self.tajo.add_workspace(shop, {"contacts": contacts}, account)
        self.tajo.publish(f"{name}/contacts")
        if not is_new:
            self.tajo.sql(
                "UPDATE publications SET at = at - interval '61 minutes' WHERE sync = %(sync)s",
                sync=f"{name}/contacts",
            )

    def start(self, name, *command):
        log = self.folder / f"{name}.log"
        with log.open("ab") as output:
            self.processes[name] = subprocess.Popen(
                command,
                env=os.environ | self.env,
                cwd=self.env["DAGSTER_HOME"],
                stdout=output,
                stderr=output,
            )

    def start_daemon(self):
        self.start("daemon", sys.executable, "-m", "dagster._daemon", "run")

    def kill(self, name):
        """SIGKILL the process and all that it started, as a power cut would."""
        process = self.processes.pop(name)
        process.send_signal(signal.SIGSTOP)
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()

    def close(self):
        for gate in self.gates:
            gate.set()
        for name in list(self.processes):
            self.kill(name)
        self.instance.dispose()

    def tick(self, name):
        """Queue what a tick of the schedule queues, without waiting for the minute to turn."""
        sync = self.tajo.services.sync(f"{name}/contacts")
        request = Request("scheduled")
        return tickets.issue(self.tajo.database, sync, request, queued=True, launched=False)

    def hold_first_write(self, name):
        """Brevo applies the workspace's next write but does not answer. Returns that event."""
        applied, gate, key = threading.Event(), threading.Event(), self.accounts[name].api_key
        self.gates.append(gate)
        self.box.faults.add(
            "brevo",
            method="POST",
            when=lambda request: request.headers.get("api-key") == key,
            times=1,
            after=lambda request: (applied.set(), gate.wait(PATIENCE)),
        )
        return applied

    def attempts(self, name, kind="scheduled"):
        """The number and outcome of each finished attempt."""
        return self.tajo.sql(
            "SELECT number, outcome FROM attempts WHERE sync = %(sync)s AND kind = %(kind)s "
            "AND state = 'done' ORDER BY finished_at",
            sync=f"{name}/contacts",
            kind=kind,
        )

    def runs(self, name, job=None):
        """Oldest first."""
        sync = f"{name}/contacts"
        wanted = RunsFilter(job_name=job or f"{name}__contacts", tags={SYNC_TAG: sync})
        return self.instance.get_runs(wanted, ascending=True)

    def finished(self, name, count, job=None):
        def found():
            runs = [run for run in self.runs(name, job) if run.is_finished]
            return runs if len(runs) >= count else None

        return self.wait(found)

    def worker_of(self, run):
        log = " ".join(entry.message for entry in self.instance.all_logs(run.run_id))
        return psutil.Process(int(re.search(r"Started process for run \(pid: (\d+)", log)[1]))

    def wait(self, condition):
        return wait_until(condition, PATIENCE, every=0.5)

    def writes(self, name):
        return self.accounts[name].journal.writes(actor="api", entity="contact")

    def assert_delivered_once(self, name):
        wanted = consenting(self.shops[name])
        assert self.accounts[name].mailable(7) == wanted
        assert len(self.writes(name)) == len(wanted) > 0


@contextmanager
def deployed(cluster, folder, **sizes):
    """Secrets are in a `.env` file, as on a laptop."""
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        url = cluster.create_database(folder.name, template="migrated")
        patch.setenv("TAJO_DATABASE_URL", url)
        patch.setenv("TAJO_HOME", str(folder / "home"))
        patch.setenv("TAJO_SYNCS", str(folder / "syncs"))
        patch.chdir(folder)
        tajo = Tajo(
            stack.enter_context(Sandbox(**sizes)),
            stack.enter_context(closing(open_database(url))),
            folder / "syncs",
            lambda name, value: set_key(folder / ".env", name, value),
        )
        yield stack.enter_context(closing(Deployment(tajo, folder)))
