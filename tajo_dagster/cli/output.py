"""All printing. Text is never markup, and its control characters are shown, not obeyed."""

import re
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from tajo_dagster.engine.run import Progress

PLAIN_PROGRESS_SECONDS = 5
_PIPE_WIDTH = 10_000  # so that no cell is folded for grep
# Besides the control characters: those that reverse the direction of text.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

out = Console(soft_wrap=True)
err = Console(soft_wrap=True, stderr=True)


def inert(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value)), style)


def say(line: object = "", style: str = "") -> None:
    """Only a leading line break is kept: one further in may be part of outside text."""
    text = str(line)
    if text.startswith("\n"):
        out.line()
    out.print(inert(text.removeprefix("\n"), style))


def note(line: object) -> None:
    """Beside the result, so that a pipe does not get it."""
    err.print(inert(line, "dim"))


def complain(message: str) -> None:
    for line in message.split("\n"):
        err.print(inert(line, "red"))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=None, pad_edge=False)
    for column in columns:
        grid.add_column(column, overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else inert(cell) for cell in row))
    if out.is_terminal:
        out.print(grid, soft_wrap=False)
        return
    for line in out.render_lines(grid, out.options.update(width=_PIPE_WIDTH), pad=False):
        print("".join(piece.text for piece in line).rstrip())


def moment(at: datetime | None) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if at else "-"


class ProgressLine:
    """One live line on a terminal. Elsewhere a plain line now and then."""

    def __init__(self) -> None:
        self._spinner = err.status("")
        self._printed = time.monotonic()

    def show(self, progress: "Progress | str") -> None:
        if err.is_terminal:
            self._spinner.update(inert(progress))
            self._spinner.start()
        elif time.monotonic() - self._printed >= PLAIN_PROGRESS_SECONDS:
            self._printed = time.monotonic()
            note(progress)

    def close(self) -> None:
        self._spinner.stop()
