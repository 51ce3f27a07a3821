"""The list of commands."""

from importlib.metadata import version as version_of
from typing import Annotated

import typer

from tajo_dagster.cli import checking, demo, init, inspecting, lifecycle, output, running, serving
from tajo_dagster.errors import UsageError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 1 failed, 2 wrong usage or file, 3 refused, 4 collision.",
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        output.say(f"tajo {version_of('tajo')}")
        raise typer.Exit


@app.callback()
def tajo(
    context: typer.Context,
    on_demo: Annotated[
        bool, typer.Option("--demo", help="Aim the command at the running demo.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Sync Shopify into Brevo. Try tajo demo, or connect a shop with tajo init."""
    if on_demo:
        from tajo_dagster.cli.demo.home import join

        if context.invoked_subcommand in ("demo", "dev", "init", "stop-database"):
            raise UsageError(f"tajo {context.invoked_subcommand} takes no --demo. Leave it out.")
        join()


for command in (
    demo.demo,
    init.init,
    checking.doctor,
    serving.dev,
    lifecycle.preview,
    lifecycle.publish,
    lifecycle.pause,
    lifecycle.release,
    running.run,
    running.sweep,
    running.reconcile,
    running.cancel,
    inspecting.status,
    inspecting.explain,
    inspecting.problems,
    inspecting.differences,
    checking.watch,
    serving.stop_database,
):
    app.command()(command)
