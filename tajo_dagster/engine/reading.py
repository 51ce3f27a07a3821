"""Reads, filters and maps one batch ahead of the work on the last."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from tajo_dagster.engine.flow import Change, Flow
from tajo_dagster.store.cursors import Position, Window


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
    flow: Flow[Any], window: Window, scope: Window, position: Position, size: int, *, ahead: bool
) -> Iterator[Iterator[Assessed]]:
    with closing(flow.source.batches(window, position, size)) as batches:
        assessed = (
            Assessed(assess(flow, items, scope), [item.id for item in items], reached)
            for items, reached in batches
        )
        if not ahead or size <= flow.source.batch_size:
            yield assessed
            return
        with closing(_one_ahead(assessed)) as prefetched:
            yield prefetched


def _one_ahead(batches: Iterator[Assessed]) -> Generator[Assessed, None, None]:
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch
