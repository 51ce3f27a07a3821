"""What every vendor request passes through: the log, latency and faults."""

import threading
from collections import Counter
from typing import Protocol

from .clock import Clock
from .faults import Faults
from .wire import LoggedRequest, Reply, Request


class Api(Protocol):
    def describe(self, request: Request) -> None:
        """Fill in what faults and the log need to know about the request."""

    def handle(self, request: Request) -> Reply: ...


class Gateway:
    def __init__(self, clock: Clock, latency: float, keep_bodies: bool) -> None:
        self.clock = clock
        self.latency = latency
        self.keep_bodies = keep_bodies
        self.faults = Faults()
        self.log: list[LoggedRequest] = []
        self.requests: Counter[str] = Counter()
        self.throttled: Counter[str] = Counter()
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def serve(self, api: Api, request: Request) -> Reply | None:
        """The reply, or None to hang up. Waits and callbacks hold no lock."""
        api.describe(request)
        entry = self._record(request)
        faults = self.faults.take(request)
        self._wait(self.latency / 2)
        for fault in faults:
            self._wait(fault.delay)
            request.read_fault = fault.read_fault() or request.read_fault
            if fault.graphql_error:
                request.graphql_error = (fault.graphql_error, fault.applied)
            if fault.before:
                fault.before(request)
        stopped = any(fault.stops_request for fault in faults)
        reply: Reply | None = Reply(200) if stopped else api.handle(request)
        for fault in faults:
            if fault.after:
                fault.after(request)
            self._wait(fault.delay_reply)
            reply = reply and fault.distort(reply)
        self._wait(self.latency / 2)
        if reply:
            self._record_reply(entry, reply)
        return reply

    def _wait(self, seconds: float) -> None:
        if seconds:
            self.closing.wait(seconds)

    def _record(self, request: Request) -> LoggedRequest:
        entry = LoggedRequest(
            request.vendor,
            request.method,
            request.path,
            request.params,
            request.operation,
            self.clock.time(),
        )
        if self.keep_bodies:
            entry.headers, entry.body = request.headers, request.body
        with self._lock:
            self.log.append(entry)
            self.requests[request.vendor] += 1
        return entry

    def _record_reply(self, entry: LoggedRequest, reply: Reply) -> None:
        entry.status = reply.status
        entry.throttled = reply.throttled or reply.status == 429
        if self.keep_bodies:
            entry.reply_body = bytes(reply.body)
        with self._lock:
            self.throttled[entry.vendor] += entry.throttled
