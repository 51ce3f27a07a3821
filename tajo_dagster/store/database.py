"""Connections, transactions and the named queries in `sql/`."""

import io
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib.resources import files
from operator import attrgetter
from typing import Any

import msgspec
import psycopg2
from psycopg2.extensions import connection
from sqlalchemy.pool import QueuePool

from tajo_dagster.errors import StoreError

POOL_SIZE = 3
# A frozen worker must not keep row locks that the next owner of the sync needs.
_SESSION = (
    "SET search_path = tajo; SET timezone = 'UTC'; SET jit = off; "
    "SET idle_in_transaction_session_timeout = '30s'"
)
_json = msgspec.json.Encoder()

Row = tuple[Any, ...]


@cache
def _queries(file: str) -> dict[str, str]:
    text = files(__package__).joinpath("sql", f"{file}.sql").read_text()
    parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def array(values: Iterable[object]) -> str:
    """A Postgres array literal. The driver's own adapter is ten times slower on large batches."""
    return "{" + _json.encode(list(values))[1:-1].decode() + "}"


def json(value: object) -> str:
    return _json.encode(value).decode()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (psycopg2.OperationalError, psycopg2.InterfaceError, psycopg2.InternalError) as error:
        cause = (str(error).splitlines() or ["no reason given"])[0]
        raise StoreError(
            f"Postgres is unreachable or dropped the connection ({cause}). "
            "Check that it is running and that TAJO_DATABASE_URL is right."
        ) from None


class Session:
    """Runs named queries, such as `leases.renew`, on one connection."""

    def __init__(self, link: connection) -> None:
        self._link = link

    def execute(self, sql: str, parameters: dict[str, Any] | None = None) -> list[Row]:
        with _translated(), self._link.cursor() as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else []

    def rows(self, query: str, /, **parameters: Any) -> list[Row]:
        file, name = query.split(".")
        return self.execute(_queries(file)[name], parameters)

    def value(self, query: str, /, **parameters: Any) -> Any:
        rows = self.rows(query, **parameters)
        return rows[0][0] if rows else None

    def copy(self, table: str, rows: Sequence[msgspec.Struct]) -> None:
        """Load array-like structs whose fields are named as the table's columns.

        Their text holds no control characters: it is ids, which are parts of URIs, and names.
        """
        if not rows:
            return
        # Rows that come in the order of their ids fill the index from its end, without a search.
        arrays = map(_json.encode, sorted(rows, key=attrgetter("id")))
        # Flat JSON arrays, less their brackets, are lines of CSV with a backslash for escape.
        lines = b"\n".join([encoded[1:-1] for encoded in arrays])
        columns = ", ".join(rows[0].__struct_fields__)
        sql = f"COPY {table} ({columns}) FROM STDIN (FORMAT csv, NULL 'null', ESCAPE '\\')"
        with _translated(), self._link.cursor() as cursor:
            cursor.copy_expert(sql, io.BytesIO(lines), size=1 << 22)

    def close(self) -> None:
        self._link.close()


class Database:
    """A small pool, safe to share between threads."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._pool = QueuePool(
            self._connect,  # type: ignore[arg-type]
            pool_size=POOL_SIZE,
            max_overflow=-1,
            reset_on_return=None,
        )
        # The pool's own limit would not wake a waiting thread when a connection is lost.
        self._free = threading.Semaphore(POOL_SIZE)

    def _connect(self) -> connection:
        with _translated():
            link = psycopg2.connect(
                self.url, connect_timeout=10, application_name="tajo", keepalives_idle=30
            )
            link.autocommit = True
        Session(link).execute(_SESSION)
        return link

    def dedicated(self) -> Session:
        """A connection outside the pool, for its caller to close."""
        return Session(self._connect())

    @contextmanager
    def session(self) -> Iterator[Session]:
        with self._free, closing(self._pool.connect()) as pooled:
            try:
                yield Session(pooled.dbapi_connection)  # type: ignore[arg-type]
            except BaseException as error:
                # Dropping the connection rolls back, and its siblings died with it.
                pooled.invalidate()
                if isinstance(error, StoreError):
                    self._pool.dispose()
                raise

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self.session() as session:
            session.execute("BEGIN")
            yield session
            session.execute("COMMIT")

    def rows(self, query: str, /, **parameters: Any) -> list[Row]:
        with self.session() as session:
            return session.rows(query, **parameters)

    def value(self, query: str, /, **parameters: Any) -> Any:
        with self.session() as session:
            return session.value(query, **parameters)

    def close(self) -> None:
        self._pool.dispose()
