"""The one alert that cannot use the outbox. Files under `TAJO_HOME` remember who was told."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tajo_dagster.alerts import messages
from tajo_dagster.alerts.facts import Alert
from tajo_dagster.alerts.messages import Links
from tajo_dagster.alerts.routes import Sent, send_now, with_deployment
from tajo_dagster.errors import UsageError
from tajo_dagster.local.home import home
from tajo_dagster.rules import load_workspaces, syncs_folder


def announce(folder: Path | None, cause: str) -> tuple[Alert, list[Sent]]:
    """Tell every route that has not been told. With nowhere to remember that, tell it again."""
    told = _told(folder)
    alert = _alert(cause, told)
    workspaces = load_workspaces(folder).workspaces.values()
    routes = with_deployment(route.url_env for each in workspaces for route in each.alerts)
    message = messages.started(alert, Links.from_settings({}))
    results = send_now([route for route in routes if route not in told], message)
    with suppress(OSError, UsageError):
        for sent in results:
            if not sent.problem:
                (home() / f"{_prefix(folder)}{sent.route}").touch()
    return alert, results


def announce_end(folder: Path | None) -> list[Sent]:
    if not (told := _told(folder)):
        return []
    message = messages.ended(_alert("", told), Links.from_settings({}), datetime.now(UTC))
    results = send_now(told, message)
    for sent in results:
        if not sent.problem:
            told[sent.route].unlink(missing_ok=True)
    return results


def _alert(cause: str, told: dict[str, Path]) -> Alert:
    times = [datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in told.values()]
    return Alert("Tajo", "postgres-unreachable", "", cause, min(times, default=datetime.now(UTC)))


def _prefix(folder: Path | None) -> str:
    """Two deployments may share a home."""
    return f"outage.{hashlib.sha256(bytes(syncs_folder(folder).resolve())).hexdigest()[:12]}."


def _told(folder: Path | None) -> dict[str, Path]:
    try:
        return {path.suffix[1:]: path for path in home().glob(f"{_prefix(folder)}*")}
    except UsageError:
        return {}
