"""What one of the doctor's checks found."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from tajo_dagster.errors import TajoError, WaitError


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "failed", "skipped"]
    text: str  # with the fix, unless all is well


class Checked(NamedTuple):
    name: str
    finding: Finding

    @property
    def failed(self) -> bool:
        return self.finding.verdict == "failed"


def check(name: str, look: Callable[..., Finding], *arguments: object) -> Checked:
    """An error is a finding too, so the other checks go on."""
    try:
        return Checked(name, look(*arguments))
    except WaitError as error:
        return Checked(name, Finding("skipped", str(error)))
    except TajoError as error:
        return Checked(name, Finding("failed", str(error)))
