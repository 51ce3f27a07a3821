"""What the engine asks of the system that it reads."""

from collections.abc import Callable, Generator, Sequence
from datetime import datetime
from typing import Generic, NamedTuple, Protocol, TypeVar

from tajo_dagster.store.cursors import Position, Window


class Item(Protocol):
    id: str
    updated_at: datetime

    @property
    def created_at(self) -> datetime: ...


T = TypeVar("T", bound=Item)


class Batch(NamedTuple, Generic[T]):
    items: list[T]
    position: Position  # where to go on once these are settled
    # Only in part of a stream, which can be cut anywhere: the position short of so many items.
    short_of: Callable[[int], Position] | None = None


class Evidence(NamedTuple):
    """What a read is checked against. It does not come from that read."""

    total: int  # of the records that `batches` should return for the window
    newest: Sequence[Item]  # the last changed, found without a filter


class Source(Protocol[T]):
    batch_size: int  # a window of up to this many records comes as one batch
    bulk_batch_size: int

    def now(self) -> datetime:
        """The source's clock at its last reply."""

    def size(self, window: Window) -> int:
        """About how many records `batches` will return."""

    def batches(
        self, window: Window, position: Position, size: int
    ) -> Generator[Batch[T], None, None]:
        """Every record of the window, and perhaps some around it, from `position` on.

        The empty position is the start. An empty batch means that the source is still working.
        """

    def is_snapshot(self, position: Position) -> bool:
        """Whether the records after this position come as they were when the read began."""

    def estimate(self, size: int) -> tuple[int, float]:
        """The requests and seconds that reading this many records would take."""

    def evidence(self, window: Window) -> Evidence: ...

    def count_among(self, ids: Sequence[str], window: Window) -> int:
        """How many of these records the window's count includes. It is cheap, but may trail."""

    def fetch(self, ids: Sequence[str]) -> list[T]:
        """Those that still exist, read by id and so free of search lag."""
