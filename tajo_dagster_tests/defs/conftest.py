import pytest
from dagster import build_schedule_context, build_sensor_context

from tajo_dagster.defs.instance import open_instance
from tajo_dagster.defs.project import tajo_definitions


@pytest.fixture
def instance(tajo, tmp_path, monkeypatch):
    monkeypatch.setenv("TAJO_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TAJO_DATABASE_URL", tajo.database.url)
    monkeypatch.setenv("TAJO_SYNCS", str(tajo.folder))
    with open_instance() as opened:
        yield opened


@pytest.fixture
def launch(instance):
    """Executes a job in this process. Keywords are its form in the Launchpad."""

    def execute(job, tags=None, **form):
        step = "backfill" if job.endswith("__backfill") else job
        config = {"ops": {step: {"config": form}}} if form else None
        found = tajo_definitions().resolve_job_def(job)
        return found.execute_in_process(config, instance, raise_on_error=False, tags=tags)

    return execute


@pytest.fixture
def evaluate(instance):
    """One tick of a schedule or a sensor."""
    cursors = {}

    def tick(name):
        repository = tajo_definitions().get_repository_def()
        if repository.has_schedule_def(name):
            schedule = repository.get_schedule_def(name)
            context = build_schedule_context(instance, repository_def=repository)
            context = context.merge_resources(repository.get_top_level_resources())
            with context:
                return schedule.evaluate_tick(context)
        with build_sensor_context(
            instance,
            cursors.get(name),
            repository_def=repository,
            resources=repository.get_top_level_resources(),
        ) as context:
            result = repository.get_sensor_def(name).evaluate_tick(context)
        cursors[name] = result.cursor
        return result

    return tick
