"""The list of commands."""

from importlib.metadata import version as version_of
from typing import Annotated

import typer

from tajo_dagster.cli import inspecting, lifecycle, output, running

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
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Sync Shopify into Brevo. Try tajo demo, or connect a shop with tajo init."""


for command in (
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
):
    app.command()(command)
