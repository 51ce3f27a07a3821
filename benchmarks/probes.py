"""Work that has no `tajo` command. It runs in a stand's environment and answers in JSON."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import yaml

from tajo_dagster.local.database_url import database_url
from tajo_dagster.operations import lifecycle, previews, tickets
from tajo_dagster.operations.services import Services
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.migrate import open_database

ANSWER = "Answer: "
_COORDINATORS = "dagster._core.run_coordinator"
TICKS = 3
PATIENCE_SECONDS = 120


def prune(services: Services) -> None:
    services.database.rows("records.prune")


def publish(services: Services, *syncs: str) -> None:
    for sync in syncs:
        previews.preview(services, sync)
        lifecycle.publish(services, sync, lambda preview: True)


def load(services: Services) -> int:
    """Build all that a code server builds. Returns the number of schedules."""
    from tajo_dagster.definitions import defs

    repository = defs.get_repository_def()
    repository.load_all_definitions()
    return len(repository.schedule_defs)


def tick(services: Services) -> dict[str, list[float]]:
    """The seconds of each sensor's first few ticks, each from the cursor of the last."""
    from dagster import build_sensor_context

    from tajo_dagster.definitions import defs
    from tajo_dagster.defs.instance import open_instance

    repository = defs.get_repository_def()
    repository.load_all_definitions()
    seconds: dict[str, list[float]] = {}
    with open_instance() as instance:
        for sensor in repository.sensor_defs:
            cursor = None
            for _ in range(TICKS):
                began = time.perf_counter()
                with build_sensor_context(
                    instance, cursor, repository_def=repository, resources=defs.resources
                ) as context:
                    cursor = sensor.evaluate_tick(context).cursor
                seconds.setdefault(sensor.name, []).append(time.perf_counter() - began)
    return seconds


def launch(services: Services, sync_id: str) -> float:
    """Launch a scheduled run past the queue. Returns the seconds from its launch to its end."""
    from dagster import DagsterEventType

    from tajo_dagster.defs.instance import open_instance, prepare_home
    from tajo_dagster.defs.keys import TICKET_TAG, sync_job_name

    settings = prepare_home()
    home, sync = Path(settings["DAGSTER_HOME"]), services.sync(sync_id)
    config = yaml.safe_load((home / "dagster.yaml").read_text())
    config["run_coordinator"] = {"module": _COORDINATORS, "class": "DefaultRunCoordinator"}
    config.pop("concurrency")
    (home / "dagster.yaml").write_text(yaml.safe_dump(config))
    ticket = tickets.issue(services.database, sync, Request("scheduled"), queued=True)
    assert ticket
    options = ["--job", sync_job_name(sync_id), "--tags", json.dumps({TICKET_TAG: ticket.id})]
    dagster = Path(sys.executable).with_name("dagster")
    with open_instance() as instance:
        subprocess.run(
            [dagster, "job", "launch", *options], cwd=home, env=os.environ | settings, check=True
        )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (run := instance.get_runs(limit=1)[0]).is_finished:
            if time.monotonic() > deadline:
                sys.exit(f"The launched run has not ended after {PATIENCE_SECONDS} s.")
            time.sleep(0.2)
        if not run.is_success:
            sys.exit(f"The launched run ended as {run.status.value}.")
        ends = {DagsterEventType.RUN_STARTING, DagsterEventType.RUN_SUCCESS}
        first, last = instance.all_logs(run.run_id, of_type=ends)
    return last.timestamp - first.timestamp


if __name__ == "__main__":
    with closing(open_database(database_url())) as database:
        print(ANSWER + json.dumps(globals()[sys.argv[1]](Services(database), *sys.argv[2:])))
