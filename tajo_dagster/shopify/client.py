"""One shop's Admin GraphQL API: a query either gives whole data or raises."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from tajo_dagster.errors import StopError, UnreadableError
from tajo_dagster.rules.connections import ShopifySettings
from tajo_dagster.shopify import failures
from tajo_dagster.shopify.bucket import Bucket, Cost
from tajo_dagster.shopify.nodes import Identified, Shape
from tajo_dagster.shopify.tokens import Token
from tajo_dagster.store.database import Database
from tajo_dagster.store.paces import Pace
from tajo_dagster.transport import READ_RETRY_WAITS, TIMEOUT, Http, NoReplyError, Reply, Sleep

API_VERSION = "2026-10"
API_RETIRES = datetime(2027, 10, 16, 15, tzinfo=UTC)
THROTTLE_WAITS = (0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0, 2.0)  # or longer, if the bucket needs it
SMALL_QUERY_COST = 10

_SHOP = """query Shop{shop{id myshopifyDomain ianaTimezone currencyCode}
installation:currentAppInstallation{accessScopes{handle}}}"""

T = TypeVar("T")
Variables = Mapping[str, Any]


class Shop(msgspec.Struct, frozen=True):
    id: str
    domain: str
    timezone: str
    currency: str
    scopes: frozenset[str]


@dataclass
class PageSize:
    """How many rows to ask for at once. It shrinks for good when Shopify cannot manage them."""

    rows: int
    cost: Callable[[int], int]  # the points that so many rows should take

    def shrink(self) -> bool:
        before, self.rows = self.rows, max(1, self.rows // 2)
        return self.rows < before


class _ShopFields(Identified):
    myshopify_domain: str
    iana_timezone: str
    currency_code: str


class _Scope(Shape):
    handle: str


class _Installation(Shape):
    access_scopes: list[_Scope]


class _ShopReply(Shape):
    shop: _ShopFields
    installation: _Installation


class _Extensions(Shape):
    cost: Cost = msgspec.field(default_factory=Cost)


class _Envelope(Shape):
    data: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[failures.Problem] | str | dict[str, Any] | None = None
    extensions: _Extensions = msgspec.field(default_factory=_Extensions)


class Shopify:
    """Safe to share between threads."""

    def __init__(
        self,
        settings: ShopifySettings,
        database: Database,
        sleep: Sleep = time.sleep,
        timeout: tuple[float, float] = TIMEOUT,
    ) -> None:
        self.url = settings.url
        self.http = Http("Shopify", sleep, timeout)
        self.bucket = Bucket(Pace(database, f"shopify:{settings.shop}"), sleep)
        self._token = Token(settings, self.http, self._post)

    @cached_property
    def shop(self) -> Shop:
        reply = self.query(_SHOP, {}, _ShopReply)
        shop, scopes = reply.shop, frozenset(one.handle for one in reply.installation.access_scopes)
        return Shop(shop.id, shop.myshopify_domain, shop.iana_timezone, shop.currency_code, scopes)

    def now(self) -> datetime:
        return self.http.now()

    def require(self, scope: str) -> None:
        if not {scope, scope.replace("read_", "write_", 1)} & self.shop.scopes:
            raise StopError(
                f"The Shopify app lacks the {scope} scope. Add it to the app's access scopes, "
                "then release the app and approve the change in the shop."
            )

    def query(self, document: str, variables: Variables, shape: type[T]) -> T:
        size = PageSize(1, lambda _: SMALL_QUERY_COST)
        return self.query_page(document, lambda _: variables, shape, size)

    def query_page(
        self, document: str, variables: Callable[[int], Variables], shape: type[T], size: PageSize
    ) -> T:
        """`variables` is given the number of rows to ask for."""
        # A mutation that got no answer may have run.
        retries = iter(() if document.startswith("mutation") else READ_RETRY_WAITS)
        while True:
            rows = size.rows
            body = {"query": document, "variables": variables(rows)}
            try:
                return self._ask(body, shape, size.cost(rows))
            except failures.TooCostlyError:
                if not size.shrink():
                    raise
            except failures.UnavailableError as error:
                if (wait := next(retries, None)) is None:
                    raise
                if error.slow:
                    size.shrink()
                self.http.sleep(wait)

    def close(self) -> None:
        self.http.close()

    def _ask(self, body: object, shape: type[T], points: int) -> T:
        waits = iter(THROTTLE_WAITS)
        while True:
            booked = self.bucket.take(points)
            reply = self._post_signed(body)
            version = _checked_version(reply)
            envelope = self.http.decode(reply.body, _Envelope, UnreadableError)
            self.bucket.settle(booked, envelope.extensions.cost)
            if not envelope.errors:
                break
            error = failures.query_error(envelope.errors)
            if not isinstance(error, failures.ThrottledError) or not (wait := next(waits, None)):
                raise error
            self.bucket.wait_for_refill(envelope.extensions.cost, wait)
        data = self.http.decode(envelope.data, shape, UnreadableError)
        if not version:
            raise failures.BadReadError("the reply names no API version")
        return data

    def _post_signed(self, body: object) -> Reply:
        path, header = f"/admin/api/{API_VERSION}/graphql.json", "X-Shopify-Access-Token"
        token = self._token.get()
        reply = self._post(path, {header: token}, body)
        if reply.status == 401:
            reply = self._post(path, {header: self._token.get(refused=token)}, body)
        if reply.status != 200:
            raise failures.status_error(reply.status)
        return reply

    def _post(self, path: str, headers: dict[str, str], body: object) -> Reply:
        try:
            return self.http.send("POST", self.url + path, headers, body=body)
        except NoReplyError as error:
            failure = failures.UnavailableError(str(error).partition(". ")[0], slow=error.was_sent)
        # Raised out here so that it has no context, which would hold the URL.
        raise failure


def _checked_version(reply: Reply) -> str | None:
    """A retired version does not fail: a newer one answers in its place."""
    version = reply.headers.get("X-Shopify-API-Version")
    if version and version != API_VERSION:
        other = version if re.fullmatch(r"\d{4}-\d\d", version) else "another"
        raise StopError(
            f"Tajo asked for Shopify's API version {API_VERSION}, and {other} answered. "
            "Upgrade Tajo."
        )
    return version
