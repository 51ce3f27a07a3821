"""Starts and steers the demo."""

import json
import os
import shutil
import sys
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from string import Template

import requests

from tajo_dagster.cli import output, serving
from tajo_dagster.cli.demo import home, pager
from tajo_dagster.errors import TajoError, UsageError
from tajo_dagster.local.postgres import Cluster
from tajo_dagster.local.processes import Supervisor
from tajo_dagster.operations import lifecycle, previews, tickets
from tajo_dagster.operations.services import Services
from tajo_dagster.rules import load_workspaces
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.migrate import open_database

_SHOP = ("--shop=demo", "--customers=500", "--products=40", "--collections=6", "--orders=300")
_TOUR = """
Four syncs run every minute on a shop that keeps changing. Alerts print here.
In a second terminal, try:

  {tajo} --demo status
  {tajo} --demo run demo/orders --all
      Backfills a month of orders. The UI has a job for it too.
  {tajo} demo --fault brevo-down
      Runs fail and retry. In about three minutes the syncs pause themselves, and alert.
  {tajo} demo --fault off
  {tajo} --demo publish demo/contacts
      Only a person resumes a paused sync.

Ctrl-C stops everything."""


def run(port: int | None) -> None:
    place, port = home.folder(), serving.free_port(port)
    with pager.listening() as oncall, serving.supervising(place, "The demo") as supervisor:
        output.say("Starting Postgres, the stand-in shop and Brevo, and Dagster.")
        home.enter(place)
        cluster = _fresh_cluster(place)
        supervisor.on_stop(cluster.stop)
        supervisor.on_stop(lambda: (place / ".env").unlink(missing_ok=True))
        cluster.start()
        sandbox = _start_sandbox(supervisor, place)
        settings = {
            "TAJO_DATABASE_URL": cluster.url(),
            "TAJO_UI_URL": f"http://{serving.HOST}:{port}",
            "DEMO_SHOPIFY_TOKEN": sandbox["shopify_token"],
            "DEMO_BREVO_KEY": sandbox["brevo_key"],
            "DEMO_ONCALL_URL": oncall,
            "DEMO_CONTROL_URL": sandbox["control_url"],
        }
        _write_workspace(place, sandbox)
        home.announce(place, settings)
        _publish_all(cluster)
        address = serving.serve(supervisor, port)
        output.say(f"\nThe demo is running at {address}", "bold green")
        for line in _TOUR.format(tajo=_how_to_call()).split("\n"):
            output.say(line)
        supervisor.wait()


def switch(fault: str) -> None:
    """Put this fault in place of any other."""
    home.join()
    url = f"{os.environ['DEMO_CONTROL_URL']}/faults"
    try:
        names = requests.get(url, timeout=10).json()
        requests.post(
            url, json={name: name == fault for name in names}, timeout=10
        ).raise_for_status()
    except requests.RequestException:
        raise UsageError("The demo does not answer. Start it again with tajo demo.") from None
    if fault == "off":
        output.say("No fault is on. Resume a paused sync with: tajo --demo publish demo/contacts")
    else:
        output.say(f"{fault} is on, and the next runs will meet it. End it: tajo demo --fault off")


def _fresh_cluster(place: Path) -> Cluster:
    """The stand-ins forget everything when they stop, so Tajo's records have to go as well."""
    if place.exists():
        Cluster(place / "postgres").stop()
        shutil.rmtree(place)
    place.mkdir(mode=0o700)
    return Cluster(place / "postgres", durable=False)


def _start_sandbox(supervisor: Supervisor, place: Path) -> dict[str, str]:
    log = place / "sandbox.log"
    command = [sys.executable, "-m", "tajo_dagster.sandbox", *_SHOP, "--busy"]
    supervisor.start("sandbox", command, cwd=place, log=log)
    if not supervisor.wait_until(lambda: log.read_text().endswith("}\n"), serving.START_SECONDS):
        raise TajoError(f"The sandbox did not start. See {log}.")
    details: dict[str, str] = json.loads(log.read_text().splitlines()[-1])
    return details


def _write_workspace(place: Path, sandbox: dict[str, str]) -> None:
    name = f"{home.WORKSPACE}.yaml"
    text = Template(files(__package__).joinpath(name).read_text()).substitute(sandbox)
    (place / "syncs").mkdir()
    (place / "syncs" / name).write_text(text)


def _publish_all(cluster: Cluster) -> None:
    with closing(open_database(cluster.url())) as database:
        services = Services(database)
        for sync in load_workspaces().syncs.values():
            previews.preview(services, sync.id)
            lifecycle.publish(services, sync.id, lambda preview: True)
            # The daemon launches this at once, where the first tick could be a minute away.
            tickets.issue(database, sync, Request("scheduled"), queued=True, launched=False)


def _how_to_call() -> str:
    """`make demo` leaves its virtual environment off the path."""
    program = Path(sys.executable).with_name("tajo")
    if shutil.which("tajo"):
        return "tajo"
    return os.path.relpath(program) if program.is_relative_to(Path.cwd()) else str(program)
