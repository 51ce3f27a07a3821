"""What the engine asks of a flow: what to read, what to make of it, and how to confirm it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Final, Generic, Literal, NamedTuple

import msgspec

from tajo_dagster.engine.source import Source, T
from tajo_dagster.store.cursors import Cursor, Position
from tajo_dagster.store.database import Session
from tajo_dagster.store.records import Record

GONE: Final = "deleted_in_shopify"  # the reason that ends a record's life

Move = Literal["join", "leave"]


class Change(msgspec.Struct, gc=False):
    """One record on its way. `record` is what the ledger will hold once it is settled.

    Its digest covers the record's id and all that decides the outcome, but not its version.
    """

    record: Record
    payload: Any = None  # the flow's own
    urgent: bool = False  # an unsubscribe: it waits for no budget and no hold
    stored: Record | None = None  # what the ledger holds now
    action: str | None = None  # the write that `plan` expects, in a word
    move: Move | None = None  # what that write does to the audience
    key: int = 0
    settled: bool = False  # `deliver` knows the outcome for certain
    written: bool = False


class Estimate(NamedTuple):
    requests: int
    seconds: float  # under the base limits


class Difference(NamedTuple):
    record: str
    kind: Literal["missing", "different", "mailable_without_consent"]
    detail: str  # no personal data


class Audited(NamedTuple):
    """One page of the destination, compared with the ledger."""

    ids: Sequence[str]  # kept with the audit's cursor until `conclude_audit`
    differences: Sequence[Difference]
    position: Position


class Reason(NamedTuple):
    why: str
    next_step: str


class Flow(ABC, Generic[T]):
    """One run's instance. Only `set_up`, `start` and `deliver` may write to the destination."""

    source: Source[T]
    reasons: ClassVar[Mapping[str, Reason]] = {}
    # Past records go only for a range that a person names, and deleted ones cannot be taken back.
    history_on_request: ClassVar[bool] = False
    keeps_records: ClassVar[bool] = True
    audit_pages: int | None = None  # per run, where the allowance does not cover them all

    def inspect(self) -> list[str]:
        """What `set_up` has to create. Raises StopError for what only a person can fix."""
        return []

    def set_up(self, listed: Collection[str]) -> None:
        """At publishing: create what `inspect` listed."""

    def start(self) -> None:
        """Once per run, before anything is planned."""

    def visible_since(self) -> datetime | None:
        """The source hides records created before this."""
        return None

    def withdrawals(self) -> "Flow[Any] | None":
        """A flow that makes only the urgent writes."""
        return None

    def has_work(self) -> bool:
        """False if no record could need a write, so that the read may be skipped."""
        return True

    def expects_late_writes(self) -> bool:
        """True while a dead run's write may yet land, and undo what is settled now."""
        return False

    def room(self, read: int, members: int) -> int:
        """How many more of a stream's records fit into a batch that has these so far."""
        return self.source.bulk_batch_size - read

    @abstractmethod
    def assess(self, items: Sequence[T]) -> list[Change]:
        """Filter and map. Runs ahead, in another thread."""

    @abstractmethod
    def gone(self, stored: Sequence[Record]) -> list[Change]:
        """What follows from these records' deletion."""

    @abstractmethod
    def plan(self, changes: Sequence[Change]) -> None:
        """Set each `action` and `move`, or the outcome of a change that needs no write."""

    @abstractmethod
    def chunks(self, changes: Sequence[Change]) -> list[list[Change]]:
        """Group the writes. A chunk is reserved as one, and a run can stop between two."""

    def prepare(self, chunk: Sequence[Change]) -> None:
        """Raise, before anything is reserved, if the destination cannot take this chunk now."""

    @abstractmethod
    def deliver(self, chunk: Sequence[Change]) -> None:
        """Write and confirm, marking each change `settled` as soon as its outcome is certain.

        The others are in doubt. Unless this raises, they come back through `chunks`.
        A change whose stored record is in doubt is read from the destination before it is sent.
        """

    def remember(self, session: Session, settled: Sequence[Change]) -> None:
        """Store more, in the transaction that settles these changes."""

    @abstractmethod
    def estimate(self, writes: int) -> Estimate: ...

    @abstractmethod
    def sample(self, change: Change) -> Mapping[str, object]:
        """The values that this change would send, for a person to read."""

    @abstractmethod
    def look(self, change: Change) -> str:
        """A sentence, free of personal data, on what the destination holds right now."""

    @abstractmethod
    def audit(self, position: Position) -> Iterator[Audited]:
        """Compare all that the destination holds with the ledger, from `position` on."""

    @abstractmethod
    def conclude_audit(self, cursor: Cursor) -> Sequence[Difference]:
        """What the whole audit did not find."""
