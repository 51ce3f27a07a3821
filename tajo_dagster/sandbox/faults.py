"""Faults that tests and the demo inject between a client and a stand-in API."""

import re
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from .wire import ReadFault, Reply, Request, json_reply


@dataclass(kw_only=True, eq=False)
class Fault:
    # Which requests it meets
    vendor: str | None = None  # "shopify" or "brevo"
    method: str | None = None
    path: str | None = None  # a regular expression, searched for in the path
    graphql: str | None = None  # text in the GraphQL document or its variables
    when: Callable[[Request], bool] | None = None
    skip: int = 0
    times: int | None = None  # None: until cleared

    # A reply in place of the real one. The request has no effect unless `applied` is set.
    status: int | None = None
    body: Any = None  # bytes as they are, anything else as JSON
    graphql_error: str | None = None  # 200 with this error code; beside the data if `applied`
    redirect: str | None = None
    oversize: int | None = None  # bytes
    nest: int | None = None  # levels
    drop: bool = False  # hang up
    applied: bool = False

    # Around the real reply
    lose_reply: bool = False  # apply the request, then hang up
    headers: Mapping[str, str] = field(default_factory=dict)
    cut_after: int | None = None  # hang up after this many bytes of the body
    delay: float = 0.0  # real seconds before the request is applied
    delay_reply: float = 0.0  # real seconds after it
    before: Callable[[Request], object] | None = None
    after: Callable[[Request], object] | None = None

    # Short reads of lists and exports
    empty: bool = False
    withhold: Collection[int | str] = ()
    one_in: int | None = None
    end_after: int | None = None  # the page holds at most this many rows and claims to be the last
    repeat_cursor: bool = False
    count_off_by: int = 0
    only_filtered: bool = False  # spare the Shopify lists that have no search query

    seen: int = field(default=0, init=False)
    hits: int = field(default=0, init=False)

    def matches(self, request: Request) -> bool:
        return (
            self.vendor in (None, request.vendor)
            and self.method in (None, request.method)
            and (self.path is None or re.search(self.path, request.path) is not None)
            and (self.graphql is None or self.graphql in request.graphql)
            and (self.graphql_error is None or request.graphql != "")
            and (self.when is None or self.when(request))
        )

    def read_fault(self) -> ReadFault | None:
        fault = ReadFault(
            self.empty,
            frozenset(str(one).rpartition("/")[2] for one in self.withhold),
            self.one_in,
            self.end_after,
            self.repeat_cursor,
            self.count_off_by,
            self.only_filtered,
        )
        return None if fault == ReadFault() else fault

    @property
    def stops_request(self) -> bool:
        replies = (self.status, self.body, self.redirect, self.oversize, self.nest)
        replaced = self.drop or any(one is not None for one in replies)
        return replaced and not (self.applied or self.lose_reply)

    def distort(self, real: Reply) -> Reply | None:
        """The reply to send, or None to hang up."""
        if self.drop or self.lose_reply:
            return None
        reply = self._replacement(real) or real
        reply.headers.update(self.headers)
        if self.cut_after is not None:
            reply.cut_after = self.cut_after
        return reply

    def _replacement(self, real: Reply) -> Reply | None:
        content = self.body
        if self.redirect is not None:
            return Reply(self.status or 307, headers={"Location": self.redirect})
        if self.oversize is not None:
            content = b'{"padding":"%b"}' % (b"x" * self.oversize)
        elif self.nest is not None:
            content = b'{"data":' * self.nest + b"null" + b"}" * self.nest
        elif content is None and self.status is None:
            return None
        elif content is None:
            content = b"" if self.status == 204 else {"message": "Injected failure."}
        reply = json_reply(
            self.status or 200, msgspec.Raw(content) if isinstance(content, bytes) else content
        )
        reply.headers = real.headers | reply.headers
        return reply


NAMED: dict[str, dict[str, Any]] = {
    "brevo-down": {"vendor": "brevo", "status": 503},
    "shopify-down": {"vendor": "shopify", "status": 503},
    "shopify-empty": {"vendor": "shopify", "empty": True},
    "shopify-short": {"vendor": "shopify", "one_in": 3},
    "bad-key": {
        "vendor": "brevo",
        "status": 401,
        "body": {"code": "unauthorized", "message": "Key not found"},
    },
}


class Faults:
    """The faults in force. Every one that matches a request acts on it, oldest first."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._active: list[Fault] = []
        self._named: dict[str, Fault] = {}

    def add(self, vendor: str | None = None, **fields: Any) -> Fault:
        """Takes the fields of `Fault`. The result's `hits` counts the requests it met."""
        if vendor not in (None, "shopify", "brevo"):
            raise ValueError(f"Unknown vendor {vendor!r}: use 'shopify' or 'brevo'.")
        fault = Fault(vendor=vendor, **fields)
        with self._lock:
            self._active.append(fault)
        return fault

    def clear(self, fault: Fault | None = None) -> None:
        """Remove one fault, or all."""
        with self._lock:
            self._active = [one for one in self._active if fault not in (None, one)]
            self._named = {name: one for name, one in self._named.items() if one in self._active}

    def switch(self, name: str, on: bool = True) -> None:
        if name not in NAMED:
            raise ValueError(f"Unknown fault {name!r}: use one of {', '.join(NAMED)}.")
        with self._lock:
            if on and name not in self._named:
                self._named[name] = self.add(**NAMED[name])
            elif not on and name in self._named:
                self.clear(self._named[name])

    @property
    def switched_on(self) -> list[str]:
        with self._lock:
            return sorted(self._named)

    def take(self, request: Request) -> list[Fault]:
        due = []
        with self._lock:
            for fault in self._active:
                if fault.hits != fault.times and fault.matches(request):
                    fault.seen += 1
                    if fault.seen > fault.skip:
                        fault.hits += 1
                        due.append(fault)
        return due
