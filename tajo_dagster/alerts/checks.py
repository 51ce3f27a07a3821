"""The states of each sync's asset checks, kept until Dagster has shown them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import closing

import msgspec

from tajo_dagster.alerts.facts import Alert, WorkspaceFacts
from tajo_dagster.alerts.kinds import KINDS
from tajo_dagster.store.database import Database, Session, json

SHOWN_AT_ONCE = 200


class CheckState(msgspec.Struct):
    sync: str
    topic: str
    alerts: list[Alert]  # none when the check passes


def record(
    session: Session,
    workspaces: Iterable[WorkspaceFacts],
    topics: Collection[str],
    alerts: Iterable[Alert],
) -> None:
    """Store the states that have changed. A workspace's alert shows on each of its syncs."""
    holding = defaultdict(list)
    for alert in alerts:
        holding[alert.subject, KINDS[alert.condition].topic].append(alert)
    known = {(state.sync, state.topic): state for state in latest(session, topics)}
    states = [
        CheckState(sync.id, topic, holding[sync.id, topic] + holding[workspace.id, topic])
        for workspace in workspaces
        for sync in workspace.syncs
        for topic in topics
    ]
    changed = [state for state in states if state != known.get((state.sync, state.topic))]
    session.rows("alerts.add_checks", states=json(changed))


def latest(database: Database | Session, topics: Collection[str]) -> list[CheckState]:
    return [_state(*row) for row in database.rows("alerts.latest_checks", topics=[*topics])]


def show_pending(database: Database, show: Callable[[CheckState], None]) -> int:
    """Hand over the states in order, those of an alert that came and went unseen included."""
    with closing(database.dedicated()) as session:
        if not session.value("alerts_outbox.try_lock", name="asset checks"):
            return 0
        pending = session.rows("alerts.unshown_checks", limit=SHOWN_AT_ONCE)
        for number, *state in pending:
            show(_state(*state))
            session.rows("alerts.mark_shown", id=number)
    return len(pending)


def _state(sync: str, topic: str, alerts: object) -> CheckState:
    return CheckState(sync, topic, msgspec.convert(alerts, list[Alert]))
