"""Exports: starting, waiting, downloading, and giving way to paging."""

import json
from itertools import accumulate
from random import Random

import pytest
import requests

from tajo_dagster.errors import UnreadableError
from tajo_dagster.shopify import download, export_file
from tajo_dagster.shopify.bulk import FIRST_POLL, LONGEST_POLL
from tajo_dagster.shopify.catalogue import PRODUCTS
from tajo_dagster.store.cursors import Window
from tajo_dagster_tests.shopify.reading import (
    BULK,
    CUSTOMERS,
    EVERYTHING,
    by_id,
    ids,
    operations,
    read,
    source_of,
    told,
)


def started(source):
    """The position of a run that died just after starting an export."""
    return next(source.batches(EVERYTHING, {}, BULK)).position


def exported(box, source):
    """The lines of a real export, and the poll reply that announced it."""
    read(source, BULK)
    *_, poll, file = box.requests
    return file.reply_body.splitlines(keepends=True), json.loads(poll.reply_body)


def serve(box, poll, content, **changes):
    poll["data"]["operation"] |= {"fileSize": str(len(content))} | changes
    box.faults.add("shopify", graphql="PollExport", applied=True, body=poll)
    box.faults.add("shopify", method="GET", body=content)


def test_polls_back_off_and_a_crash_resumes_the_same_export(box, client, waits):
    box.shop.quirks.bulk_seconds = 600
    position = started(source_of(client))
    box.clock.advance(560)
    assert ids(read(source_of(client), position=position)) == ids(box.shop.customers)
    assert operations(box).count("StartExport") == 1
    assert (waits[0], max(waits)) == (FIRST_POLL, LONGEST_POLL)


def test_an_empty_export_has_no_file(box, client):
    assert read(source_of(client), BULK, Window(box.clock.now())) == []
    assert not {"GET", "Page"} & set(operations(box))


@pytest.mark.parametrize("newest_first", [False, True])
def test_an_export_whose_reply_was_lost_is_found(box, client, newest_first):
    box.shop.quirks.bulk_list_newest_first = newest_first
    source = source_of(client)
    for _ in range(26):
        started(source)
        box.clock.advance(5)
    box.shop.add_customer()
    source.size(EVERYTHING)
    box.requests.clear()
    box.faults.add("shopify", graphql="StartExport", lose_reply=True)
    assert ids(read(source, BULK)) == ids(box.shop.customers)
    assert operations(box).count("StartExport") == 1
    assert "Page" not in operations(box)


@pytest.mark.parametrize("trouble", ["denied", "failed", "limit", "unsent"])
def test_an_export_that_cannot_run_gives_way_to_paging(box, client, trouble):
    source = source_of(client)
    box.shop.quirks.bulk_denied = trouble == "denied"
    box.shop.quirks.bulk_failure = "TIMEOUT" if trouble == "failed" else None
    if trouble == "limit":
        box.shop.quirks.bulk_seconds = 3600
        for _ in range(5):
            started(source)
    if trouble == "unsent":
        box.faults.add("shopify", graphql="StartExport", status=503)
    assert ids(read(source, BULK)) == ids(box.shop.customers)
    assert not box.shop.downloads


@pytest.mark.parametrize("trouble", ["cancelled", "expired", "unknown"])
def test_a_stored_export_that_is_gone_gives_way_to_paging(box, client, trouble):
    box.shop.quirks.bulk_seconds = 3600
    position = {"export": "1"} if trouble == "unknown" else started(source_of(client))
    if trouble == "cancelled":
        cancel = "mutation($id:ID!){bulkOperationCancel(id:$id){userErrors{message}}}"
        client.query(cancel, {"id": f"gid://shopify/BulkOperation/{position['export']}"}, dict)
    box.clock.advance(days=8 * (trouble == "expired"))
    assert ids(read(source_of(client), BULK, position=position)) == ids(box.shop.customers)
    assert not box.shop.downloads


@pytest.mark.parametrize("chunk", [100, 3000])
@pytest.mark.parametrize("honours_range", [False, True])
def test_a_download_resumes_at_every_position(box, client, monkeypatch, chunk, honours_range):
    box.shop.quirks.bulk_honours_range = honours_range
    monkeypatch.setattr(download, "CHUNK_BYTES", chunk)
    source = source_of(client)
    batches = [batch for batch in source.batches(EVERYTHING, {}, BULK) if batch.items]
    everything = [item for batch in batches for item in batch.items]
    assert ids(everything) == ids(box.shop.customers)
    monkeypatch.setattr(download, "CHUNK_BYTES", 700)
    for batch, done in zip(batches, accumulate(len(it.items) for it in batches), strict=True):
        assert read(source, position=batch.position) == everything[done:]
        for short in range(len(batch.items)) if done < len(everything) else ():
            assert read(source, position=batch.short_of(short)) == everything[done - short :]
    assert box.shop.downloads[-1]["range"]
    assert "Page" not in operations(box)


