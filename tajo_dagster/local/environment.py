"""Settings from the environment or `.env`."""

import os
from pathlib import Path

from dotenv import dotenv_values

from tajo_dagster.errors import StopError


def setting(name: str) -> str | None:
    """The value without surrounding space, or None if unset or blank. Read afresh on each call."""
    return os.environ.get(name, "").strip() or (_dotenv().get(name) or "").strip() or None


def env_file() -> Path:
    return Path(os.environ.get("TAJO_ENV_FILE") or ".env").expanduser().absolute()


def _dotenv() -> dict[str, str | None]:
    path = env_file()
    try:
        return dotenv_values(path, encoding="utf-8-sig", interpolate=False)
    except UnicodeDecodeError:
        raise StopError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise StopError(f"Cannot read {path}: {error.strerror}. Check its owner.") from None
