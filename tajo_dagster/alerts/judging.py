"""Compares what holds now with the open alerts, and queues one message for each change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tajo_dagster.alerts import checks, messages
from tajo_dagster.alerts.facts import Alert, SyncFacts, WorkspaceFacts, gather
from tajo_dagster.alerts.kinds import KINDS
from tajo_dagster.alerts.messages import Links, Message
from tajo_dagster.alerts.routes import DEPLOYMENT_ROUTE, with_deployment
from tajo_dagster.rules import load_workspaces
from tajo_dagster.store.database import Database, Session, json

SILENCE_MINUTE = 13
_RETIRED = "It was retired: paused by a person and removed from its workspace file."


@dataclass
class Judgement:
    started: list[Alert] = field(default_factory=list)
    ended: list[Alert] = field(default_factory=list)
    open: list[Alert] = field(default_factory=list)  # of the topics that were judged


def open_alerts(database: Database | Session) -> list[Alert]:
    """As of the last pass."""
    return [Alert(*row) for row in database.rows("alerts.open")]


def is_hourly_check_due(now: datetime, last: datetime | None) -> bool:
    """Whether 13 past an hour has gone by since `last`, however long ago that was."""
    minutes = timedelta(minutes=SILENCE_MINUTE)
    latest = (now - minutes).replace(minute=0, second=0, microsecond=0) + minutes
    return last is None or last < latest


def judge(
    database: Database, folder: Path | None, topics: Collection[str], *, hourly: bool = False
) -> Judgement:
    """With `hourly`, a silence alert starts only on the first pass after 13 past the hour."""
    with database.transaction() as session:
        session.rows("alerts.take_turn")
        now = session.value("alerts.now")
        last = {row[0]: row[1] for row in session.rows("alerts.watched")}.get("silence")
        is_due = not hourly or is_hourly_check_due(now, last)
        workspaces = gather(session, load_workspaces(folder), now, may_start_silence=is_due)
        before = defaultdict(list)
        for alert in open_alerts(session):
            before[alert.subject, alert.condition].append(alert)

        judgement, changed, letters = Judgement(), [], _Letters(workspaces)
        for facts, name in _questions(workspaces, topics):
            were = {alert.key: alert for alert in before.get((facts.id, name), ())}
            for alert in _holding(facts, name, were):
                judgement.open.append(alert)
                if (was := were.pop(alert.key, None)) is None:
                    judgement.started.append(alert)
                    letters.add(alert, messages.started(alert, letters.links))
                if alert != was:
                    changed.append(alert)
            for alert in were.values():
                judgement.ended.append(alert)
                latest = replace(alert, run_id=facts.last_run)
                why = _RETIRED if facts.is_retired else None
                letters.add(alert, messages.ended(latest, letters.links, now, why))

        session.rows("alerts.save", alerts=json(changed))
        session.rows("alerts.close", alerts=json(judgement.ended))
        session.rows("alerts_outbox.add", letters=json(letters.rows))
        checks.record(session, workspaces.values(), topics, judgement.open)
        session.rows("alerts.mark_watched", names=[*topics])
    _forget_removed_routes(database, workspaces.values())
    return judgement


def _forget_removed_routes(database: Database, workspaces: Iterable[WorkspaceFacts]) -> None:
    for workspace in workspaces:
        for route in workspace.failing_routes.keys() - {*workspace.routes, DEPLOYMENT_ROUTE}:
            database.rows("alerts_outbox.forget", workspace=workspace.id, route=route)


def _questions(
    workspaces: dict[str, WorkspaceFacts], topics: Collection[str]
) -> Iterator[tuple[SyncFacts | WorkspaceFacts, str]]:
    for name, kind in KINDS.items():
        for workspace in workspaces.values() if kind.topic in topics else ():
            if kind.scope == "workspace":
                yield workspace, name
            else:
                yield from ((sync, name) for sync in workspace.syncs)


def _holding(facts: SyncFacts | WorkspaceFacts, name: str, were: dict[str, Alert]) -> list[Alert]:
    verdict = [] if facts.is_retired else KINDS[name].judge(facts)
    if verdict is None:
        return list(were.values())
    alerts = []
    for found in verdict:
        was, run_id = were.get(found.key), found.run_id or facts.last_run
        alert = Alert(facts.id, name, found.key, found.what, (was or found).since, run_id)
        # One more run that tells the same story is no news for the asset check.
        alerts.append(was if was and was.what == found.what else alert)
    return alerts


class _Letter(msgspec.Struct):
    route: str
    workspace: str
    message: Message


class _Letters:
    def __init__(self, workspaces: dict[str, WorkspaceFacts]) -> None:
        shown_on = {name: workspace.syncs[0].id for name, workspace in workspaces.items()}
        self.links = Links.from_settings(shown_on)
        self.rows: list[_Letter] = []
        self._routes = cache(lambda name: with_deployment(workspaces[name].routes))

    def add(self, alert: Alert, message: Message) -> None:
        self.rows += [
            _Letter(route, alert.workspace, message)
            for route in self._routes(alert.workspace)
            if route != alert.key  # a dead route is not told of its own death
        ]
