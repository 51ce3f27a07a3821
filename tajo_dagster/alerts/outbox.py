"""Delivers the stored messages: each route's in order, and no route waiting for another."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta

import msgspec

from tajo_dagster.alerts.messages import Message
from tajo_dagster.alerts.routes import SENDERS, Route
from tajo_dagster.errors import TajoError
from tajo_dagster.store.database import Database

KEPT_FOR = timedelta(days=7)
MOST_PER_ROUTE = 2000
SECONDS = 20  # no message is begun after this, so a sensor's tick ends in time


@dataclass
class Delivery:
    delivered: int = 0
    pending: int = 0
    problems: list[str] = field(default_factory=list)


def deliver(database: Database, *, backs_off: bool) -> Delivery:
    """With `backs_off`, a route that failed lately is left alone."""
    deadline, delivery = time.monotonic() + SECONDS, Delivery()
    database.rows("alerts.prune", age=KEPT_FOR)
    dropped = Counter(database.rows("alerts_outbox.trim", age=KEPT_FOR, most=MOST_PER_ROUTE))
    for (route,), count in dropped.items():
        delivery.problems.append(f"Dropped the {count:,} oldest messages that {route} never took.")
    if due := database.rows("alerts_outbox.routes", backs_off=backs_off):
        with closing(database.dedicated()) as locks, ThreadPoolExecutor(SENDERS) as senders:
            ours = [name for (name,) in due if locks.value("alerts_outbox.try_lock", name=name)]
            for sent, problem in senders.map(lambda name: _drain(database, name, deadline), ours):
                delivery.delivered += sent
                delivery.problems += [problem] if problem else []
    delivery.pending = database.value("alerts_outbox.pending")
    return delivery


def _drain(database: Database, name: str, deadline: float) -> tuple[int, str | None]:
    sent, route = 0, None
    while time.monotonic() < deadline and (rows := database.rows("alerts_outbox.next", route=name)):
        [(letter, message)] = rows
        try:
            route = route or Route(name)
            route.send(msgspec.convert(message, Message))
        except TajoError as error:
            database.rows("alerts_outbox.failed", id=letter)
            return sent, str(error)
        # A crash just here repeats the message, which is better than losing it.
        database.rows("alerts_outbox.delivered", id=letter)
        sent += 1
    return sent, None
