import os
import subprocess
import sys
from pathlib import Path

import pytest
from dagster import AssetKey, Definitions, asset, job, op

from tajo_dagster.defs import location
from tajo_dagster.defs.instance import prepare_home
from tajo_dagster.defs.keys import broken_file_key, sync_key
from tajo_dagster.defs.project import tajo_definitions

FILE = """
shopify: {shop: acme, access_token_env: UNSET_TOKEN, base_url: "http://127.0.0.1:9"}
brevo: {api_key_env: UNSET_KEY, base_url: "http://127.0.0.1:9/v3"}
syncs:
  contacts: {source: customers, list_id: 7}
"""
MORE = """
  orders: {source: orders}
  products: {source: products}
  categories: {source: collections}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TAJO_SYNCS", str(tmp_path))
    monkeypatch.setenv("TAJO_DATABASE_URL", "not a URL, so any use of it fails")
    (tmp_path / "acme-eu.yaml").write_text(FILE)
    return tmp_path


def outline(repository):
    repository.load_all_definitions()
    return {
        "assets": sorted(
            key.to_user_string() for key in repository.asset_graph.get_all_asset_keys()
        ),
        "jobs": sorted(job.name for job in repository.get_all_jobs()),
        "schedules": {it.name: it.cron_schedule for it in repository.schedule_defs},
        "sensors": sorted(it.name for it in repository.sensor_defs),
        "checks": set(repository.asset_graph.asset_check_keys),
    }


def test_what_the_ui_shows_loads_without_a_database_or_a_secret(folder):
    repository = tajo_definitions().get_repository_def()
    shown = outline(repository)
    assert shown["assets"] == ["acme-eu/contacts", "acme-eu/contacts/status"]
    assert shown["jobs"] == [
        "__ASSET_JOB",
        "acme_eu__contacts",
        "acme_eu__contacts__backfill",
        "tajo_cancel",
        "tajo_explain",
        "tajo_pause",
        "tajo_preview",
        "tajo_prune",
        "tajo_publish",
        "tajo_reconcile",
        "tajo_release",
        "tajo_sweep",
        "tajo_withdrawals",
    ]
    assert shown["schedules"] == {
        "acme_eu__contacts__schedule": "*/15 * * * *",
        "tajo_daily_sweep": "37 * * * *",
        "tajo_hourly_prune": "52 * * * *",
    }
    assert {"tajo_launcher", "tajo_timekeeper", "silence_sensor"} < set(shown["sensors"])
    automation = [*repository.schedule_defs, *repository.sensor_defs]
    assert {it.default_status.value for it in automation} == {"RUNNING"}
    assert outline(location.Location().as_repository()) == shown


def test_a_broken_file_is_an_asset_and_the_others_still_load(folder):
    (folder / "bad name!.yaml").write_text(FILE)
    (folder / "typo.yaml").write_text(FILE.replace("list_id", "![x](lst_id)"))
    repository = tajo_definitions().get_repository_def()
    assert "acme_eu__contacts" in outline(repository)["jobs"]
    for name in ("typo", "bad name!"):
        problem = repository.asset_graph.get(broken_file_key(name)).metadata["Problem"]
        assert f"{name}.yaml" in problem.text


def test_an_empty_folder_loads(tmp_path):
    assert outline(tajo_definitions(tmp_path).get_repository_def())["assets"] == []


def test_another_project_merges_them_and_keeps_its_own_executor(folder):
    @asset(deps=[sync_key("acme-eu/contacts")])
    def campaign():
        pass

    @op
    def tidy():
        pass

    @job
    def nightly():
        tidy()

    merged = Definitions.merge(Definitions([campaign], jobs=[nightly]), tajo_definitions(folder))
    Definitions.validate_loadable(merged)
    parents = merged.resolve_asset_graph().get(AssetKey("campaign")).parent_keys
    assert parents == {sync_key("acme-eu/contacts")}
    assert merged.resolve_job_def("acme_eu__contacts").executor_def.name == "in_process"
    assert merged.resolve_job_def("nightly").executor_def.name != "in_process"


def test_500_syncs_load_and_a_run_builds_only_its_own(folder):
    for number in range(125):
        (folder / f"shop{number}.yaml").write_text(FILE + MORE)
    repository = location.Location().as_repository()
    alone = repository.get_job("shop7__orders").asset_layer.asset_graph.get_all_asset_keys()
    assert alone == {sync_key("shop7/orders")}
    assert len(outline(repository)["schedules"]) == 501 + 2


def test_a_runs_process_imports_neither_pandas_nor_apprise(folder):
    code = (
        "import sys; from tajo_dagster.defs.location import tajo;"
        "tajo.get_job('acme_eu__contacts');"
        "print({'pandas', 'apprise'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", code], env=os.environ, capture_output=True)
    assert (done.stdout, done.stderr) == (b"set()\n", b"")


def test_the_home_gets_tajos_settings_unless_the_user_has_their_own(instance):
    home = Path(prepare_home()["DAGSTER_HOME"])
    shipped = (Path(__file__).parents[2] / "dagster.yaml").read_text()
    assert instance.telemetry_enabled is False

    (home / "dagster.yaml").write_text(shipped + "# from an older release\n")
    (home / "workspace.yaml").write_text("load_from: []\n")
    prepare_home()
    assert (home / "dagster.yaml").read_text() == shipped
    assert (home / "workspace.yaml").read_text() == "load_from: []\n"
