"""Every write that an account applied, for an oracle to judge."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

from ..clock import Clock


class Origin(NamedTuple):
    kind: str  # single, import, batch, list, order (its effect on the buyer), ui
    actor: str = "api"  # or person, which includes other tools


PERSON = Origin("ui", "person")


class Write(NamedTuple):
    """`before` and `after` are a Contact, the data of another entity, or None where absent."""

    sequence: int
    time: float
    kind: str
    actor: str
    entity: str  # contact, order, product, category
    action: str  # create, update, delete, merge, opt_out
    target: int | str
    before: Any
    after: Any
    merged_into: int | None = None


class Automation(NamedTuple):
    sequence: int  # of the write that fired it
    time: float
    trigger: str  # list_join or order
    target: int | str  # a contact's id, or an order's
    list_id: int | None = None


class Journal:
    """A write that changes nothing is recorded too. With `keep` off, only the counts are."""

    def __init__(self, clock: Clock, keep: bool) -> None:
        self._clock, self.keep = clock, keep
        self.entries: list[Write] = []
        self.automations: list[Automation] = []
        self.counts: Counter[str] = Counter()  # by "entity.kind.action" and "automation.trigger"
        self.sequence = 0

    def __iter__(self) -> Iterator[Write]:
        return iter(self.entries.copy())

    def __len__(self) -> int:
        return self.sequence

    def writes(self, since: int = 0, **wanted: object) -> list[Write]:
        """Those after sequence `since` whose fields are as given: `writes(actor="api")`."""
        if not self.keep:
            raise ValueError("The journal holds counts only: start the sandbox with journal=True.")
        return [
            entry
            for entry in self.entries[since:]
            if all(getattr(entry, name) == value for name, value in wanted.items())
        ]

    def tally(self, origin: Origin, entity: str, action: str, writes: int) -> None:
        self.sequence += writes
        self.counts[f"{entity}.{origin.kind}.{action}"] += writes

    def record(
        self,
        origin: Origin,
        entity: str,
        action: str,
        target: int | str,
        before: Any,
        after: Any,
        merged_into: int | None = None,
    ) -> None:
        self.tally(origin, entity, action, 1)
        if self.keep:
            head = (self.sequence, self._clock.time(), origin.kind, origin.actor)
            self.entries.append(
                Write(*head, entity, action, target, before, copy(after), merged_into)
            )

    def fire(self, trigger: str, target: int | str, list_id: int | None = None) -> None:
        self.counts[f"automation.{trigger}"] += 1
        if self.keep:
            fired = Automation(self.sequence, self._clock.time(), trigger, target, list_id)
            self.automations.append(fired)
