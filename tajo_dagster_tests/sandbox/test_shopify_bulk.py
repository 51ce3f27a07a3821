import pytest
import requests

from tajo_dagster_tests.sandbox.calls import POLL_BULK, RUN_BULK

CUSTOMERS = "{ customers { edges { node { id lastName } } } }"
PRODUCTS = "{ products { edges { node { id variants(first: 1) { edges { node { id } } } } } } }"


def test_children_follow_their_parent_only_when_grouped(box):
    products = sorted(box.shop.products, key=lambda one: one.id)
    family = [
        line
        for one in products
        for line in ({"id": one.gid}, *({"id": v.gid, "__parentId": one.gid} for v in one.variants))
    ]
    assert box.exported(PRODUCTS, grouped=True) == family
    loose = box.exported(PRODUCTS)
    assert loose[:4] == [{"id": one.gid} for one in products]
    assert sorted(loose, key=str) == sorted(family, key=str)
    done = box.export(PRODUCTS)
    assert (done["objectCount"], done["rootObjectCount"]) == (str(len(family)), "4")


def test_an_export_shows_later_changes_and_sorting_by_update_drops_rows(box):
    assert len(box.exported(CUSTOMERS)) == 20
    box.shop.update_customer(box.shop.customers[0], last_name="New")
    assert box.exported(CUSTOMERS)[0]["lastName"] == "New"
    assert len(box.exported("{ customers(sortKey: UPDATED_AT) { nodes { id } } }")) == 18


def test_empty_failed_and_denied_exports(box):
    empty = box.export('{ customers(query: "id:1") { nodes { id } } }')
    assert (empty["status"], empty["url"]) == ("COMPLETED", None)
    box.shop.quirks.bulk_failure = "TIMEOUT"
    failed = box.export(CUSTOMERS)
    assert (failed["status"], failed["errorCode"], failed["url"]) == ("FAILED", "TIMEOUT", None)
    assert len(requests.get(failed["partialDataUrl"]).text.splitlines()) == 10
    box.shop.protected_data.discard("name")
    assert box.export(CUSTOMERS)["errorCode"] == "ACCESS_DENIED"
    box.shop.quirks.bulk_denied = True
    assert (
        box.graphql(RUN_BULK, text=CUSTOMERS)["errors"][0]["extensions"]["code"] == "ACCESS_DENIED"
    )


@pytest.mark.parametrize(
    "text", ["{ shop { id } }", "{ shop { id } orders { nodes { id } } }", "{ nope }", "{"]
)
def test_invalid_bulk_queries_are_user_errors(box, text):
    assert box.start_export(text)["userErrors"][0]["code"] == "INVALID"


def test_five_run_at_once_and_can_be_listed_and_cancelled(box):
    box.shop.quirks.bulk_seconds = 600
    started = [box.start_export(CUSTOMERS) for _ in range(6)]
    assert started[5]["userErrors"][0]["code"] == "LIMIT_REACHED"
    gid = started[4]["bulkOperation"]["id"]
    listed = box.data("{ bulkOperations(first: 1, reverse: true) { nodes { id query status } } }")
    assert listed["bulkOperations"]["nodes"] == [
        {"id": gid, "query": CUSTOMERS, "status": "RUNNING"}
    ]
    box.data(
        "mutation($id: ID!) { bulkOperationCancel(id: $id) { userErrors { message } } }", id=gid
    )
    assert box.data(POLL_BULK, id=gid)["bulkOperation"]["status"] == "CANCELED"
    assert box.start_export(CUSTOMERS)["bulkOperation"]


def test_downloads_are_signed_watched_and_expire(box):
    done = box.export(CUSTOMERS)
    url, tail = done["url"], {"Range": "bytes=10-"}
    whole = requests.get(url, headers=tail)
    assert (whole.status_code, len(whole.content)) == (200, int(done["fileSize"]))
    box.shop.quirks.bulk_honours_range = True
    part = requests.get(url, headers=tail | {"X-Shopify-Access-Token": "x"})
    assert (part.status_code, part.content) == (206, whole.content[10:])
    assert [one["token_sent"] for one in box.shop.downloads] == [False, True]
    assert requests.get(url.partition("?")[0]).status_code == 403
    box.clock.advance(days=8)
    assert requests.get(url).status_code == 403
