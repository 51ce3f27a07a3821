import itertools
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tajo_dagster.local.postgres import Cluster
from tajo_dagster.sandbox import Sandbox
from tajo_dagster.store.database import Database
from tajo_dagster.store.migrate import open_database
from tajo_dagster_tests.harness import Tajo

_numbers = itertools.count()


@pytest.fixture(scope="session")
def cluster():
    """One Postgres per test process, with a migrated database to copy."""
    folder = Path(tempfile.mkdtemp(prefix="tajo-test-"))
    postgres = Cluster(folder, durable=False)
    postgres.start()
    try:
        open_database(postgres.create_database("migrated")).close()
        yield postgres
    finally:
        postgres.stop()
        shutil.rmtree(folder)


@pytest.fixture
def new_database(cluster):
    """Makes migrated databases, gives their URLs, and drops them after the test."""
    names = []

    def create():
        names.append(f"test_{next(_numbers)}")
        return cluster.create_database(names[-1], template="migrated")

    yield create
    with closing(Database(cluster.url()).dedicated()) as session:
        for name in names:
            session.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture
def database_url(new_database):
    return new_database()


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        yield opened


@pytest.fixture
def box(request):
    """An empty shop, unless the test is marked `sandbox(customers=...)`."""
    marker = request.node.get_closest_marker("sandbox")
    with Sandbox(**(marker.kwargs if marker else {})) as sandbox:
        yield sandbox


@pytest.fixture
def tajo(box, database, tmp_path, monkeypatch):
    return Tajo(box, database, tmp_path / "syncs", monkeypatch.setenv)
