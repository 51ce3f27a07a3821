"""Dagster's Postgres storage, pointed at Tajo's database. `dagster.yaml` names these classes.

Dagster's own `postgres_url` setting fails on an ordinary `postgresql://` URL, and knows nothing of
the private cluster.
"""

from typing import Any

from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage

from tajo_dagster.local.database_url import database_url, sqlalchemy_url


class _InTajoDatabase:
    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls: Any, inst_data: Any, config_value: Any) -> Any:
        return cls(postgres_url=sqlalchemy_url(database_url()), inst_data=inst_data)


class Runs(_InTajoDatabase, PostgresRunStorage):
    pass


class Events(_InTajoDatabase, PostgresEventLogStorage):
    pass


class Ticks(_InTajoDatabase, PostgresScheduleStorage):
    pass
