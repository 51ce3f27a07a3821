import itertools
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tajo_dagster.local.postgres import Cluster
from tajo_dagster.sandbox import Sandbox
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
def database_url(cluster):
    return cluster.create_database(f"test_{os.getpid()}_{next(_numbers)}", template="migrated")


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
