"""Figures, targets and their Markdown tables."""

import operator
import os
import platform
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from statistics import median_low
from typing import Literal, NamedTuple

import psutil

from benchmarks.measuring import Cost
from tajo_dagster.local.binaries import find_binaries

Bound = Literal["at least", "at most", "under", "over"]
_HOLDS = {
    "at least": operator.ge,
    "at most": operator.le,
    "under": operator.lt,
    "over": operator.gt,
}
_TARGETS = ("Figure", "Measured", "Target", "Met")
_COSTS = (
    *("Command", "Wall s", "Client CPU s", "Postgres CPU s", "Sandbox CPU s"),
    *("Peak MB", "Requests", "Throttled"),
)


class Target(NamedTuple):
    name: str
    bound: Bound
    limit: float
    shape: str  # formats the figure and the limit


class Report:
    """A name that is added again is a repeat. The tables show the median repeat."""

    def __init__(self, scale: float) -> None:
        self._scale = scale
        self._costs: dict[str, list[Cost]] = defaultdict(list)
        self._figures: dict[Target, list[float]] = defaultdict(list)
        self.notes: list[str] = []

    def scaled(self, size: int) -> int:
        return max(1, round(size * self._scale))

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Figures count only if the checks after them pass too."""
        before = deepcopy((self._costs, self._figures, self.notes))
        try:
            yield
        except BaseException:
            self._costs, self._figures, self.notes = before
            raise

    def cost(self, name: str, cost: Cost) -> Cost:
        print(f"{cost.wall:8.2f} s  {name}", file=sys.stderr)
        self._costs[name].append(cost)
        return cost

    def judge(self, name: str, figure: float, bound: Bound, limit: float, shape: str) -> None:
        self._figures[Target(name, bound, limit, shape)].append(figure)

    def markdown(self) -> str:
        scale = f"Sizes are scaled by {self._scale:g}; the targets are meant for full size."
        command = " ".join(["python -m benchmarks", *sys.argv[1:]])
        parts = [
            f"Sandbox figures from `{command}` on {_hardware()}.",
            scale if self._scale != 1 else "",
            _table(_TARGETS, [_verdict(*item) for item in self._figures.items()]),
            _table(_COSTS, [_cost_row(*item) for item in self._costs.items()]),
            "\n".join(f"- {note}" for note in dict.fromkeys(self.notes)),
        ]
        return "\n\n".join(filter(None, parts))


def _verdict(target: Target, figures: list[float]) -> list[str]:
    show, figure = target.shape.format, median_low(figures)
    spread = f" ({show(min(figures))} to {show(max(figures))})" if len(figures) > 1 else ""
    met = "yes" if _HOLDS[target.bound](figure, target.limit) else "**no**"
    return [target.name, show(figure) + spread, f"{target.bound} {show(target.limit)}", met]


def _cost_row(name: str, costs: list[Cost]) -> list[str]:
    cost = sorted(costs, key=lambda one: one.wall)[(len(costs) - 1) // 2]
    return [
        name,
        *(f"{s:.2f}" for s in (cost.wall, cost.cpu, cost.postgres_cpu, cost.sandbox_cpu)),
        f"{cost.megabytes:.0f}",
        f"{cost.requests:,}",
        f"{cost.throttled / max(1, cost.requests):.1%}",
    ]


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows)) if rows else ""


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    postgres = subprocess.check_output([find_binaries() / "postgres", "--version"], text=True)
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, PostgreSQL {postgres.split()[2]}, "
        f"Dagster {version('dagster')} and dlt {version('dlt')}"
    )
