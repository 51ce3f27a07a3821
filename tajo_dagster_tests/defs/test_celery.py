import shutil
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from dagster import DagsterRunStatus as Run

from tajo_dagster_tests.defs.deployment import deployed, free_port

DEPLOY = Path(__file__).parents[2] / "deploy"
LAUNCHER = DEPLOY / "celery.yaml"
COMPOSED = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["worker"]["command"]
WORKER = f"{COMPOSED} --concurrency 1"


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_a_second_worker_finishes_what_a_killed_one_began(cluster, tmp_path):
    with deployed(cluster, tmp_path) as live:
        live.add("far", customers=40, is_new=True, retry_waits=["1s"])
        first_write = live.hold_first_write("far")
        port = free_port()
        redis = f"redis://127.0.0.1:{port}"
        live.env |= {"CELERY_BROKER_URL": redis, "CELERY_RESULT_BACKEND": redis}
        settings = Path(live.env["DAGSTER_HOME"], "dagster.yaml")
        settings.write_text(settings.read_text().partition("\n")[2] + LAUNCHER.read_text())

        live.start(
            "redis", "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""
        )
        for name in ("one", "two"):
            live.start(name, sys.executable, "-m", *WORKER.split(), "--hostname", name)
        live.start_daemon()
        live.wait(first_write.is_set)

        busy = live.worker_of(live.runs("far")[0])
        [host] = [n for n, it in live.processes.items() if psutil.Process(it.pid) == busy.parent()]
        live.kill(host)

        assert [run.status for run in live.finished("far", 2)] == [Run.FAILURE, Run.SUCCESS]
        [survivor] = {"one", "two"} - {host}
        assert live.runs("far")[1].run_id in (tmp_path / f"{survivor}.log").read_text()
        live.assert_delivered_once("far")
