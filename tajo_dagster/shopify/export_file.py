"""The lines of a finished export as batches of records, checked against Shopify's counts."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec

from tajo_dagster.engine.source import Batch
from tajo_dagster.shopify import download
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.documents import Part
from tajo_dagster.shopify.failures import BrokenExportError
from tajo_dagster.shopify.nodes import N, Resource
from tajo_dagster.store.cursors import Position

T = TypeVar("T")

_SCRATCH = """
PRAGMA journal_mode = OFF;
CREATE TABLE lines (parent TEXT NOT NULL, id TEXT NOT NULL, line BLOB NOT NULL);
"""
_ADD = "INSERT INTO lines VALUES (?, ?, ?)"
_INDEX = "CREATE INDEX by_parent ON lines (parent)"
_UNDER = "SELECT id, line FROM lines WHERE parent = ? ORDER BY rowid LIMIT -1 OFFSET ?"
_COUNT = """
SELECT count(*), count(*) FILTER (WHERE parent = ''),
    count(*) FILTER (WHERE parent != '' AND parent NOT IN (SELECT id FROM lines))
FROM lines
"""


class _Link(msgspec.Struct, gc=False):
    id: str
    parent: str = msgspec.field(default="", name="__parentId")


@dataclass
class ExportFile(Generic[N]):
    client: Shopify
    resource: Resource[N]
    url: str | None
    size: int
    objects: int
    roots: int

    def batches(self, position: Position) -> Iterator[Batch[N]]:
        """The position gains `rows`, the number of records handed out."""
        return self._joined(position) if self.resource.nested else self._flat(position)

    def _flat(self, position: Position) -> Iterator[Batch[N]]:
        """Streams. The position also holds the `offset` of a line, and that `line`'s number."""
        decode = msgspec.json.Decoder(self.resource.shape).decode_lines
        offset, line, rows = (position.get(key, 0) for key in ("offset", "line", "rows"))
        pending: list[N] = []
        for block in download.blocks(self.client, self.url, offset, self.size):
            records = _decoded(decode, block)
            pending += records[rows - line :] if rows > line else records
            # The last record stays behind until the counts are checked.
            if part := pending[:-1]:
                rows, pending = rows + len(part), pending[-1:]
                reached = position | {"offset": offset, "line": line, "rows": rows}
                yield Batch(part, reached, partial(_short_of, reached))
            offset, line = offset + len(block), line + len(records)
        self._check(line, line)
        if pending:
            yield Batch(pending, position | {"offset": offset, "line": line, "rows": line})

    def _joined(self, position: Position) -> Iterator[Batch[N]]:
        """A child may be anywhere in the file, so all of it goes to disk first."""
        rows = position.get("rows", 0)
        with _scratch() as scratch:
            self._load(scratch)
            roots = scratch.execute(_UNDER, ("", rows))
            while found := roots.fetchmany(self.resource.bulk_batch_size):
                rows += len(found)
                records = [_assemble(scratch, self.resource, *root) for root in found]
                yield Batch(records, position | {"rows": rows})

    def _load(self, scratch: sqlite3.Connection) -> None:
        decode = msgspec.json.Decoder(_Link).decode
        for block in download.blocks(self.client, self.url, 0, self.size):
            links = [(_decoded(decode, line), line) for line in block.splitlines() if line]
            scratch.executemany(_ADD, [(link.parent, link.id, line) for link, line in links])
        scratch.execute(_INDEX)
        objects, roots, orphans = scratch.execute(_COUNT).fetchone()
        self._check(objects, roots)
        if orphans:
            raise BrokenExportError(f"{orphans} lines of the export belong to no record in it")

    def _check(self, objects: int, roots: int) -> None:
        if (objects, roots) != (self.objects, self.roots):
            raise BrokenExportError(
                f"the export holds {roots} records in {objects} lines, "
                f"where Shopify counted {self.roots} in {self.objects}"
            )


def _short_of(position: Position, records: int) -> Position:
    return position | {"rows": position["rows"] - records}


@contextmanager
def _scratch() -> Iterator[sqlite3.Connection]:
    """A private file that SQLite unlinks as it opens it, so not even a crash leaves it behind."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
            scratch.executescript(_SCRATCH)
            yield scratch
    except sqlite3.OperationalError:
        raise BrokenExportError("the temporary folder (TMPDIR) cannot hold the export") from None


def _assemble(scratch: sqlite3.Connection, part: Part, gid: str, line: bytes) -> Any:
    record = _decoded(lambda text: msgspec.json.decode(text, type=part.shape), line)
    children = scratch.execute(_UNDER, (gid, 0)).fetchall() if part.nested else []
    for nested in part.nested:
        members = [
            _assemble(scratch, nested, child, text)
            for child, text in children
            if not nested.type or child.startswith(f"gid://shopify/{nested.type}/")
        ]
        setattr(record, nested.attribute, members)
    return record


def _decoded(decode: Callable[[bytes], T], text: bytes) -> T:
    # The decoder's message may quote a customer's value.
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return decode(text)
    raise BrokenExportError("a line of the export is malformed or nested too deeply")
