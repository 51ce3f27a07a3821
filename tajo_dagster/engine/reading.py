"""Reads, filters and maps one batch ahead of the work on the last."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypeVar

from more_itertools import side_effect

from tajo_dagster.engine.flow import Change, Flow
from tajo_dagster.engine.run import Run
from tajo_dagster.engine.source import Batch
from tajo_dagster.store.cursors import Position, Window

T = TypeVar("T")


class Assessed(NamedTuple):
    changes: list[Change]  # of the records in scope
    ids: list[str]  # of all that the source returned
    position: Position


def assess(flow: Flow[Any], items: list[Any], scope: Window) -> list[Change]:
    if scope.since or scope.until:
        items = [item for item in items if scope.contains(item.updated_at, item.created_at)]
    return flow.assess(items) if items else []


@contextmanager
def read(
    run: Run, flow: Flow[Any], window: Window, scope: Window, position: Position, size: int
) -> Iterator[Iterator[Assessed]]:
    # A test batch should not wait for an export of everything.
    size = min(size, run.request.limit or size)
    with closing(flow.source.batches(window, position, size)) as batches:
        in_turn = side_effect(lambda _: run.may_read_ahead.wait(), batches)
        assessed = _assessed(flow, in_turn, scope)
        if run.requests_left() is not None or size <= flow.source.batch_size:
            yield assessed
            return
        with closing(one_ahead(assessed)) as prefetched:
            yield prefetched


def _assessed(flow: Flow[Any], batches: Iterator[Batch[Any]], scope: Window) -> Iterator[Assessed]:
    """Part by part, which is a third faster, since a part is still in the processor's cache."""
    changes, ids, members = list[Change](), list[str](), 0
    for items, reached, short_of in batches:
        if not flow.source.is_snapshot(reached):
            changes, ids, members = [], [], 0  # the parts of an export that broke off
        while short_of and items:
            room = max(1, flow.room(len(ids), members))  # it may have shrunk meanwhile
            part, items = items[:room], items[room:]
            changes += (assessed := assess(flow, part, scope))
            ids += [item.id for item in part]
            members += sum([change.record.member for change in assessed])
            if flow.room(len(ids), members) <= 0:
                yield Assessed(changes, ids, short_of(len(items)))
                changes, ids, members = [], [], 0
        if not short_of:
            ids += [item.id for item in items]
            yield Assessed(changes + assess(flow, items, scope), ids, reached)
            changes, ids, members = [], [], 0


def one_ahead(batches: Iterator[T]) -> Generator[T, None, None]:
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch
