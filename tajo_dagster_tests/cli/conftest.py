import os
import shlex
from typing import NamedTuple

import pytest

from tajo_dagster.cli import invoke


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def bare(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in an empty folder, with no database set."""
    for name in [name for name in os.environ if name.startswith("TAJO_") or "COLOR" in name]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TAJO_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        capsys.readouterr()
        result = Result(invoke([*shlex.split(line), *map(str, more)]), *capsys.readouterr())
        assert code in (None, result.code), result
        return result

    return run


@pytest.fixture
def cli(bare, tajo, database_url, monkeypatch):
    """The same, on the workspace and database of the `tajo` fixture."""
    monkeypatch.setenv("TAJO_DATABASE_URL", database_url)
    return bare
