import pytest

from tajo_dagster.errors import UsageError
from tajo_dagster.rules import load_sync


@pytest.fixture
def load(tmp_path):
    def load(content, sync="contacts"):
        raw = content.encode() if isinstance(content, str) else content
        (tmp_path / "acme.yaml").write_bytes(raw)
        return load_sync(f"acme/{sync}", tmp_path)

    return load


@pytest.fixture
def fault(load, tmp_path):
    """The message for a wrong file, after the file's name."""

    def fault(content):
        with pytest.raises(UsageError) as caught:
            load(content)
        assert caught.value.__context__ is None or caught.value.__suppress_context__
        assert str(caught.value).startswith(str(tmp_path / "acme.yaml"))
        return str(caught.value).removeprefix(str(tmp_path / "acme.yaml"))

    return fault
