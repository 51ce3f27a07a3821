import os
import signal
import stat
import subprocess
import sys
from contextlib import closing

import psutil
import psycopg2
import pytest
import sqlalchemy

from tajo_dagster.errors import StopError, UsageError
from tajo_dagster.local.database_url import database_url, sqlalchemy_url
from tajo_dagster.local.home import home
from tajo_dagster.local.postgres import Cluster, private_cluster

pytestmark = pytest.mark.xdist_group("private-cluster")


def query(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


@pytest.fixture(autouse=True)
def _no_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TAJO_HOME", "TAJO_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("pg"), durable=False)
    cluster.start()
    yield cluster
    cluster.stop()


def test_racing_processes_start_one_durable_cluster_in_an_awkward_home(tmp_path, monkeypatch):
    private = tmp_path / "private"
    private.mkdir(mode=0o700)
    monkeypatch.setenv("TAJO_HOME", str(private / ("it's 100%, é $long " * 8).strip()))
    start = "from tajo_dagster.local.postgres import *; print(private_cluster().start())"
    racers = [
        subprocess.Popen([sys.executable, "-c", start], stdout=subprocess.PIPE, text=True)
        for _ in range(3)
    ]
    try:
        assert sorted(r.communicate()[0].strip() for r in racers) == ["False", "False", "True"]
        assert query(database_url(), "SHOW fsync") == "on"
        engine = sqlalchemy.create_engine(
            sqlalchemy_url(database_url()), poolclass=sqlalchemy.NullPool
        )
        with engine.connect() as connection:
            assert connection.exec_driver_sql("SELECT current_database()").scalar() == "tajo"
        for folder in (private, home(), home() / "postgres", home() / "postgres/data"):
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    finally:
        private_cluster().stop()
    assert not (home() / "postgres/data/postmaster.pid").exists()


def test_settings(cluster):
    expected = {
        "listen_addresses": "",
        "unix_socket_permissions": "0700",
        "server_encoding": "UTF8",
        "wal_level": "minimal",
        "shared_buffers": "256MB",
        "fsync": "off",
    }
    assert {name: query(cluster.url(), f"SHOW {name}") for name in expected} == expected


def test_templates_and_restarts_keep_data(cluster):
    query(cluster.create_database("model"), "CREATE TABLE t AS SELECT 7 AS n")
    url = cluster.create_database('a "copy"', template="model")
    cluster.create_database('a "copy"')
    began = query(url, "SELECT pg_postmaster_start_time()")
    cluster.stop()
    cluster.start()
    assert query(url, "SELECT n FROM t") == 7
    assert query(url, "SELECT pg_postmaster_start_time()") > began


def test_starts_after_a_crash_even_if_another_program_has_its_pid(cluster):
    pid_file = cluster.folder / "data/postmaster.pid"
    pid, rest = pid_file.read_text().split("\n", 1)
    server = psutil.Process(int(pid))
    server.suspend()
    family = [*server.children(), server]
    for process in family:
        process.send_signal(signal.SIGKILL)
    psutil.wait_procs(family, timeout=10)
    owner = {"user": pid_file.stat().st_uid} if os.geteuid() == 0 else {}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **owner) as bystander:
        pid_file.write_text(f"{bystander.pid}\n{rest}")
        assert cluster.start()
        assert bystander.poll() is None
    assert query(cluster.url(), "SELECT 1") == 1


def test_row_values_stay_out_of_the_log(cluster):
    with pytest.raises(psycopg2.IntegrityError):
        query(
            cluster.url(), "CREATE TABLE u (v text UNIQUE); INSERT INTO u VALUES ('hush'), ('hush')"
        )
    log = (cluster.folder / "postgres.log").read_text()
    assert "duplicate key" in log
    assert "hush" not in log


def test_data_from_a_version_that_is_not_installed(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/PG_VERSION").write_text("99\n")
    with pytest.raises(StopError, match="PostgreSQL 99, which made"):
        Cluster(tmp_path).start()


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "PostgreSQL+psycopg2"])
def test_url_spellings(cluster, tmp_path, scheme):
    rest = cluster.url().removeprefix("postgresql")
    (tmp_path / ".env").write_text(f"TAJO_DATABASE_URL={scheme}{rest}\n")
    assert database_url() == cluster.url()
    assert sqlalchemy_url(scheme + rest) == f"postgresql+psycopg2{rest}"


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hush@localhost/db",
        "postgres://me:hush%@localhost/db",
        "postgres://me:a@hush@localhost/db",
        "postgres://me:hush/a@localhost/db",
    ],
)
def test_a_wrong_url_is_refused_without_its_password(monkeypatch, url):
    monkeypatch.setenv("TAJO_DATABASE_URL", url)
    with pytest.raises(UsageError, match="percent-encode") as caught:
        database_url()
    assert "hush" not in str(caught.value)


def test_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert home().is_relative_to(tmp_path.resolve())
    monkeypatch.setenv("TAJO_HOME", "here")
    assert home() == tmp_path.resolve() / "here"
    (tmp_path / "file").touch()
    monkeypatch.setenv("TAJO_HOME", "file/below")
    with pytest.raises(UsageError, match="Set TAJO_HOME"):
        home()
