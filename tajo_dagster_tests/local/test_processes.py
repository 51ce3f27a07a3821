import signal
import subprocess
import sys

import psutil
import pytest

from tajo_dagster.errors import TajoError
from tajo_dagster.local.processes import Supervisor
from tajo_dagster_tests.harness import wait_until

# Ignores SIGTERM, and has a descendant in another session.
STUBBORN = """
import os, signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
stray = subprocess.Popen(["sleep", "200"], start_new_session=True)
print(os.getpid(), stray.pid, signal.getsignal(signal.SIGINT) != signal.SIG_IGN, flush=True)
stray.wait()
"""
PARENT = f"""
import signal, sys
from tajo_dagster.local.processes import Supervisor
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as after & in a script
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with Supervisor(grace_seconds=0.2) as supervisor:
    supervisor.on_stop(lambda: print("tidied"))
    supervisor.start("worker", [sys.executable, "-c", {STUBBORN!r}])
    supervisor.wait()
"""


def ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing_running(number):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child, stray, hears_ctrl_c = parent.stdout.readline().split()
        parent.send_signal(number)
        assert parent.wait() == 0
        assert (ended(child), ended(stray), hears_ctrl_c) == (True, True, b"True")
        assert parent.stdout.read() == b"tidied\n"


def test_a_dying_child_stops_its_orphans_and_the_others(tmp_path):
    log = tmp_path / "worker.log"
    before = signal.getsignal(signal.SIGTERM)
    with Supervisor(grace_seconds=0.2) as supervisor:
        other = supervisor.start("server", ["sleep", "200"])
        worker = supervisor.start("worker", [sys.executable, "-c", STUBBORN], log=log)
        assert supervisor.wait_until(lambda: log.read_text().endswith("\n"), timeout=60)
        assert not supervisor.wait_until(lambda: False, timeout=0)
        worker.kill()
        with pytest.raises(TajoError, match=r"The worker was killed by signal 9\. See .*log"):
            supervisor.wait()
    assert other.returncode == -signal.SIGTERM
    assert ended(log.read_text().split()[1])
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(TajoError, match="Cannot start the daemon"), Supervisor() as supervisor:
        supervisor.start("daemon", [tmp_path / "missing"])


def test_the_next_supervisor_stops_what_a_killed_one_left(tmp_path):
    roster = tmp_path / "pids"
    script = f"import pathlib\n{PARENT}".replace("0.2)", f"0.2, roster=pathlib.Path('{roster}'))")
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        child, stray, _ = parent.stdout.readline().split()
        wait_until(lambda: roster.exists() and roster.read_text())
        parent.kill()
    with subprocess.Popen(["sleep", "200"]) as bystander:
        roster.write_text(f"{roster.read_text()}{bystander.pid} 1.0\n")
        with Supervisor(roster=roster):
            wait_until(lambda: ended(child) and ended(stray))
        assert bystander.poll() is None
        bystander.kill()
