"""The code location that `workspace.yaml` names.

It serves the same definitions as `tajo_dagster.definitions`. Every run's process loads its code
location anew and asks it for one job, so that job is built without the other syncs.
"""

from functools import cached_property
from typing import Any

from dagster import (
    Definitions,
    JobDefinition,
    RepositoryData,
    RepositoryDefinition,
    in_process_executor,
)

from tajo_dagster.defs import keys
from tajo_dagster.defs.project import job_definitions, tajo_definitions
from tajo_dagster.rules import load_workspaces


class Location(RepositoryData):
    @cached_property
    def _whole(self) -> RepositoryDefinition:
        whole = Definitions.merge(tajo_definitions(), Definitions(executor=in_process_executor))
        return whole.get_repository_def()

    def get_job(self, job_name: str) -> JobDefinition:
        if "_whole" not in vars(self):
            wanted = [
                sync
                for sync in load_workspaces().syncs.values()
                if job_name in (keys.sync_job_name(sync.id), keys.backfill_job_name(sync.id))
            ]
            part = job_definitions(wanted).get_repository_def()
            if job_name != "__ASSET_JOB" and part.has_job(job_name):  # Materialize takes any asset
                return part.get_job(job_name)
        return self._whole.get_job(job_name)

    def get_all_jobs(self) -> Any:
        return self._whole.get_all_jobs()

    def get_all_schedules(self) -> Any:
        return self._whole.schedule_defs

    def get_all_sensors(self) -> Any:
        return self._whole.sensor_defs

    def get_assets_defs_by_key(self) -> Any:
        return self._whole.assets_defs_by_key

    def get_asset_checks_defs_by_key(self) -> Any:
        return self._whole.asset_checks_defs_by_key

    def get_top_level_resources(self) -> Any:
        return self._whole.get_top_level_resources()

    def get_env_vars_by_top_level_resource(self) -> Any:
        return self._whole.get_env_vars_by_top_level_resource()

    def as_repository(self) -> RepositoryDefinition:
        # Dagster gives this name to Definitions, so either entry point finds the same history.
        return RepositoryDefinition("__repository__", repository_data=self)


tajo = Location().as_repository()
