"""Connections and their cursors."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from .errors import QueryError


def encode_cursor(order: str, value: int | datetime, record_id: int) -> str:
    return urlsafe_b64encode(msgspec.json.encode([order, value, record_id])).decode()


def decode_cursor(order: str, cursor: str) -> tuple[Any, int]:
    try:
        made_for, value, record_id = msgspec.json.decode(
            urlsafe_b64decode(cursor), type=tuple[str, int | datetime, int]
        )
    except ValueError:
        made_for = None
    if made_for != order:
        raise QueryError("Invalid cursor for current pagination sort.", "BAD_REQUEST")
    return value, record_id


class Edge(NamedTuple):
    cursor: str
    node: Any


@dataclass(slots=True)
class Page:
    """A connection, which also serves as its own PageInfo."""

    nodes: Sequence[Any]
    cursor_at: Callable[[int], str]
    has_next_page: bool = False
    has_previous_page: bool = False
    stuck_at: str | None = None

    @property
    def edges(self) -> list[Edge]:
        return [Edge(self.cursor_at(position), node) for position, node in enumerate(self.nodes)]

    @property
    def page_info(self) -> "Page":
        return self

    @property
    def start_cursor(self) -> str | None:
        return self.cursor_at(0) if self.nodes else None

    @property
    def end_cursor(self) -> str | None:
        return self.stuck_at or (self.cursor_at(len(self.nodes) - 1) if self.nodes else None)
