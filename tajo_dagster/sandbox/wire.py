"""Requests and replies as the stand-in APIs see them."""

from dataclasses import dataclass, field
from typing import Any

import msgspec


@dataclass
class ReadFault:
    """How list reads and exports go wrong. Counts and reads by id stay truthful."""

    empty: bool = False
    withhold: frozenset[str] = frozenset()
    one_in: int | None = None
    end_after: int | None = None
    repeat_cursor: bool = False
    count_off_by: int = 0
    only_filtered: bool = False

    def hides(self, record_id: object, number: int) -> bool:
        """`number` is the record's place in creation order, so the same ones stay hidden."""
        nth = self.one_in is not None and number % self.one_in == 0
        return self.empty or nth or str(record_id) in self.withhold


@dataclass
class Request:
    vendor: str
    method: str
    path: str
    params: dict[str, list[str]]
    headers: dict[str, str]  # names in lower case
    body: bytes
    graphql: str = ""
    operation: str | None = None
    read_fault: ReadFault | None = None
    graphql_error: tuple[str, bool] | None = None  # a code to report, and whether to run first

    def param(self, name: str, default: str = "") -> str:
        return self.params.get(name, [default])[-1]

    def json(self) -> Any:
        return msgspec.json.decode(self.body)


@dataclass
class Reply:
    status: int
    body: bytes | memoryview = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_after: int | None = None
    throttled: bool = False


def json_reply(status: int, content: object) -> Reply:
    return Reply(status, msgspec.json.encode(content), {"Content-Type": "application/json"})


@dataclass
class LoggedRequest:
    """`status` is None until a reply is sent, and for good when it is lost."""

    vendor: str
    method: str
    path: str
    params: dict[str, list[str]]
    operation: str | None
    time: float
    status: int | None = None
    throttled: bool = False
    headers: dict[str, str] | None = None
    body: bytes | None = None
    reply_body: bytes | None = None

    def json(self) -> Any:
        if self.body is None:
            raise ValueError("Bodies were not kept: start the sandbox with keep_bodies=True.")
        return msgspec.json.decode(self.body)
