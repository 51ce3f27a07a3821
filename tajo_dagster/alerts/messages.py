"""An alert as plain text that can neither ping anyone nor turn into markup."""

import hashlib
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Literal, Self
from urllib.parse import quote

import msgspec

from tajo_dagster.alerts.conditions import moment
from tajo_dagster.alerts.facts import Alert
from tajo_dagster.alerts.kinds import KINDS, Severity, headline
from tajo_dagster.local.environment import setting

DEFAULT_UI_URL = "http://127.0.0.1:3000"
LONGEST_DETAIL = 400
# Each becomes a character that looks much the same and means nothing to a chat service.
_INERT = str.maketrans("@<>[]`*~|&\\", "\uff20\u2039\u203a()'\u2217\u223c\u00a6\uff06\u2216")


class Message(msgspec.Struct, frozen=True):
    title: str
    body: str
    level: Severity | Literal["resolved"]
    incident: str  # the same in an alert's two messages


def inert(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    worded = printable.replace(" > ", " / ").replace(" & ", " and ")
    defused = worded.translate(_INERT).replace("://", ": //")
    return textwrap.shorten(re.sub(r"__+", "_", defused), LONGEST_DETAIL, placeholder=" ...")


@cache
def runbook() -> dict[str, str]:
    """Each entry's Markdown, by the anchor of its heading."""
    text = files(__package__).joinpath("runbook.md").read_text(encoding="utf-8")
    _, *parts = re.split(r"^#+ (.+)\n", text, flags=re.MULTILINE)
    anchors = (heading.lower().replace(" ", "-") for heading in parts[::2])
    return dict(zip(anchors, map(str.strip, parts[1::2]), strict=True))


@dataclass(frozen=True)
class Links:
    ui: str
    hosted_runbook: str | None
    shown_on: Mapping[str, str] = field(default_factory=dict)  # a sync for each workspace

    @classmethod
    def from_settings(cls, shown_on: Mapping[str, str]) -> Self:
        ui = setting("TAJO_UI_URL") or DEFAULT_UI_URL
        return cls(ui.rstrip("/"), setting("TAJO_RUNBOOK_URL"), shown_on)

    def run(self, alert: Alert) -> str:
        if alert.run_id:
            return f"{self.ui}/runs/{quote(alert.run_id, safe='')}"
        return self._page(alert)

    def runbook(self, alert: Alert) -> str:
        """Without a hosted copy, the failed asset check shows the entry."""
        kind, entry = KINDS[alert.condition], f"runbook.md#{alert.condition}"
        if self.hosted_runbook:
            return f"{self.hosted_runbook}#{alert.condition}"
        if kind.scope == "deployment":  # the UI needs Postgres too
            return f"{files(__package__)}/{entry}"
        return f"{self._page(alert)}?view=checks&checkDetail={kind.topic} (docs/{entry})"

    def _page(self, alert: Alert) -> str:
        is_all = KINDS[alert.condition].scope == "deployment"
        sync = self.shown_on.get(alert.subject, alert.subject)
        return self.ui if is_all else f"{self.ui}/assets/{sync}"


def details(alert: Alert) -> dict[str, str]:
    kind = KINDS[alert.condition]
    return {
        "What happened": inert(alert.what),
        "Since": moment(alert.since),
        "At risk": kind.risk,
        "Next step": kind.step.format(subject=alert.subject, key=alert.key),
    }


def started(alert: Alert, links: Links) -> Message:
    return _message(alert, links, KINDS[alert.condition].severity, details(alert))


def ended(alert: Alert, links: Links, now: datetime, why: str | None = None) -> Message:
    lines = {
        "What happened": why or KINDS[alert.condition].ended,
        "Since": f"{moment(now)}. The alert had held from {moment(alert.since)}.",
        "At risk": "Nothing more from this alert.",
        "Next step": "None.",
    }
    return _message(alert, links, "resolved", lines)


def _message(
    alert: Alert, links: Links, level: Severity | Literal["resolved"], lines: dict[str, str]
) -> Message:
    kind = KINDS[alert.condition]
    lines = {
        "Severity": kind.severity if level == kind.severity else f"resolved, was {kind.severity}",
        kind.scope.title(): alert.subject,
        **lines,
        "Run" if alert.run_id else "Page": links.run(alert),
        "Runbook": links.runbook(alert),
    }
    return Message(
        f"{level.upper()}: {headline(alert)}",
        "\n".join(f"{label}: {text}" for label, text in lines.items()),
        level,
        hashlib.sha256(" ".join(alert.identity).encode()).hexdigest(),
    )
