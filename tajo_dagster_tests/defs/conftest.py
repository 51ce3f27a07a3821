import pytest

from tajo_dagster.defs.instance import open_instance


@pytest.fixture
def instance(tajo, tmp_path, monkeypatch):
    monkeypatch.setenv("TAJO_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TAJO_DATABASE_URL", tajo.database.url)
    monkeypatch.setenv("TAJO_SYNCS", str(tajo.folder))
    with open_instance() as opened:
        yield opened
