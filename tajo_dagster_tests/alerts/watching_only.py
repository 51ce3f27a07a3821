"""The sensors and the assets, with no schedule that would mend a fault before it is seen."""

from datetime import UTC, datetime

from dagster import Definitions, definitions

from tajo_dagster.alerts import conditions
from tajo_dagster.defs import watch
from tajo_dagster.defs.assets import sync_asset
from tajo_dagster.defs.resources import resources
from tajo_dagster.rules import load_workspaces


def watching_only(folder=None):
    catalog = load_workspaces(folder)
    assets = Definitions(
        assets=[*map(sync_asset, catalog.syncs.values())], resources=resources(folder)
    )
    return Definitions.merge(assets, watch.watch_definitions(catalog))


@definitions
def defs():
    conditions.API_RETIRES = datetime.max.replace(tzinfo=UTC)  # or the calendar would add an alert
    watch.JUDGE_SECONDS = 4
    return watching_only()
