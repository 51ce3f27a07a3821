"""All of Tajo, as one Dagster project."""

from dagster import Definitions, in_process_executor

from tajo_dagster.defs.project import tajo_definitions

defs = Definitions.merge(tajo_definitions(), Definitions(executor=in_process_executor))
