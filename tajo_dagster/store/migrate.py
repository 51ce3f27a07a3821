"""Versioned migrations: the files in `migrations/`, applied in order, each once."""

from importlib.resources import files

from tajo_dagster.errors import StopError
from tajo_dagster.store.database import Database, Session


def open_database(url: str) -> Database:
    """Connect, and bring Tajo's schema up to date."""
    database = Database(url)
    scripts = {
        int(script.name.partition("_")[0]): script
        for script in files(__package__).joinpath("migrations").iterdir()
    }
    with database.transaction() as session:
        if _applied(session) != scripts.keys():
            # Whoever starts second waits here, then finds the work done.
            session.rows("migrations.lock")
            session.rows("migrations.prepare")
            applied = _applied(session)
            if applied - scripts.keys():
                raise StopError("This database was last used by a newer Tajo. Upgrade Tajo.")
            for version in sorted(scripts.keys() - applied):
                session.execute(scripts[version].read_text())
                session.rows("migrations.record", version=version)
    return database


def _applied(session: Session) -> set[int]:
    if not session.value("migrations.exist"):
        return set()
    return {version for (version,) in session.rows("migrations.applied")}
