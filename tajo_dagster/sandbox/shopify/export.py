"""Writes the JSONL file of a bulk query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from .compiler import Lines
from .context import Context

CHUNK = 500  # rows rendered at a time, so that they stay in the processor's cache


class Export(NamedTuple):
    content: bytearray
    objects: int
    roots: int


def write_export(lines: Lines, rows: Sequence[Any], context: Context, grouped: bool) -> Export:
    """Ungrouped, all parents come first, and their children follow in the opposite order."""
    encode, render = msgspec.json.Encoder().encode_lines, lines.render
    parents, children, objects = bytearray(), bytearray(), len(rows)
    step = 1 if grouped and lines.children else CHUNK
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        parents += encode([render(row, context) for row in chunk])
        below = _descendants(lines, chunk[::-1], context)
        objects += len(below)
        (parents if grouped else children).extend(encode(below))
    if context.shop.quirks.bulk_children_first:
        parents, children = children, parents
    parents += children
    return Export(parents, objects, len(rows))


def _descendants(lines: Lines, parents: Sequence[Any], context: Context) -> list[Any]:
    rendered = []
    for child in lines.children:
        for parent in parents:
            nodes, gid = child.page(parent, context).nodes, parent.gid
            rendered += [child.render(node, context, gid) for node in nodes]
            if child.children:
                rendered += _descendants(child, nodes, context)
    return rendered
