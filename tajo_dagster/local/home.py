"""The folder for the private Postgres cluster. It also serves as `DAGSTER_HOME`."""

from pathlib import Path

from platformdirs import user_data_path

from tajo_dagster.errors import UsageError
from tajo_dagster.local.environment import setting


def home() -> Path:
    """`TAJO_HOME` or the user's data folder, as an absolute path. Created if missing."""
    return private_folder(Path(setting("TAJO_HOME") or user_data_path("tajo")))


def private_folder(folder: Path) -> Path:
    """Create the folder for this user alone. An existing one keeps its permissions."""
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot create the folder {folder}: {error.strerror}. "
            "Set TAJO_HOME to a folder that you can write to."
        ) from None
    return folder
