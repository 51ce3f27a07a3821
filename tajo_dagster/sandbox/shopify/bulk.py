"""Bulk operations: starting, polling, cancelling and downloading."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from graphql import GraphQLError

from ..wire import ReadFault, Reply, Request
from .compiler import Lines, Plan, compile_plan, parse
from .context import Context
from .errors import QueryError
from .export import Export, write_export
from .shop import Shop

AT_ONCE = 5
URL_LIFETIME = 7 * 86400
KEPT_BYTES = 2**30  # beyond this, the oldest files expire early
NOTHING = Export(bytearray(), 0, 0)


@dataclass
class BulkOperation:
    id: int
    query: str
    created_at: datetime
    due: float
    export: Export
    failure: str | None
    link: str
    type: str = "QUERY"
    status: str = "CREATED"
    error_code: str | None = None
    completed_at: datetime | None = None
    object_count: str = "0"
    root_object_count: str = "0"
    file_size: str | None = None
    url: str | None = None
    partial_data_url: str | None = None

    @property
    def active(self) -> bool:
        return self.status in ("CREATED", "RUNNING", "CANCELING")


class UserError(NamedTuple):
    code: str | None
    message: str
    field: list[str] | None = None


class Payload(NamedTuple):
    bulk_operation: BulkOperation | None
    user_errors: list[UserError]


class BulkOperations:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._operations: dict[int, BulkOperation] = {}
        self._latest: tuple[object, Export] = (None, NOTHING)

    def run(self, query: str, grouped: bool, fault: ReadFault | None) -> Payload:
        shop = self._shop
        if shop.quirks.bulk_denied:
            raise QueryError("Access denied for bulkOperationRunQuery field.", "ACCESS_DENIED")
        if sum(self._advance(one).active for one in self._operations.values()) >= AT_ONCE:
            return Payload(None, [UserError("LIMIT_REACHED", "Too many operations in progress.")])
        failure = shop.quirks.bulk_failure
        try:
            export = self._export(query, grouped, fault)
        except (GraphQLError, QueryError) as error:
            if not isinstance(error, QueryError) or error.code != "ACCESS_DENIED":
                message = f"Invalid bulk query: {error.args[0]}"
                return Payload(None, [UserError("INVALID", message, ["query"])])
            export, failure = NOTHING, "ACCESS_DENIED"
        number = shop.new_id()
        link = f"{shop.url}/bulk/{number}.jsonl?Signature={secrets.token_hex(16)}"
        due = shop.clock.time() + shop.quirks.bulk_seconds
        operation = BulkOperation(number, query, shop.now(), due, export, failure, link)
        self._operations[number] = operation
        self._free_memory()
        return Payload(operation, [])

    def cancel(self, gid: str) -> Payload:
        number = gid.rpartition("/")[2]
        operation = self.find(int(number)) if number.isdecimal() else None
        if not operation or not operation.active:
            return Payload(operation, [UserError(None, "The operation cannot be canceled.")])
        operation.status = "CANCELING"
        return Payload(operation, [])

    def find(self, number: int) -> BulkOperation | None:
        operation = self._operations.get(number)
        return operation and self._advance(operation)

    def listing(self, arguments: dict[str, Any]) -> list[BulkOperation]:
        statuses = re.findall(r"status:(\w+)", (arguments.get("query") or "").lower())
        found = [self._advance(one) for one in self._operations.values()]
        found = [one for one in found if not statuses or one.status.lower() in statuses]
        backwards = bool(arguments["reverse"]) != self._shop.quirks.bulk_list_newest_first
        return found[::-1] if backwards else found

    def download(self, request: Request, number: int) -> Reply:
        token_sent = bool({"x-shopify-access-token", "authorization"} & request.headers.keys())
        wanted = request.headers.get("range")
        self._shop.downloads.append({"token_sent": token_sent, "range": wanted})
        operation = self.find(number)
        link = operation and (operation.url or operation.partial_data_url)
        if not operation or not link or not link.endswith(f"={request.param('Signature')}"):
            return Reply(403, b"<Error><Code>AccessDenied</Code></Error>")
        content = memoryview(operation.export.content)
        size, headers = len(content), {"Content-Type": "application/jsonl"}
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", wanted or "")
        if not span or not self._shop.quirks.bulk_honours_range:
            return Reply(200, content, headers)
        first, last = int(span[1]), min(int(span[2] or size), size - 1)
        if first > last:
            return Reply(416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        return Reply(206, content[first : last + 1], headers)

    def _export(self, query: str, grouped: bool, fault: ReadFault | None) -> Export:
        shop = self._shop
        plan = self._plan(query)
        context = Context(shop, self, plan.arguments({}), fault, exporting=True)
        rows = plan.lines[0].page(None, context).nodes
        if shop.quirks.bulk_failure:
            rows = rows[: len(rows) // 2]
        versions = (shop.version, [table.lists.version for table in shop.tables])
        key = (plan, grouped, fault, versions, len(rows), shop.currency, repr(shop.quirks))
        if self._latest[0] != key:
            self._latest = (key, write_export(plan.lines[0], rows, context, grouped))
        return self._latest[1]

    def _plan(self, query: str) -> Plan:
        if errors := parse(query)[1]:
            raise errors[0]
        plan = compile_plan(query, None, (), self._shop.granted, bulk=True)
        if plan.root_fields != 1 or len(plan.lines) != 1:
            raise QueryError("it needs exactly one root field, a connection.")
        depths = _depths(plan.lines[0])
        if len(depths) > 5 or max(depths) > 2:
            raise QueryError("it may hold 5 connections, nested 2 deep at most.")
        return plan

    def _advance(self, operation: BulkOperation) -> BulkOperation:
        now = self._shop.clock.time()
        if operation.status == "CANCELING":
            operation.status = "CANCELED"
        elif operation.active and now < operation.due:
            operation.status = "RUNNING"
        elif operation.active:
            content, objects, roots = operation.export
            link = operation.link if content else None
            operation.object_count, operation.root_object_count = str(objects), str(roots)
            if operation.failure:
                operation.status, operation.error_code = "FAILED", operation.failure
                operation.partial_data_url = link
            else:
                operation.status, operation.completed_at = "COMPLETED", self._shop.now()
                operation.url, operation.file_size = link, str(len(content)) if content else None
        if now > operation.due + URL_LIFETIME:
            _expire(operation)
        return operation

    def _free_memory(self) -> None:
        sizes: dict[int, int] = {}
        for operation in reversed(self._operations.values()):
            sizes[id(operation.export)] = len(operation.export.content)
            if sum(sizes.values()) > KEPT_BYTES and operation.export is not self._latest[1]:
                _expire(operation)


def _expire(operation: BulkOperation) -> None:
    if operation.status == "COMPLETED":
        operation.status = "EXPIRED"
    if not operation.active:
        operation.export, operation.url, operation.partial_data_url = NOTHING, None, None


def _depths(lines: Lines, depth: int = 0) -> list[int]:
    """How deep each connection lies below the root one."""
    return [depth, *(one for child in lines.children for one in _depths(child, depth + 1))]
