"""The private Postgres, for when no database is given."""

import fcntl
import hashlib
import os
import pwd
import re
import shlex
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import psutil
import psycopg2
from psycopg2 import errors, sql

from tajo_dagster.errors import StopError, StoreError, UsageError
from tajo_dagster.local.binaries import find_binaries
from tajo_dagster.local.home import home, private_folder

_NAME = "tajo"  # of the role and of the first database
_PORT = 5432  # only names the socket file
_PATIENCE_SECONDS = 180  # recovery after a crash may replay gigabytes
_USABLE_SOCKET_FOLDER = re.compile(r"[A-Za-z0-9_./-]{1,85}")
_SETTINGS = {
    "listen_addresses": "",
    "port": _PORT,
    "unix_socket_directories": ".",  # the data folder, however long its path
    "unix_socket_permissions": "0700",
    "timezone": "UTC",
    "max_connections": 200,
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "max_wal_size": "4GB",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "jit": "off",
    # Failed statements and their details would copy row values into the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
_NOT_DURABLE = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


def private_cluster() -> "Cluster":
    return Cluster(home() / "postgres")


class Cluster:
    """A Postgres server kept in one folder, on a Unix socket that only this user can reach.

    It outlives the process that starts it. With `durable=False` a power cut can corrupt it.
    """

    def __init__(self, folder: Path, *, durable: bool = True) -> None:
        self.folder = private_folder(Path(folder))
        self._data = self.folder / "data"
        self._log = self.folder / "postgres.log"
        self._settings = _SETTINGS if durable else _SETTINGS | _NOT_DURABLE

    def url(self, database: str = _NAME) -> str:
        address = urlencode({"host": self._socket_folder(), "port": _PORT}, safe="/")
        return f"postgresql://{_NAME}@/{quote(database, safe='')}?{address}"

    def start(self) -> bool:
        """Make sure that the server answers. True if this call started it."""
        if self._answers(_NAME):
            return False
        with self._lock():
            if not self._data.exists():
                self._initialise()
            started = self._launch()
            self.create_database(_NAME)
            return started

    def stop(self) -> None:
        with self._lock():
            if self._alive():
                self._run("pg_ctl", "stop", "--mode=fast", f"--timeout={_PATIENCE_SECONDS}")
            if (folder := self._socket_folder()) != self._data:
                folder.unlink(missing_ok=True)

    def create_database(self, name: str, template: str | None = None) -> str:
        """Create the database unless it exists, and return its URL."""
        statement = sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(
            sql.Identifier(name), sql.Identifier(template or "template0")
        )
        try:
            with closing(psycopg2.connect(self.url("postgres"))) as connection:
                connection.autocommit = True
                with suppress(errors.DuplicateDatabase, errors.UniqueViolation):
                    connection.cursor().execute(statement)
        except psycopg2.Error as error:
            raise StoreError(f"Cannot create the database {name}: {error}".strip()) from None
        return self.url(name)

    def _answers(self, database: str) -> bool:
        try:
            psycopg2.connect(self.url(database), connect_timeout=10).close()
        except psycopg2.OperationalError:
            return False
        return True

    def _alive(self) -> bool:
        pid_file = self._data / "postmaster.pid"
        try:
            if psutil.Process(int(pid_file.read_text().partition("\n")[0])).name() == "postgres":
                return True
        except (FileNotFoundError, ValueError, psutil.Error):
            return False
        # After a power cut another program has the number, and Postgres would take it for itself.
        pid_file.unlink()
        (self._data / f".s.PGSQL.{_PORT}.lock").unlink(missing_ok=True)
        return False

    def _initialise(self) -> None:
        # Built aside and then renamed, so that an interruption leaves no half-made cluster.
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if os.geteuid() == 0:
            account = _unprivileged_account()
            os.chown(draft, account.pw_uid, account.pw_gid)
        options = [f"--username={_NAME}", "--encoding=UTF8", "--locale=C", "--auth-local=trust"]
        if "fsync" in self._settings:
            options.append("--no-sync")
        self._run("initdb", *options, "--auth-host=reject", data=draft)
        draft.rename(self._data)

    def _launch(self) -> bool:
        options = shlex.join(f"--{name}={value}" for name, value in self._settings.items())
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._answers("postgres"):
            if not self._alive():
                self._run("pg_ctl", "start", f"--timeout={_PATIENCE_SECONDS}", "-o", options)
                return True
            if time.monotonic() > deadline:
                raise StoreError(f"The private Postgres runs but does not answer. See {self._log}.")
            time.sleep(0.1)  # it is recovering or shutting down
        return False

    def _run(self, program: str, *arguments: str, data: Path | None = None) -> None:
        data = data or self._data
        version = data / "PG_VERSION"
        binaries = find_binaries(int(version.read_text()) if version.exists() else None)
        with self._log.open("a+", errors="replace") as log, _as_owner_of(data) as (path, identity):
            start = log.tell()
            try:
                ended = subprocess.run(
                    [binaries / program, *arguments],
                    cwd="/",
                    # The server outlives this process, so it inherits none of its secrets.
                    # pg_ctl would pass -D through a shell; PGDATA arrives as it is.
                    env={"PGDATA": path, "PATH": os.defpath, "LC_ALL": "C"},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    **identity,
                )
            except PermissionError:
                raise StopError(
                    f"Postgres refuses to run as root, and other users cannot run {binaries}. "
                    "Install it with the system's package manager, or set TAJO_DATABASE_URL."
                ) from None
            if ended.returncode:
                log.seek(start)
                said = " ".join(log.read().split())[-600:]
                raise StopError(
                    f"The private Postgres failed in {program}: {said} "
                    f"See {self._log}, or set TAJO_DATABASE_URL to use another server."
                )

    @contextmanager
    def _lock(self) -> Iterator[None]:
        try:
            lock = (self.folder / "lock").open("a")
        except OSError as error:
            raise UsageError(
                f"Cannot write to {self.folder}: {error.strerror}. "
                "Set TAJO_HOME to a folder that you can write to."
            ) from None
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _socket_folder(self) -> Path:
        """The data folder, or a short link to it: a socket's path ends at about 100 bytes."""
        if _USABLE_SOCKET_FOLDER.fullmatch(str(self._data)):
            return self._data
        links = Path(f"/tmp/tajo-{os.geteuid()}")  # not TMPDIR: it may be long, and may vary
        with suppress(FileExistsError):
            links.mkdir(mode=0o700)
        found = links.lstat()
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o77:
            raise StopError(f"{links} is not private to you. Remove it, or shorten TAJO_HOME.")
        link = links / hashlib.sha256(bytes(self._data)).hexdigest()[:16]
        with suppress(FileExistsError):
            link.symlink_to(self._data)
        return link


@contextmanager
def _as_owner_of(data: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The path and the `subprocess` options with which Postgres can use its data folder.

    Postgres refuses root, and its stand-in cannot pass through root's private folders. So root
    opens the folder and hands over the descriptor, and no permissions have to change.
    """
    if os.geteuid() != 0:
        yield str(data), {}
        return
    if sys.platform != "linux":
        raise StopError("Postgres refuses root. Run as an ordinary user, or set TAJO_DATABASE_URL.")
    owner = data.stat()
    descriptor = os.open(data, os.O_RDONLY | os.O_DIRECTORY)
    try:
        identity = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        yield f"/proc/self/fd/{descriptor}", {**identity, "pass_fds": [descriptor]}
    finally:
        os.close(descriptor)


def _unprivileged_account() -> pwd.struct_passwd:
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise StopError("Postgres refuses root. Add a user named postgres, or set TAJO_DATABASE_URL.")
