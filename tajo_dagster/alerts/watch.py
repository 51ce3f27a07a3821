"""One pass of every check, and delivery of what it finds. It needs no daemon."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from tajo_dagster.alerts import heartbeat, outage, outbox, probes
from tajo_dagster.alerts.facts import Alert
from tajo_dagster.alerts.judging import judge, open_alerts
from tajo_dagster.alerts.kinds import KINDS, TOPICS, headline
from tajo_dagster.alerts.messages import inert
from tajo_dagster.alerts.routes import Sent
from tajo_dagster.errors import StopError, StoreError
from tajo_dagster.local.database_url import database_url
from tajo_dagster.operations import tickets
from tajo_dagster.store.database import Database
from tajo_dagster.store.migrate import open_database


@dataclass
class WatchReport:
    """Safe to show anywhere: it holds no personal data and no URL of a route."""

    started: list[Alert] = field(default_factory=list)
    ended: list[Alert] = field(default_factory=list)
    open: list[Alert] = field(default_factory=list)
    delivered: int = 0
    pending: int = 0
    problems: list[str] = field(default_factory=list)  # of the watch itself, not of a sync

    @property
    def exit_code(self) -> int:
        """An open alert is the watch doing its job. Failing to look or to tell is not."""
        return 1 if self.problems else 0

    def lines(self) -> list[str]:
        lines = [
            f"{KINDS[a.condition].severity}: {headline(a)}"
            f"{' (new)' if a in self.started else ''}. {inert(a.what)}"
            for a in self.open
        ]
        lines += [f"resolved: {headline(a)}." for a in self.ended]
        totals = (
            f"Alerts: {len(self.open)} open, {len(self.ended)} ended. "
            f"Messages: {self.delivered} delivered, {self.pending} waiting."
        )
        return [*lines, *self.problems, totals]


def watch_once(folder: Path | None = None) -> WatchReport:
    report = WatchReport()
    try:
        with closing(open_database(database_url())) as database:
            _watch(database, folder, report)
    except (StoreError, StopError) as error:
        alert, results = outage.announce(folder, str(error))
        report.open = [alert]
        report.problems.append(
            "The checks could not run, so the alert went straight to the routes."
        )
        _count(report, results)
    return report


def _watch(database: Database, folder: Path | None, report: WatchReport) -> None:
    tickets.close_abandoned(database)
    _pass(database, folder, list(TOPICS), report)
    _count(report, outage.announce_end(folder))
    report.problems += heartbeat.beat(database)
    # Last, so that a vendor that hangs delays no other alert.
    if probes.probe(database, folder):
        _pass(database, folder, ["stopped"], report)
    report.open, report.problems = open_alerts(database), list(dict.fromkeys(report.problems))


def _pass(database: Database, folder: Path | None, topics: list[str], report: WatchReport) -> None:
    judgement = judge(database, folder, topics)
    report.started += judgement.started
    report.ended += judgement.ended
    delivery = outbox.deliver(database, backs_off=False)
    report.delivered += delivery.delivered
    report.pending = delivery.pending
    report.problems += delivery.problems


def _count(report: WatchReport, results: Iterable[Sent]) -> None:
    for sent in results:
        report.delivered += not sent.problem
        report.problems += [sent.problem] if sent.problem else []
