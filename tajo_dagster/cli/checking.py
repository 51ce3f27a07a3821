"""`tajo doctor` and `tajo watch`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from tajo_dagster.cli import output
from tajo_dagster.cli.session import open_services
from tajo_dagster.errors import TajoError, UsageError
from tajo_dagster.operations.findings import Checked, Finding, check

if TYPE_CHECKING:
    from tajo_dagster.rules import Workspace

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def doctor(
    workspace: Annotated[
        str | None, typer.Argument(metavar="[WORKSPACE]", help="Default: all.")
    ] = None,
    test_alert: Annotated[
        bool, typer.Option("--test-alert", help="Also send a test alert to every route.")
    ] = False,
) -> None:
    """Check the database, keys, scopes, lists and attributes.

    Writes to neither Shopify nor Brevo. Exits 1 if a check fails.
    """
    verdicts: Counter[str] = Counter()
    for name, (verdict, text) in _checks(workspace and workspace.partition("/")[0], test_alert):
        verdicts[verdict] += 1
        for line in text.split("\n"):
            label = output.inert(verdict.ljust(8), _STYLES[verdict])
            output.out.print(label, output.inert(f"{name}: {line}"))
    output.say("\n" + ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in _STYLES), "bold")
    raise typer.Exit(1 if verdicts["failed"] else 0)


def watch() -> None:
    """Run every sensor's check once, and deliver pending alerts."""
    from tajo_dagster.alerts.watch import watch_once

    report = watch_once()
    for line in report.lines():
        output.say(line)
    raise typer.Exit(report.exit_code)


def _checks(only: str | None, test_alert: bool) -> Iterator[Checked]:
    from tajo_dagster.local.environment import setting
    from tajo_dagster.operations.doctor import examine
    from tajo_dagster.rules import load_workspaces, syncs_folder

    catalog, folder = load_workspaces(), syncs_folder().absolute()
    names = sorted(catalog.workspaces.keys() | catalog.broken.keys())
    if only and only not in names:
        known = f"Name one of: {', '.join(names[:20])}." if names else "Write one with tajo init."
        raise UsageError(f"There is no workspace {only!r} in {folder}. {known}")
    with ExitStack() as stack:
        try:
            services = stack.enter_context(open_services())
            which = "TAJO_DATABASE_URL" if setting("TAJO_DATABASE_URL") else "The private Postgres"
            yield Checked("Database", Finding("ok", f"{which} answers, and is up to date."))
        except TajoError as error:
            services = None
            yield Checked("Database", Finding("failed", str(error)))
        if not names:
            fix = "Write one with tajo init, or set TAJO_SYNCS."
            yield Checked("Workspace files", Finding("failed", f"{folder} has none. {fix}"))
        for name in [only] if only else names:
            if name in catalog.broken:
                yield Checked(f"Workspace {name}", Finding("failed", catalog.broken[name]))
                continue
            workspace = catalog.workspaces[name]
            yield Checked(f"Workspace {name}", Finding("ok", f"{workspace.path} is valid."))
            yield from examine(services, workspace)
            yield from _routes(workspace, test_alert)


def _routes(workspace: "Workspace", test_alert: bool) -> Iterator[Checked]:
    from tajo_dagster.alerts.routes import Route, send_test, with_deployment

    def validate(name: str) -> Finding:
        Route(name)
        return Finding("ok", "A valid route. Try it with tajo doctor --test-alert.")

    if not (names := with_deployment(route.url_env for route in workspace.alerts)):
        text = (
            f"No route, so they show only in Dagster. Add alerts to {workspace.path}, "
            "or set TAJO_ALERT_URL."
        )
        yield Checked("Alerts", Finding("failed" if test_alert else "warning", text))
    elif test_alert:
        for name, problem in send_test(workspace):
            sent = Finding("failed", problem) if problem else Finding("ok", "Took the test alert.")
            yield Checked(name, sent)
    else:
        yield from (check(name, validate, name) for name in names)
