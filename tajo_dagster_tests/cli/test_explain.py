import csv
import io

import pytest

from tajo_dagster.operations import reports
from tajo_dagster_tests.harness import CONTACTS

EMAIL = "ann@example.com"


@pytest.fixture
def ann(box):
    return box.shop.add_customer(email=EMAIL, first_name="Annabel", phone="+12015550100")


def explain(cli, who, sync=CONTACTS):
    said = cli("explain", sync, who).out
    assert not any(private in said for private in ("example.com", "Annabel", "5550100"))
    return said


def test_a_customer_through_their_life(cli, tajo, box, ann):
    said = explain(cli, ann.id)
    for fact in ("never published", "No run has settled", "holds no contact", "(create)"):
        assert fact in said
    tajo.publish()
    tajo.run()
    said = explain(cli, ann.id)
    for fact in ("confirmed", "consent SUBSCRIBED", tajo.published().digest[:8], ": on list 7"):
        assert fact in said
    for who in (
        " Ann@Example.com ",
        f"gid://shopify/Customer/{ann.id}",
        f"https://admin.shopify.com/store/acme/customers/{ann.id}?tab=1",
        f"'{ann.id}",
    ):
        assert explain(cli, who) == said

    box.clock.advance(minutes=1)
    box.shop.unsubscribe(ann)
    assert "Shopify shows now: email consent UNSUBSCRIBED" in explain(cli, ann.id)
    tajo.run()
    said = explain(cli, ann.id)
    assert "unsubscribed in Shopify" in said
    assert "not on list 7, blocked for email" in said
    box.shop.delete_customer(ann)
    assert "Shopify shows no customer" in explain(cli, EMAIL)


def test_an_opt_out_in_brevo_is_named_before_any_run(cli, box, ann):
    box.brevo.add_contact(EMAIL)
    box.brevo.opt_out(EMAIL)
    assert "blocked in Brevo and not by Tajo" in explain(cli, EMAIL)


def test_strangers(cli):
    assert "No customer in Shopify has that address" in explain(cli, "who@example.com")
    assert "check the id" in explain(cli, 404)


def test_the_ledger_answers_while_a_vendor_is_down(cli, tajo, box, ann):
    tajo.publish()
    tajo.run()
    box.faults.switch("bad-key")
    said = explain(cli, EMAIL)
    assert "Shopify shows now" in said
    assert "could not be compared just now. Brevo does not accept" in said
    box.shop.rotate_token()
    said = explain(cli, ann.id)
    assert "Last outcome: confirmed" in said
    assert "could not be compared just now. Shopify refused" in said


@pytest.mark.sandbox(customers=5, products=2, orders=4)
def test_a_past_order_comes_with_the_command_that_sends_it_alone(cli, tajo, box):
    tajo.publish("acme/orders", buyers="all")
    tajo.run("acme/orders")
    order = next(order for order in box.shop.orders if order.customer_id and not order.test)
    cli(explain(cli, order.id, "acme/orders").partition("To send it: tajo ")[2])
    assert len(box.brevo.orders) == 1
    assert "Brevo holds this order." in explain(cli, order.id, "acme/orders")


def test_a_product_costs_one_look_however_many_variants(cli, tajo, box):
    product = box.shop.add_product()
    variants = [box.shop.add_variant(product) for _ in range(5)]
    tajo.publish("acme/products")
    tajo.run("acme/products")
    box.requests.clear()
    assert "Brevo holds it." in explain(cli, product.id, "acme/products")
    assert sum(request.vendor == "brevo" for request in box.requests) == 1
    said = explain(cli, f"gid://shopify/ProductVariant/{variants[0].id}", "acme/products")
    assert f"Variant {variants[0].id} of product {product.id}" in said


def test_problems_give_the_reason_the_next_step_and_a_link(cli, tajo, box, ann, tmp_path):
    assert "No problems" in cli(f"problems {CONTACTS}").out
    refused = box.shop.add_customer(email="bo@example.com", email_state="NOT_SUBSCRIBED")
    rejected = box.shop.add_customer(email="not an address")
    tajo.publish()
    tajo.run()
    assert "Brevo rejected 1 invalid_email" in cli(f"status {CONTACTS}").out
    assert "has not agreed to marketing email" in cli(f"problems {CONTACTS}").out
    cli(f"problems {CONTACTS} --csv out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["id"].lstrip("'"), row["outcome"], row["reason"]) for row in rows] == [
        (str(rejected.id), "rejected", "invalid_email"),
        (str(refused.id), "refused", "not_subscribed"),
    ]
    assert rows[1]["link"] == f"https://admin.shopify.com/store/acme/customers/{refused.id}"


def test_a_spreadsheet_neither_runs_nor_rounds_a_cell():
    unsafe = ["=1+1", " @SUM(A1)", "+1", "-1", "\tx", "7001234567890123"]
    safe = ["42", "a=b", 'with, "quotes"', ""]
    file = io.StringIO()
    reports.write_csv([{"a": cell, "b": "x"} for cell in unsafe + safe], ["a", "b"], file)
    file.seek(0)
    assert [row["a"] for row in csv.DictReader(file)] == [f"'{cell}" for cell in unsafe] + safe