@pytest.mark.parametrize(("honours_range", "times"), [(False, 2), (True, None)])
def test_a_cut_download_goes_on_from_its_offset(box, client, honours_range, times):
    box.shop.quirks.bulk_honours_range = honours_range
    box.faults.add("shopify", method="GET", cut_after=1000, times=times)
    assert ids(read(source_of(client), BULK)) == ids(box.shop.customers)
    assert box.shop.downloads[1]["range"] == "bytes=1000-"


def test_a_download_carries_no_credentials(box, client, monkeypatch, tmp_path):
    netrc = tmp_path / "netrc"
    netrc.write_text("default login someone password hidden\n")
    monkeypatch.setenv("NETRC", str(netrc))
    assert requests.utils.get_netrc_auth(box.shopify_url)
    box.faults.add("shopify", method="POST", headers={"Set-Cookie": "session=hidden; Path=/"})
    assert len(read(source_of(client), BULK)) == 30
    assert box.requests[-1].method == "GET"
    assert not {"authorization", "cookie", "x-shopify-access-token"} & {*box.requests[-1].headers}


@pytest.mark.parametrize("way", ["redirect", "url"])
def test_a_download_goes_nowhere_else_over_plain_http(box, client, way):
    source, elsewhere = source_of(client), f"{box.brevo_url}/account"
    lines, poll = exported(box, source)
    if way == "url":
        serve(box, poll, b"".join(lines), url=elsewhere)
    else:
        box.faults.add("shopify", method="GET", redirect=elsewhere)
    with pytest.raises(UnreadableError, match=r"https|status 307"):
        read(source, BULK)
    assert {request.vendor for request in box.requests} == {"shopify"}


def test_children_may_come_in_any_order(box, client):
    source = source_of(client, PRODUCTS)
    box.shop.add_product(variants=[{"image_url": f"https://example.com/{n}"} for n in range(3)])
    lines, poll = exported(box, source)
    Random(1).shuffle(lines)
    serve(box, poll, b"".join(lines))

    def families(products):
        return [(one.id, by_id(one.variants), ids(one.collections)) for one in by_id(products)]

    assert families(read(source, BULK)) == families(read(source))


DAMAGE = {
    "line missing": lambda lines: (lines[:-1], {}, "where Shopify counted"),
    "roots miscounted": lambda lines: (lines, {"rootObjectCount": "99"}, "counted 99"),
    "short": lambda lines: (lines, {"fileSize": "999999"}, "stopped at byte"),
    "long": lambda lines: (lines, {"fileSize": "10"}, "longer than"),
    "no address": lambda lines: (lines, {"url": None}, "no https address"),
    "malformed": lambda lines: ([*lines, b'{"id":["jane@example.com"]}'], {}, "malformed"),
    "deep": lambda lines: ([*lines, b'{"a":' * 100_000], {}, "nested too deeply"),
    "huge line": lambda lines: ([*lines, b" " * (5 << 20)], {}, "limit of 4 MB"),
}


@pytest.mark.parametrize("resource", [CUSTOMERS, PRODUCTS], ids=["flat", "nested"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_export_fails_one_run_and_the_next_completes(box, client, resource, damage):
    source = source_of(client, resource, batch=10)
    lines, poll = exported(box, source)
    lines, changes, words = DAMAGE[damage](lines)
    serve(box, poll, b"".join(lines), **changes)
    batches = []
    with pytest.raises(UnreadableError, match=words) as raised:
        batches.extend(source.batches(EVERYTHING, {}, BULK))
    for private in ("jane@", "Signature", "127.0.0.1"):
        assert private not in told(raised.value)
    expected = getattr(box.shop, resource.root)
    assert sum(len(batch.items) for batch in batches) < len(expected)
    assert set(ids(read(source, BULK, position=batches[-1].position))) == set(ids(expected))


def test_a_child_without_its_parent_is_unreadable(box, client):
    source = source_of(client, PRODUCTS)
    lines, poll = exported(box, source)
    lines[-1] = json.dumps(json.loads(lines[-1]) | {"__parentId": "gone"}).encode()
    serve(box, poll, b"".join(lines))
    with pytest.raises(UnreadableError, match="belong to no record"):
        read(source, BULK)


def test_a_full_disk_is_named(client, monkeypatch):
    tiny = "PRAGMA page_size = 512; PRAGMA max_page_count = 3;"
    monkeypatch.setattr(export_file, "_SCRATCH", tiny + export_file._SCRATCH)
    with pytest.raises(UnreadableError, match="TMPDIR"):
        read(source_of(client, PRODUCTS), BULK)
