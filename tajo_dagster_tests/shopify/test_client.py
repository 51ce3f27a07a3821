"""Signing in, and what each kind of failure becomes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tajo_dagster import transport
from tajo_dagster.errors import StopError, UnreadableError
from tajo_dagster.shopify.client import API_VERSION, THROTTLE_WAITS
from tajo_dagster.transport import READ_RETRY_WAITS
from tajo_dagster_tests.shopify.reading import (
    both_paths,
    by_id,
    ids,
    operations,
    read,
    source_of,
    told,
)

PRIVATE = "jane@example.com"


def test_the_shop_is_asked_for_once_and_only_when_needed(box, connect):
    box.clock.advance(days=3)
    client = connect()
    assert not box.requests
    assert (client.shop.id, client.shop.domain) == (str(box.shop.id), "acme.myshopify.com")
    assert (client.shop.timezone, client.shop.currency) == ("America/New_York", "USD")
    assert client.shop.scopes == box.shop.scopes
    assert abs(client.now() - box.clock.now()) < timedelta(hours=1)
    assert operations(box) == ["Shop"]


def test_a_missing_scope_is_named_and_a_write_scope_covers_reading(box, connect):
    box.shop.scopes = {"write_orders"}
    client = connect()
    client.require("read_orders")
    with pytest.raises(StopError, match="read_all_orders"):
        client.require("read_all_orders")
    with pytest.raises(StopError, match="lacks the read_customers scope"):
        read(source_of(client))


def test_a_token_is_read_when_first_used_and_again_when_refused(box, connect, monkeypatch):
    monkeypatch.delenv("TEST_TOKEN")
    source = source_of(connect())
    with pytest.raises(StopError, match="TEST_TOKEN is not set"):
        read(source)
    for _ in range(2):
        monkeypatch.setenv("TEST_TOKEN", box.shop.rotate_token())
        assert len(read(source)) == 30


def test_threads_share_one_renewal_of_an_expired_token(box, connect):
    source = source_of(connect(credentials=True))
    expected = read(source)
    box.clock.advance(days=1)
    with ThreadPoolExecutor(4) as pool:
        fetches = [pool.submit(source.fetch, ids(expected)) for _ in range(3)]
        assert pool.submit(read, source).result() == expected
    assert [by_id(fetch.result()) for fetch in fetches] == [by_id(expected)] * 3
    assert len(box.shop.issued_tokens) == 2


def test_a_token_is_renewed_only_once(box, connect):
    box.faults.add("shopify", path="graphql", status=401)
    with pytest.raises(StopError, match="refused the access token"):
        read(source_of(connect(credentials=True)))
    assert operations(box) == ["POST", "Shop", "POST", "Shop"]


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ({"status": 400, "body": {"error": "invalid_client"}}, StopError, "TEST_CLIENT_SECRET"),
        ({"status": 400, "body": {"error": "shop_not_permitted"}}, StopError, "organization"),
        ({"status": 404}, StopError, "no such shop"),
        ({"status": 503}, UnreadableError, "shop was unreadable"),
        ({"body": {"access_token": "two\nlines"}}, UnreadableError, "unreadable"),
    ],
)
def test_a_token_that_is_not_issued(box, connect, fault, kind, words):
    box.faults.add("shopify", path="oauth", **fault)
    with pytest.raises(kind, match=words) as raised:
        read(source_of(connect(credentials=True)))
    assert box.shop.client_secret not in told(raised.value)


@pytest.mark.parametrize(
    ("fault", "kind", "words", "tries"),
    [
        ({"status": 402}, StopError, "non-payment", 1),
        ({"status": 403}, StopError, "allowlist", 1),
        ({"status": 404}, StopError, "no such shop", 1),
        ({"status": 423}, StopError, "locked", 1),
        ({"status": 430}, StopError, "malicious", 1),
        ({"status": 400, "body": {"errors": PRIVATE}}, UnreadableError, "status 400", 1),
        ({"status": 429}, UnreadableError, "shop was unreadable", 3),
        ({"status": 500, "body": PRIVATE}, UnreadableError, "shop was unreadable", 3),
        ({"drop": True}, UnreadableError, "shop was unreadable", 3),
        ({"cut_after": 100}, UnreadableError, "shop was unreadable", 3),
        ({"graphql_error": "INTERNAL_SERVER_ERROR", "applied": True}, UnreadableError, "errors", 1),
        ({"graphql_error": "ACCESS_DENIED"}, StopError, "protected customer data", 1),
        ({"graphql_error": "THROTTLED"}, UnreadableError, "throttling", len(THROTTLE_WAITS) + 1),
        ({"graphql_error": "MAX_COST_EXCEEDED"}, UnreadableError, "smallest page", 8),
        ({"body": {"errors": PRIVATE}}, UnreadableError, "errors", 1),
        ({"body": {"errors": [{"message": PRIVATE}]}}, UnreadableError, "errors", 1),
        ({"body": {"data": None}}, UnreadableError, "unreadable", 1),
        ({"body": {"data": {"page": PRIVATE}}}, UnreadableError, "unreadable", 1),
        ({"body": b"<html>"}, UnreadableError, "unreadable", 1),
        ({"nest": 100_000}, UnreadableError, "nested deeper", 1),
        ({"oversize": 2 << 20}, UnreadableError, "limit of 1 MB", 3),
        ({"headers": {"X-Shopify-API-Version": "2027-01"}}, StopError, "2027-01 answered", 1),
        ({"headers": {"X-Shopify-API-Version": PRIVATE}}, StopError, API_VERSION, 1),
        ({"headers": {"X-Shopify-API-Version": ""}}, UnreadableError, "no API version", 1),
    ],
)
def test_a_failed_read_raises_and_leaks_nothing(
    box, client, monkeypatch, fault, kind, words, tries
):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 1 << 20)
    met = box.faults.add("shopify", **fault)
    with pytest.raises(kind, match=words) as raised:
        read(source_of(client))
    assert met.hits == tries
    for private in (PRIVATE, "Injected", "127.0.0.1", box.shopify_token):
        assert private not in told(raised.value)


@pytest.mark.parametrize("fault", [{"status": 503}, {"status": 429}, {"drop": True}])
def test_a_passing_failure_is_retried(box, client, waits, fault):
    box.faults.add("shopify", times=2, **fault)
    assert ids(read(source_of(client))) == ids(box.shop.customers)
    assert waits == list(READ_RETRY_WAITS)


@both_paths
@pytest.mark.parametrize("has_code", [False, True])
def test_a_denied_email_is_not_taken_for_a_missing_one(box, client, size, has_code):
    box.shop.quirks.denial_has_code = has_code
    box.shop.protected_data.discard("email")
    with pytest.raises(StopError, match="protected customer data"):
        read(source_of(client), size)


@pytest.mark.parametrize("path", ["oauth", "graphql"])
def test_credentials_follow_no_redirect(box, connect, path):
    box.faults.add("shopify", path=path, redirect=f"{box.brevo_url}/account")
    with pytest.raises(StopError, match="redirect"):
        read(source_of(connect(credentials=True)))
    assert {request.vendor for request in box.requests} == {"shopify"}


def test_pages_shrink_to_the_cost_limit(box, client):
    box.shop.quirks.max_query_cost = 40
    source = source_of(client)
    assert ids(read(source)) == ids(box.shop.customers)
    assert ids(source.fetch(ids(box.shop.customers))) == ids(box.shop.customers)


def test_pages_shrink_after_a_timeout(box, connect):
    box.faults.add("shopify", graphql='"first":250', delay=60)
    source = source_of(connect(timeout=(10, 1)))
    assert ids(read(source)) == ids(box.shop.customers)
    assert box.requests[-1].json()["variables"]["first"] < 250
