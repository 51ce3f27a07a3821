"""Inputs that have broken other Shopify and Brevo integrations, judged by what Brevo holds."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tajo_dagster_tests.catalogue.helpers import PRODUCTS, all_ids, on_sale
from tajo_dagster_tests.harness import CONTACTS, FIELDS, consenting
from tajo_dagster_tests.orders.helpers import ORDERS, consented, limit_brevo

IMPORT = "/contacts/import"
enough_for_an_import = pytest.mark.sandbox(customers=40)


def rename_all(box):
    box.clock.advance(minutes=3)
    for customer in box.shop.customers:
        box.shop.update_customer(customer, last_name="Changed")


def last_names(box):
    return {contact.email: contact.attributes["LASTNAME"] for contact in box.brevo.contacts}


def test_a_range_from_a_days_last_second_leaves_out_the_rest_of_that_day(tajo, box):
    last_second = box.shop.now().replace(hour=23, minute=59, second=59) - timedelta(days=3)
    box.shop.add_customer(created_at=last_second - timedelta(hours=5))
    late = box.shop.add_customer(created_at=last_second)
    tajo.publish()
    tajo.run(kind="person", since=last_second.isoformat())
    assert box.brevo.mailable() == {late.email}


@pytest.mark.usefixtures("small_scale")
@pytest.mark.sandbox(customers=60)
def test_every_customer_arrives_though_sorted_exports_lose_rows(tajo, box):
    box.shop.quirks.bulk_sort_drops_one_in = 2
    tajo.publish()
    box.shop.downloads.clear()
    tajo.run()
    assert box.shop.downloads
    assert box.brevo.mailable(7) == consenting(box.shop)


@pytest.mark.usefixtures("small_scale")
@pytest.mark.parametrize("children_first", [False, True])
@pytest.mark.sandbox(customers=4, products=3, orders=55)
def test_every_exported_order_arrives_with_its_own_lines(tajo, box, children_first):
    box.shop.quirks.bulk_sort_drops_one_in = 2
    box.shop.quirks.bulk_children_first = children_first
    tajo.publish(ORDERS)
    box.shop.downloads.clear()
    tajo.run(ORDERS, "person", everything=True)
    assert box.shop.downloads
    assert set(box.brevo.orders) == consented(box.shop)
    for order in box.shop.orders:
        arrived = box.brevo.orders[str(order.id)]["products"]
        assert sorted(line["variantId"] for line in arrived) == sorted(
            str(line.variant_id) for line in order.lines
        )


@pytest.mark.usefixtures("small_scale")
def test_more_products_on_one_second_than_a_batch_holds_all_arrive(tajo, box):
    tajo.publish(PRODUCTS, policy={"max_writes": 40})
    tajo.run(PRODUCTS)
    moment = box.shop.now()
    for _ in range(45):
        box.shop.add_product(created_at=moment)
    for _ in range(3):
        tajo.run(PRODUCTS)
    assert on_sale(box) == all_ids(box.shop)


@pytest.mark.sandbox(customers=5, products=1, orders=4, keep_bodies=True)
def test_a_shop_on_the_basic_plan_has_its_customers_and_orders_read(tajo, box):
    tajo.publish()
    reply = next(r.reply_body for r in box.requests if b"query Shop" in r.body)
    basic = json.loads(reply)
    basic["data"]["shop"]["plan"] = {"publicDisplayName": "Basic", "partnerDevelopment": False}
    plan = box.faults.add("shopify", graphql="query Shop", applied=True, body=basic)
    tajo.publish(ORDERS)
    tajo.run()
    tajo.run(ORDERS, "person", everything=True)
    assert plan.hits
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert set(box.brevo.orders) == consented(box.shop) != set()


@pytest.mark.sandbox(customers=5, products=2)
@pytest.mark.parametrize(("sync", "root"), [(CONTACTS, "customers("), (PRODUCTS, "products(")])
def test_throttling_inside_a_200_is_not_taken_for_an_empty_shop(tajo, box, sync, root):
    tajo.publish(sync)
    throttle = box.faults.add("shopify", graphql=root, graphql_error="THROTTLED", times=2)
    tajo.run(sync)
    assert throttle.hits == 2
    expected = consenting(box.shop) if sync == CONTACTS else all_ids(box.shop)
    assert box.brevo.mailable(7) | on_sale(box) == expected


@enough_for_an_import
def test_one_contact_that_brevo_no_longer_knows_holds_up_no_other_update(tajo, box):
    tajo.publish()
    tajo.run()
    rename_all(box)
    unknown, *others = sorted(consenting(box.shop))
    box.brevo.delete_contact(unknown)
    mark = tajo.mark()
    tajo.run()
    assert tajo.writes(mark, kind="import")
    assert last_names(box) == dict.fromkeys(others, "Changed")


@enough_for_an_import
def test_an_import_with_a_column_named_id_still_identifies_each_contact(tajo, box):
    tajo.publish(fields={"ID": "shopify_id"})
    tajo.run()
    assert len(tajo.writes(kind="import")) == len(consenting(box.shop))
    assert {contact.email: contact.attributes["ID"] for contact in box.brevo.contacts} == {
        one.email: str(one.id) for one in box.shop.customers if one.email in consenting(box.shop)
    }


@enough_for_an_import
def test_an_import_refused_for_lack_of_an_identifier_loses_nobody(tajo, box):
    tajo.publish()
    refusal = {"code": "invalid_parameter", "message": "No usable identifier in the file"}
    refused = box.faults.add("brevo", path=IMPORT, status=400, body=refusal)
    tajo.run()
    assert refused.hits
    assert box.brevo.mailable(7) == consenting(box.shop)


@pytest.mark.parametrize("each", [1, 25], ids=["singles", "import"])
def test_members_outsiders_and_strangers_all_end_up_on_the_list_and_join_once(tajo, box, each):
    emails = [box.shop.add_customer().email for _ in range(3 * each)]
    for member, outsider in zip(emails[:each], emails[each : 2 * each], strict=True):
        box.brevo.add_contact(member, list_ids=[7])
        box.brevo.add_contact(outsider)
    joined_before = len(box.brevo.automations)
    tajo.publish()
    tajo.run()
    tajo.run(kind="person", everything=True)
    assert box.brevo.mailable(7) == set(emails)
    assert len(box.brevo.automations) - joined_before == 2 * each


@enough_for_an_import
def test_a_burst_of_failed_imports_that_never_landed_loses_and_doubles_nobody(tajo, box):
    tajo.publish()
    for failure in ({"status": 500}, {"status": 524, "body": b"<html>"}, {"drop": True}):
        box.faults.add("brevo", path=IMPORT, times=1, **failure)
        assert tajo.attempt().outcome == "failed"
    assert box.brevo.mailable() == set()
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert len(tajo.writes()) == len(box.brevo.automations) == len(consenting(box.shop))


@enough_for_an_import
@pytest.mark.parametrize(("reset", "seconds"), [(1800, 1800), (45_000, 45)], ids=["s", "ms"])
def test_an_import_throttled_with_a_large_reset_waits_just_that_long(tajo, box, reset, seconds):
    tajo.publish()
    limit_brevo(tajo)
    figures = {"limit": 36_000, "remaining": 0, "reset": reset}
    headers = {f"x-sib-ratelimit-{name}": str(figure) for name, figure in figures.items()}
    box.faults.add("brevo", path=IMPORT, times=1, status=429, body=b"", headers=headers)
    began = box.shop.now()
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert len(tajo.writes()) == len(consenting(box.shop))
    assert seconds - 2 <= (box.shop.now() - began).total_seconds() < seconds + 30


@pytest.mark.sandbox(customers=5)
def test_a_blocked_ip_address_rejects_nobody_and_all_arrive_once_it_is_authorised(tajo, box):
    tajo.publish()
    box.brevo.quirks.ip_blocked = True
    blocked = tajo.attempt()
    assert (blocked.outcome, box.brevo.mailable()) == ("failed", set())
    assert "Authorised IPs" in blocked.message
    box.brevo.quirks.ip_blocked = False
    tajo.run()
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_booleans_that_shopify_gives_as_text_change_in_both_directions(tajo, box):
    tajo.publish(fields={"TRADE": {"metafield": "custom.trade", "type": "boolean"}})
    customer = box.shop.add_customer()
    for text, stored in (("false", False), ("true", True), ("false", False)):
        box.clock.advance(minutes=3)
        box.shop.update_customer(customer, metafields={"custom.trade": text})
        tajo.run()
        assert box.brevo.contact(customer.email).attributes["TRADE"] is stored


def test_syncs_that_together_exceed_ten_calls_a_second_deliver_everyone_once(tajo, box):
    shops = {box.brevo.add_list(): box.add_shop(f"shop{n}", customers=5) for n in range(3)}
    for list_id, shop in shops.items():
        rule = {"source": "customers", "list_id": list_id, "fields": FIELDS}
        tajo.add_workspace(shop, {"contacts": rule})
        tajo.publish(f"{shop.name}/contacts")
    limit_brevo(tajo)
    with ThreadPoolExecutor(len(shops)) as pool:
        list(pool.map(tajo.run, [f"{shop.name}/contacts" for shop in shops.values()]))
    for list_id, shop in shops.items():
        assert box.brevo.mailable(list_id) == consenting(shop)
    assert len(tajo.writes()) == 12
