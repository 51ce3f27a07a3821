import json
import os
import re
import signal
import socket
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests

from tajo_dagster.cli.serving import HOST, free_port
from tajo_dagster_tests.cli.docs import ROOT, commands
from tajo_dagster_tests.defs.deployment import free_port as unused_port
from tajo_dagster_tests.harness import consenting, wait_until


@pytest.fixture
def installed(tmp_path):
    """The built wheel, unpacked outside the checkout and ahead of it on the path."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    [points] = (tmp_path / "site").glob("*.dist-info/entry_points.txt")
    assert "tajo = tajo_dagster.cli:main" in points.read_text()
    return tmp_path / "site"


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                found.append(process)
    return found


def test_the_demo_runs_from_a_wheel_apart_from_real_syncs(installed, bare, tajo, tmp_path):
    home, log = tmp_path / "home", tmp_path / "demo.log"
    (tmp_path / ".env").write_text(f"TAJO_DATABASE_URL={tajo.database.url}\nDEMO_BREVO_KEY=real")
    env = os.environ | {"PYTHONPATH": str(installed), "TAJO_SYNCS": str(tajo.folder)}
    program = [sys.executable, "-m", "tajo_dagster"]

    def ask(line):
        command = [*program, *line.split()]
        return subprocess.run(
            command, env=env, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def watch(look):
        return wait_until(lambda: demo.poll() is not None or look(), seconds=150, every=1)

    with log.open("w") as output:
        demo = subprocess.Popen([*program, "demo"], env=env, stdout=output, stderr=output)
    try:
        address = watch(lambda: re.search(r"running at (\S+)", log.read_text()))
        assert demo.poll() is None, log.read_text()
        assert requests.get(f"{address[1]}/server_info", timeout=100).ok
        watch(lambda: json.loads(ask("--demo status demo/contacts --json"))[0]["last_success"])
        states = {each["sync"]: each["state"] for each in json.loads(ask("--demo status --json"))}
        names = ("contacts", "orders", "products", "categories")
        assert states == {f"demo/{name}": "published" for name in names}
        assert "already running" in bare("demo", code=2).err
        for line in commands("commands.md", on_demo=True):
            ask(line)
        assert len(working_in(home)) > 4
    finally:
        demo.send_signal(signal.SIGINT)
        demo.wait()
    assert (demo.returncode, working_in(home)) == (0, [])
    assert tajo.sql("SELECT name FROM syncs") == []
    assert "not running" in bare("--demo status", code=2).err


@pytest.mark.sandbox(customers=5)
def test_init_and_dev_from_a_wheel_lead_to_a_scheduled_run(installed, bare, box, tmp_path):
    env = os.environ | {"PYTHONPATH": str(installed)}
    (tmp_path / ".env").write_text(
        f"ACME_SHOPIFY_TOKEN={box.shop.access_token}\nACME_BREVO_KEY={box.brevo_key}"
    )
    program = [sys.executable, "-m", "tajo_dagster"]
    sandbox = f"--shopify-url {box.shopify_url} --brevo-url {box.brevo_url}"
    try:
        for line in (
            f"init --shop acme --list-id 7 --only contacts --sign-in token {sandbox}",
            "preview acme/contacts",
            "publish acme/contacts --yes",
        ):
            subprocess.run([*program, *line.split()], env=env, check=True)
        with subprocess.Popen([*program, "dev", "--port", str(unused_port())], env=env) as dev:
            try:
                wait_until(lambda: dev.poll() is not None or box.brevo.mailable(7), 150, every=1)
                wait_until(lambda: box.brevo.mailable(7) == consenting(box.shop))
            finally:
                dev.send_signal(signal.SIGINT)
    finally:
        bare("stop-database")
    assert (dev.returncode, working_in(tmp_path / "home")) == (0, [])


def test_a_busy_port_is_avoided_or_named(cli, monkeypatch):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("tajo_dagster.cli.serving.USUAL_PORT", port)
        assert free_port(None) != port
        assert f"Port {port} is in use" in cli(f"dev --port {port}", code=2).err


def test_dev_needs_a_sync(bare):
    assert "tajo init" in bare("dev", code=2).err
