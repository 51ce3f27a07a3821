"""The Dagster instance that the `tajo` command, the webserver and the daemon share."""

import os
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from dagster import DagsterInstance

from tajo_dagster.local.database_url import database_url
from tajo_dagster.local.environment import env_file
from tajo_dagster.local.home import home
from tajo_dagster.rules import syncs_folder
from tajo_dagster.store.database import Database


def prepare_home() -> dict[str, str]:
    """The environment for Dagster's processes. Start them in its `DAGSTER_HOME`.

    Dagster copies the `.env` of its working folder into its environment once, which would hide a
    rotated key from every later run.
    """
    open_instance().dispose()
    folder = str(home())
    return {
        "DAGSTER_HOME": folder,
        "TAJO_HOME": folder,
        "TAJO_DATABASE_URL": database_url(),
        "TAJO_SYNCS": str(syncs_folder().absolute()),
        "TAJO_ENV_FILE": str(env_file()),
    }


def open_instance() -> DagsterInstance:
    folder = home()
    for name in ("dagster.yaml", "workspace.yaml"):
        _install(folder / name)
    with closing(Database(database_url())) as database, database.transaction() as session:
        session.rows("migrations.lock")  # two first starts would both create Dagster's tables
        return DagsterInstance.from_config(str(folder))


def _install(path: Path) -> None:
    """A file that does not begin with Tajo's notice is the user's own."""
    ours = files(__package__).joinpath(path.name).read_bytes()
    notice = ours.splitlines()[0]
    present = path.read_bytes() if path.exists() else notice
    if present != ours and present.startswith(notice):
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(ours)
        draft.replace(path)
