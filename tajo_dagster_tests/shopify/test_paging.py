"""Windows, pages, evidence and reads by id."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from tajo_dagster.errors import UnreadableError
from tajo_dagster.shopify.catalogue import COLLECTIONS, PRODUCTS
from tajo_dagster.shopify.orders import ORDERS
from tajo_dagster.store.cursors import Window
from tajo_dagster_tests.shopify.reading import (
    BULK,
    EVERYTHING,
    PAGED,
    both_paths,
    every_resource,
    ids,
    operations,
    read,
    source_of,
)

SECOND, DAY = timedelta(seconds=1), timedelta(days=1)


def test_an_idle_run_takes_four_requests(box, connect):
    source, window = source_of(connect(credentials=True)), Window(box.clock.now() - SECOND)
    assert source.now()
    assert list(source.batches(window, {}, source.size(window))) == []
    assert source.evidence(window).total == 0
    assert operations(box) == ["POST", "Shop", "Page", "Evidence"]


def test_the_page_from_size_serves_once_and_only_its_own_window(box, client):
    source = source_of(client)
    assert source.size(EVERYTHING) == 30
    new = box.shop.add_customer()
    assert len(read(source)) == 30
    assert len(read(source)) == 31
    source.size(EVERYTHING)
    assert ids(read(source, window=Window(new.updated_at))) == ids([new])


@both_paths
def test_a_window_starts_at_its_second_in_any_time_zone(box, client, size):
    noon = box.shop.now().replace(hour=12) + DAY
    box.shop.add_order(created_at=noon - SECOND)
    wanted = [box.shop.add_order(created_at=noon + SECOND * n) for n in (0, 1)]
    box.shop.add_order(created_at=noon + 2 * DAY)
    since = noon.astimezone(timezone(timedelta(hours=-7)))
    source, window = source_of(client, ORDERS), Window(since, noon + SECOND * 1.5)
    assert ids(read(source, size, window)) == ids(wanted)
    assert source.evidence(window).total == 2


def test_a_window_by_creation_can_be_narrowed_to_what_changed(box, client):
    now = box.shop.now()
    old, young = (box.shop.add_order(created_at=now - DAY * n) for n in (50, 1))
    for order in (old, young):
        box.shop.update_order(order, email="a@example.com")
    window = Window(now - 40 * DAY, by="created", changed_since=now)
    assert ids(read(source_of(client, ORDERS), window=window)) == ids([young])
    assert "sortKey:CREATED_AT" in box.requests[-1].json()["query"]


@every_resource
@pytest.mark.parametrize("by", ["updated", "created"])
def test_evidence_counts_what_batches_return(box, client, resource, by):
    source = source_of(client, resource)
    everything = read(source)
    since = sorted(getattr(item, f"{by}_at") for item in everything)[1]
    window = Window(since, datetime.max.replace(tzinfo=UTC), by)
    found, evidence = read(source, window=window), source.evidence(window)
    inside = [one for one in everything if window.contains(one.updated_at, one.created_at)]
    assert set(ids(inside)) <= set(ids(found))
    assert evidence.total == len(found) == source.size(window)
    assert ids(evidence.newest) == ids(everything)


def test_evidence_shows_the_newest_whatever_the_filtered_list_hides(box, client):
    added = [box.shop.add_customer(created_at=box.shop.now() + SECOND * n) for n in range(60)]
    box.faults.add("shopify", empty=True, only_filtered=True)
    source, window = source_of(client), Window(added[0].updated_at)
    evidence = source.evidence(window)
    assert (read(source, window=window), evidence.total) == ([], 60)
    assert ids(evidence.newest) == ids(added[10:])


def test_counts_are_not_capped(box, client):
    box.faults.add("shopify", count_off_by=20_000)
    assert source_of(client).evidence(EVERYTHING).total == 20_030


@pytest.mark.parametrize("total", [None, {"count": 10_000, "precision": "AT_LEAST"}])
def test_an_inexact_count_is_no_evidence(box, client, total):
    box.faults.add(
        "shopify", applied=True, body={"data": {"total": total, "newest": {"nodes": []}}}
    )
    with pytest.raises(UnreadableError, match="exact count"):
        source_of(client).evidence(EVERYTHING)


@both_paths
def test_products_of_every_status_are_read(box, client, size):
    for status in ("DRAFT", "ARCHIVED", "UNLISTED"):
        box.shop.add_product(status=status)
    source = source_of(client, PRODUCTS)
    evidence = source.evidence(EVERYTHING)
    assert len(read(source, size)) == evidence.total == len(evidence.newest) == 9


def test_a_collection_is_as_old_as_its_last_change(client):
    assert {one.created_at == one.updated_at for one in read(source_of(client, COLLECTIONS))} == {
        True
    }


def test_a_tie_larger_than_a_batch_is_read_whole(box, client):
    moment = box.shop.now()
    tied = [box.shop.add_customer(created_at=moment) for _ in range(600)]
    batches = list(source_of(client, batch=500).batches(Window(moment), {}, 600))
    assert [len(batch.items) for batch in batches] == [500, 100]
    assert ids(batches[0].items + batches[1].items) == ids(tied)


def test_a_record_edited_between_pages_comes_once_in_its_batch(box, client):
    for _ in range(250):
        box.shop.add_customer(created_at=box.shop.now() - DAY)
    first = box.shop.customers[0]
    box.faults.add(
        "shopify", times=1, after=lambda _: box.shop.update_customer(first, first_name="New")
    )
    found = read(source_of(client))
    assert [one.first_name for one in found if one.id == str(first.id)] == ["New"]


def test_a_failed_page_yields_nothing_of_its_batch(box, client):
    for _ in range(250):
        box.shop.add_customer()
    box.faults.add("shopify", skip=1, graphql_error="INTERNAL_SERVER_ERROR", applied=True)
    with pytest.raises(UnreadableError):
        next(source_of(client).batches(EVERYTHING, {}, PAGED))


def test_a_repeated_cursor_is_unreadable(box, client):
    box.faults.add("shopify", repeat_cursor=True)
    with pytest.raises(UnreadableError, match="repeated"):
        read(source_of(client, batch=10))


@pytest.mark.parametrize(("nodes", "cursor"), [([{}], None), ([], "next")])
def test_a_next_page_that_cannot_be_reached_is_unreadable(box, client, nodes, cursor):
    page = {"nodes": nodes, "pageInfo": {"hasNextPage": True, "endCursor": cursor}}
    box.faults.add("shopify", applied=True, body={"data": {"page": page}})
    with pytest.raises(UnreadableError, match="another page"):
        read(source_of(client))


@both_paths
def test_an_expired_cursor_restarts_the_window(box, client, size):
    found = read(source_of(client), size, position={"after": "expired"})
    assert ids(found) == ids(box.shop.customers)


def test_fetch_sees_what_search_does_not_and_omits_the_deleted(box, client):
    box.shop.quirks.search_lag = 600
    added = [box.shop.add_customer() for _ in range(300)]
    box.shop.delete_customer(added[0])
    source = source_of(client)
    assert len(read(source)) == 30
    assert ids(source.fetch(ids(added) * 2)) == ids(added[1:])
    assert not any(b"errors" in request.reply_body for request in box.requests)


def test_fetch_sees_a_child_that_changed_without_its_parent(box, client):
    product = box.shop.products[0]
    box.shop.update_variant(product.variants[0], price=1, touch=False)
    (got,) = source_of(client, PRODUCTS).fetch([str(product.id)])
    assert (got.updated_at, got.variants[0].price) == (product.updated_at, "1.00")


def test_a_short_answer_to_fetch_is_not_taken_for_deletions(box, client):
    box.faults.add("shopify", applied=True, body={"data": {"nodes": [None]}})
    with pytest.raises(UnreadableError, match="every id"):
        source_of(client).fetch(["1", "2"])


@pytest.mark.parametrize(
    "email", ["o'neil+a@example.com", 'a\\"b@example.com', 'x" OR email:"acme-1@example.com']
)
def test_an_email_stays_text_in_a_search(box, client, email):
    customer = box.shop.add_customer(email=email)
    assert ids(source_of(client).find(email)) == ids([customer])


def test_estimates_follow_the_path(box, client):
    for _ in range(500):
        box.shop.add_customer()
    source = source_of(client)
    box.requests.clear()
    requests, seconds = source.estimate(len(read(source)))
    assert requests == len(box.requests)
    assert 0 < seconds < source.estimate(5000)[1]
    assert source.estimate(200 * BULK)[0] < 200 * BULK / 250
