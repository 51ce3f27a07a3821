"""The demo's own folder, and the environment that keeps a process inside it."""

import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from tajo_dagster.errors import UsageError
from tajo_dagster.local.home import home

WORKSPACE = "demo"
# Any of these could lead to a real database, workspace or alert route.
_AMBIENT = ("TAJO_", "DAGSTER_", "PG")


def folder() -> Path:
    return home() / "tajo-demo"


def enter(place: Path) -> None:
    for name in [name for name in os.environ if name.startswith(_AMBIENT)]:
        del os.environ[name]
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(
        TAJO_HOME=str(place),
        TAJO_SYNCS=str(place / "syncs"),
        TAJO_ENV_FILE=str(place / ".env"),
        no_proxy=",".join(filter(None, (exempt, "127.0.0.1"))),
    )


def announce(place: Path, settings: Mapping[str, str]) -> None:
    """For this process, its children, and commands in other terminals."""
    os.environ.update(settings)
    (place / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))


def join() -> None:
    """Aim this process at the running demo."""
    place = folder()
    if not (settings := dotenv_values(place / ".env", interpolate=False)):
        raise UsageError("The demo is not running. Start it in another terminal with tajo demo.")
    enter(place)
    os.environ.update({name: value or "" for name, value in settings.items()})
