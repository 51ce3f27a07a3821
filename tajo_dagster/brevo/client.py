"""Calls to Brevo. A read is repeated; a write that may have landed never is."""

import re
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from tajo_dagster.brevo.limits import Limits
from tajo_dagster.brevo.replies import error_for
from tajo_dagster.errors import InDoubtError, RetryError
from tajo_dagster.rules import BrevoSettings, secret
from tajo_dagster.store.accounts import Account, identify
from tajo_dagster.store.database import Database
from tajo_dagster.store.leases import Lease
from tajo_dagster.transport import READ_RETRY_WAITS, TIMEOUT, Http, NoReplyError, Reply, Sleep

MAX_THROTTLES = 8

T = TypeVar("T")


class _Organisation(msgspec.Struct):
    organization_id: str


class Brevo:
    def __init__(
        self,
        settings: BrevoSettings,
        database: Database,
        sleep: Sleep = time.sleep,
        timeout: tuple[float, float] = TIMEOUT,
    ) -> None:
        self.http = Http("Brevo", sleep, timeout)
        self.limits = Limits(database, sleep)
        self.lease: Lease | None = None  # checked before each write
        self._settings, self._database = settings, database

    @cached_property
    def _key(self) -> str:
        return secret(self._settings.api_key_env)

    @cached_property
    def account(self) -> Account:
        account = identify(self._database, self._settings.url, self._key, self.organisation)
        self.limits.account = account.id
        return account

    def organisation(self) -> str:
        return self.read("/account", _Organisation).organization_id

    def read(self, path: str, shape: type[T], params: Mapping[str, Any] | None = None) -> T:
        """Raises NotFoundError for a 404."""
        for wait in READ_RETRY_WAITS:
            try:
                return self._read(path, shape, params)
            except RetryError:
                self.http.sleep(wait)
        return self._read(path, shape, params)

    def _read(self, path: str, shape: type[T], params: Mapping[str, Any] | None) -> T:
        reply = self._send("GET", path, params=params)
        if reply.status != 200:
            raise error_for(reply, _call("GET", path), is_write=False)
        return self.http.decode(reply.body, shape, RetryError)

    def write(self, method: str, path: str, body: object = None) -> Reply:
        """InDoubtError means that it may have landed. After any other error it has not."""
        call = _call(method, path)
        try:
            reply = self._send(method, path, body=body)
        except NoReplyError as error:
            if error.was_sent:
                raise _in_doubt(call, "got no answer") from None
            raise
        if reply.status >= 500 or reply.status == 408:
            raise _in_doubt(call, f"was answered with {reply.status}")
        if not 200 <= reply.status < 300:
            raise error_for(reply, call, is_write=True)
        return reply

    def result(self, reply: Reply, shape: type[T]) -> T:
        """The body of a write's reply."""
        return self.http.decode(reply.body, shape, InDoubtError)

    def _send(self, method: str, path: str, **content: Any) -> Reply:
        url, headers = self._settings.url + path, {"api-key": self._key}
        lease = None if method == "GET" else self.lease
        for _ in range(MAX_THROTTLES):
            lane = self.limits.take_turn(self.limits.family(method, path))
            if lease:
                lease.check()
            sent_at = time.monotonic()
            reply = self.http.send(
                method, url, headers, last_check=lease.check_again if lease else None, **content
            )
            throttled = reply.status in (425, 429)
            try:
                if lane:
                    self.limits.end_turn(lane, time.monotonic() - sent_at)
                self.limits.observe(method, path, reply.headers, throttled)
            except RetryError:
                # Postgres failing now must not hide what Brevo did with the write.
                if throttled:
                    raise
            if not throttled:
                break
        return reply

    def close(self) -> None:
        self.http.close()


def _call(method: str, path: str) -> str:
    """Names a call without the id or email in its path."""
    return f"{method} {re.sub(r'/[^/]*[^a-zA-Z/][^/]*', '/…', path)}"


def _in_doubt(call: str, what: str) -> InDoubtError:
    return InDoubtError(
        f"Brevo is failing: {call} {what}, so that write is in doubt. "
        "The next attempt reads Brevo before it sends anything again. Check Brevo's status."
    )
