"""The address of Tajo's database."""

import re
from contextlib import suppress

import psycopg2
from psycopg2.extensions import parse_dsn

from tajo_dagster.errors import UsageError
from tajo_dagster.local.environment import setting
from tajo_dagster.local.postgres import private_cluster


def database_url() -> str:
    """A URL for `psycopg2.connect`: `TAJO_DATABASE_URL`, or else the private cluster, started."""
    if given := setting("TAJO_DATABASE_URL"):
        return _libpq_url(given)
    cluster = private_cluster()
    cluster.start()
    return cluster.url()


def sqlalchemy_url(url: str) -> str:
    """The same database, spelt for Dagster. SQLAlchemy's default driver is not installed."""
    return _libpq_url(url).replace("postgresql://", "postgresql+psycopg2://", 1)


def _libpq_url(url: str) -> str:
    url, known_scheme = re.subn(r"(?i)^postgres(ql)?(\+\w+)?://", "postgresql://", url)
    with suppress(psycopg2.ProgrammingError, UnicodeDecodeError):  # these quote the password
        parts = parse_dsn(url)
        # A bare @ or / in a password spills the rest of it into the host or port.
        spilt = "@" in parts.get("host", "")[1:] or re.search(r"[^\d,]", parts.get("port", ""))
        if known_scheme and not spilt:
            return url
    raise UsageError(
        "TAJO_DATABASE_URL is not a Postgres URL. Write postgresql://user:password@host:5432/name, "
        "and percent-encode any @, /, % or space in the password."
    )
