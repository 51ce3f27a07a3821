"""Bulk exports: starting one, waiting for it, and giving way to paging when it cannot serve.

A position is `{"export": id}`, and during the download also what `export_file` adds.
"""

import logging
from collections.abc import Generator, Iterator
from datetime import datetime

from tajo_dagster.engine.source import Batch
from tajo_dagster.shopify import documents
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.export_file import ExportFile
from tajo_dagster.shopify.failures import BrokenExportError, DeniedError, UnavailableError
from tajo_dagster.shopify.nodes import Identified, N, Resource, Shape
from tajo_dagster.store.cursors import Position, Window

FIRST_POLL, POLL_GROWTH, LONGEST_POLL = 0.02, 1.4, 3.0
# Assumed, for estimates: Shopify publishes no figure.
START_SECONDS, RECORDS_PER_SECOND = 10.0, 1000

_START = """mutation StartExport($query:String!){
started:bulkOperationRunQuery(query:$query){operation:bulkOperation{id}}}"""
_POLL = """query PollExport($id:ID!){
operation:bulkOperation(id:$id){status objectCount rootObjectCount fileSize url}}"""
# From both ends, since Shopify does not say which holds the newest.
_RECENT = """query RecentExports{
head:bulkOperations(first:25){nodes{id query createdAt}}
tail:bulkOperations(first:25,reverse:true){nodes{id query createdAt}}}"""

log = logging.getLogger(__name__)


class _Started(Shape):
    operation: Identified | None


class _StartReply(Shape):
    started: _Started | None


class _Operation(Shape):
    status: str
    object_count: str
    root_object_count: str
    file_size: str | None
    url: str | None


class _PollReply(Shape):
    operation: _Operation | None


class _Listed(Identified):
    query: str
    created_at: datetime


class _Listing(Shape):
    nodes: list[_Listed]


class _RecentReply(Shape):
    head: _Listing
    tail: _Listing


def read(
    client: Shopify, resource: Resource[N], window: Window, position: Position
) -> Generator[Batch[N], None, bool]:
    """Returns whether the window was read. If not, the caller pages it from its start."""
    export = position.get("export") or _start(client, documents.export(resource, window))
    if not export:
        log.warning("Shopify did not start a bulk export: paging instead.")
        return False
    reached = position | {"export": export}
    waits = _poll_waits()
    if reached != position:
        yield Batch([], reached)
        client.http.sleep(next(waits))
    while (operation := _poll(client, export)) and operation.status in ("CREATED", "RUNNING"):
        yield Batch([], reached)
        client.http.sleep(next(waits))
    if not operation or operation.status != "COMPLETED":
        log.warning("The bulk export failed, was cancelled or has expired: paging instead.")
        return False
    try:
        yield from _file(client, resource, operation).batches(reached)
    except BrokenExportError:
        # The run that started it reports it. Failing again would hold the sync here for ever.
        if reached != position:
            raise
        log.warning("The bulk export of an earlier run is unreadable: paging instead.")
        return False
    return True


def estimate(size: int) -> tuple[int, float]:
    seconds = START_SECONDS + size / RECORDS_PER_SECOND
    requests, waited, waits = 2, 0.0, _poll_waits()  # the start and the download
    while waited < seconds:
        requests, waited = requests + 1, waited + next(waits)
    return requests, seconds


def _poll_waits() -> Iterator[float]:
    wait = FIRST_POLL
    while True:
        yield wait
        wait = min(wait * POLL_GROWTH, LONGEST_POLL)


def _start(client: Shopify, query: str) -> str | None:
    asked_at = client.now()
    try:
        started = client.query(_START, {"query": query}, _StartReply).started
    except DeniedError:
        return None
    except UnavailableError:
        return _find_started(client, query, asked_at)
    return started.operation.id if started and started.operation else None


def _find_started(client: Shopify, query: str, since: datetime) -> str | None:
    """An older export of the same query would lack the changes made after it."""
    reply = client.query(_RECENT, {}, _RecentReply)
    for listed in reply.head.nodes + reply.tail.nodes:
        if listed.created_at >= since and "".join(listed.query.split()) == "".join(query.split()):
            return listed.id
    return None


def _poll(client: Shopify, export: str) -> _Operation | None:
    try:
        gid = f"gid://shopify/BulkOperation/{export}"
        return client.query(_POLL, {"id": gid}, _PollReply).operation
    except DeniedError:
        return None


def _file(client: Shopify, resource: Resource[N], done: _Operation) -> ExportFile[N]:
    numbers = (done.file_size or "0", done.object_count, done.root_object_count)
    if not all(number.isdecimal() and len(number) < 20 for number in numbers):
        raise BrokenExportError("the export's size and counts are not numbers")
    return ExportFile(client, resource, done.url, *map(int, numbers))
