"""Finds PostgreSQL's server programs. Run as a module, it prints their folder or exits 1."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tajo_dagster.errors import StopError

OLDEST_MAJOR = 14
_PROGRAMS = ("initdb", "pg_ctl", "postgres")
_CHECKOUT = Path(__file__).parents[2]
_SYSTEM_FOLDERS = (
    "usr/lib/postgresql/*/bin",  # Debian, Ubuntu
    "usr/pgsql-*/bin",  # Red Hat
    "usr/libexec/postgresql*",  # Alpine
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_binaries(major: int | None = None) -> Path:
    """The first folder that holds a whole server; of one major version, if given."""
    for folder in _candidates():
        if all(os.access(folder / program, os.X_OK) for program in _PROGRAMS):
            found = _major_version(folder)
            if found == major or (major is None and found >= OLDEST_MAJOR):
                return folder
    wanted = f"{major}, which made Tajo's database," if major else f"{OLDEST_MAJOR} or newer"
    raise StopError(
        f"PostgreSQL {wanted} was not found. Install it (apt install postgresql, brew install "
        "postgresql, or conda install -c conda-forge postgresql), or set TAJO_DATABASE_URL."
    )


def _candidates() -> Iterator[Path]:
    yield from (Path(folder).absolute() for folder in os.get_exec_path() if folder)
    for pattern in _SYSTEM_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    yield Path(os.environ.get("CONDA_PREFIX") or sys.base_prefix, "bin")
    yield _CHECKOUT / ".tools/postgresql/bin"


def _major_version(folder: Path) -> int:
    answer = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True)
    number = re.search(r"\d+", answer.stdout)
    return int(number[0]) if number else 0


if __name__ == "__main__":
    try:
        print(find_binaries())
    except StopError as error:
        sys.exit(str(error))
