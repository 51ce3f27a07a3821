"""`tajo demo`: a stand-in shop and Brevo account, with four published syncs."""

from enum import StrEnum
from typing import Annotated

import typer

from tajo_dagster.cli.serving import Port


class Fault(StrEnum):
    BREVO_DOWN = "brevo-down"
    SHOPIFY_DOWN = "shopify-down"
    SHOPIFY_EMPTY = "shopify-empty"
    SHOPIFY_SHORT = "shopify-short"
    BAD_KEY = "bad-key"
    OFF = "off"


def demo(
    port: Port = None,
    fault: Annotated[
        Fault | None,
        typer.Option(
            metavar="NAME",
            case_sensitive=False,
            help=f"From a second terminal, switch the demo's fault: {', '.join(Fault)}.",
        ),
    ] = None,
) -> None:
    """Try Tajo on a stand-in shop and Brevo account, until Ctrl-C.

    Each start is a fresh one, apart from your own syncs and database.
    To aim another command at it, put --demo first: tajo --demo status.
    """
    from tajo_dagster.cli.demo import stage

    if fault:
        stage.switch(fault.value)
    else:
        stage.run(port)
