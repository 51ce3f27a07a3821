"""All that the conditions may know, read in a few queries whatever the number of syncs."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec

from tajo_dagster.operations.state import state_of
from tajo_dagster.rules import Catalog, Sync
from tajo_dagster.store.database import Session
from tajo_dagster.store.syncs import Published, all_published

T = TypeVar("T")


class Alert(msgspec.Struct, frozen=True):
    """A condition that holds."""

    subject: str  # a sync or a workspace
    condition: str
    key: str  # tells apart two alerts of one condition, such as two holds
    what: str
    since: datetime
    run_id: str | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.subject, self.condition, self.key

    @property
    def workspace(self) -> str:
        return self.subject.partition("/")[0]


class Tally(NamedTuple):
    """What a sync's attempts of one kind add up to. A trigger in Postgres keeps it."""

    kind: str = ""
    first_at: datetime | None = None
    last_at: datetime | None = None
    run_id: str | None = None
    succeeded_at: datetime | None = None
    failing_since: datetime | None = None
    failed_at: datetime | None = None
    failure: str | None = None
    failed_run: str | None = None
    had_records: bool = False
    empty_runs: int = 0
    empty_since: datetime | None = None
    rejected: int = 0
    swept_at: datetime | None = None
    compared_at: datetime | None = None
    differences: dict[str, int] | None = None


class Hold(NamedTuple):
    name: str
    kind: str
    records: int
    cursor: str | None
    created_at: datetime


class Rejections(NamedTuple):
    """Records that were rejected in the last day and still are."""

    reason: str
    records: int
    since: datetime


class Day(NamedTuple):
    ago: int
    records: int
    covered: float  # in days; above 1 when a run caught up after a gap


@dataclass
class SyncFacts:
    now: datetime
    published: Published
    sync: Sync | None  # as its file has it now; None if that is broken or gone
    is_broken: bool = False
    tallies: dict[str, Tally] = field(default_factory=dict)
    holds: list[Hold] = field(default_factory=list)
    rejections: list[Rejections] = field(default_factory=list)
    days: list[Day] = field(default_factory=list)
    reachable_at: datetime | None = None
    may_start_silence: bool = True

    @property
    def id(self) -> str:
        return self.published.sync

    @cached_property
    def active(self) -> Sync | None:
        """The sync, if its schedule should be running it."""
        is_active = self.sync and state_of(self.sync, self.published) == "published"
        return self.sync if is_active else None

    @property
    def is_retired(self) -> bool:
        return self.published.paused_by == "person" and not self.sync and not self.is_broken

    def tally(self, kind: str = "scheduled") -> Tally:
        return self.tallies.get(kind, Tally())

    @property
    def last_run(self) -> str | None:
        runs = [(t.last_at, t.run_id) for t in self.tallies.values() if t.last_at]
        return max(runs, key=lambda run: run[0])[1] if runs else None


@dataclass
class WorkspaceFacts:
    now: datetime
    id: str
    syncs: list[SyncFacts]
    routes: list[str]  # names of variables
    failing_routes: dict[str, datetime] = field(default_factory=dict)

    @property
    def is_retired(self) -> bool:
        return all(sync.is_retired for sync in self.syncs)

    @property
    def last_run(self) -> None:
        return None


def gather(
    session: Session, catalog: Catalog, now: datetime, *, may_start_silence: bool
) -> dict[str, WorkspaceFacts]:
    """The workspaces that have a published sync, by name."""
    tallies = _grouped(session, "alerts.tallies", Tally)
    holds = _grouped(session, "alerts.holds", Hold)
    rejections = _grouped(session, "alerts.rejections", Rejections)
    days = _grouped(session, "alerts.volumes", Day)
    failing = _grouped(session, "alerts.failing_routes", lambda route, since: (route, since))
    reachable = {row[0]: row[1] for row in session.rows("alerts.reachable")}
    members = defaultdict(list)
    for sync, published in sorted(all_published(session).items()):
        workspace = sync.partition("/")[0]
        members[workspace].append(
            SyncFacts(
                now,
                published,
                catalog.syncs.get(sync),
                workspace in catalog.broken,
                {tally.kind: tally for tally in tallies[sync]},
                holds[sync],
                rejections[sync],
                days[sync],
                reachable.get(sync),
                may_start_silence,
            )
        )
    return {
        name: WorkspaceFacts(now, name, syncs, _routes(catalog, name, syncs), dict(failing[name]))
        for name, syncs in members.items()
    }


def _routes(catalog: Catalog, name: str, syncs: list[SyncFacts]) -> list[str]:
    if workspace := catalog.workspaces.get(name):
        return [route.url_env for route in workspace.alerts]
    latest = max(syncs, key=lambda sync: sync.published.publication).published
    return [route["url_env"] for route in latest.snapshot["alerts"]]


def _grouped(session: Session, query: str, shape: Callable[..., T]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for owner, *rest in session.rows(query):
        groups[owner].append(shape(*rest))
    return groups
