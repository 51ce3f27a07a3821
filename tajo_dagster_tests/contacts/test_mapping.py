from datetime import UTC, datetime

import pytest

from tajo_dagster.errors import RefusedError, StopError
from tajo_dagster.operations import lifecycle
from tajo_dagster.rules import CUSTOMER_FIELDS
from tajo_dagster.sandbox import Address
from tajo_dagster_tests.harness import CONTACTS


def test_every_field_reads_back(tajo, box, sync):
    fields = {"SMS" if name == "phone" else f"F_{name.upper()}": name for name in CUSTOMER_FIELDS}
    fields |= {
        "TIER": {"metafield": "custom.tier", "type": "float"},
        "BORN": {"metafield": "custom.born", "type": "date"},
        "TRADE": {"metafield": "custom.trade", "type": "boolean"},
        "ORIGIN": {"constant": "shopify"},
    }
    tajo.publish(fields=fields)
    box.shop.timezone = "Asia/Tokyo"
    late = datetime(2026, 3, 1, 20, tzinfo=UTC)
    parts = ("company", "address1", "address2", "city", "province", "province_code", "zip")
    customer = box.shop.add_customer(
        first_name='Zoë "Z"',
        last_name="back\\slash\nline",
        phone="+12015550100",
        locale="fr-CA",
        tags=["b", "a"],
        address=Address(**{part: part for part in parts}, country="Canada", country_code="CA"),
        amount_spent="12.50",
        order_count=3,
        created_at=late,
        updated_at=late,
        email_consent_at=late,
        metafields={"custom.tier": "2", "custom.born": "1990-05-04", "custom.trade": "false"},
    )
    sync()
    assert box.brevo.contact(customer.email).attributes == {
        **{f"F_{part.upper()}": part for part in parts},
        **dict.fromkeys(("F_CREATED_AT", "F_UPDATED_AT", "F_CONSENT_AT"), "2026-03-02"),
        "F_FIRST_NAME": 'Zoë "Z"',
        "F_LAST_NAME": "back\\slash\nline",
        "SMS": "12015550100",
        "F_LOCALE": "fr-CA",
        "F_TAGS": "a, b",
        "F_COUNTRY": "Canada",
        "F_COUNTRY_CODE": "CA",
        "F_CURRENCY": "USD",
        "F_SHOPIFY_ID": str(customer.id),
        "F_AMOUNT_SPENT": 12.5,
        "F_ORDER_COUNT": 3,
        "TIER": 2,
        "BORN": "1990-05-04",
        "TRADE": False,
        "ORIGIN": "shopify",
    }
    assert sync(kind="reconcile").counts["differences"] == 0


def test_true_becomes_false(tajo, box, sync):
    tajo.publish(fields={"TRADE": {"metafield": "custom.trade", "type": "boolean"}})
    customer = box.shop.add_customer(metafields={"custom.trade": "true"})
    sync()
    box.shop.update_customer(customer, metafields={"custom.trade": "false"})
    sync()
    assert box.brevo.contact(customer.email).attributes == {"TRADE": False}


@pytest.mark.parametrize("value", ["many", "nan"])
def test_a_metafield_of_another_type_costs_only_itself(tajo, box, sync, value):
    tajo.publish(fields={"TIER": {"metafield": "custom.tier", "type": "float"}})
    customer = box.shop.add_customer(metafields={"custom.tier": value})
    sync()
    assert box.brevo.contact(customer.email).attributes == {}
    assert tajo.record(customer).reason == "unreadable_metafield"


def test_a_value_that_brevo_drops_is_reported(tajo, box, sync):
    box.brevo.quirks.text_limit = 20
    long, short = box.shop.add_customer(first_name="x" * 21), box.shop.add_customer()
    assert sync().counts["rejected"] == 1
    assert (tajo.record(long).reason, tajo.record(short).outcome) == (
        "value_not_stored",
        "confirmed",
    )


@pytest.mark.parametrize("when", ["before", "during"])
def test_an_attribute_that_vanishes_fails_the_run_and_rejects_nothing(tajo, box, sync, when):
    box.shop.add_customer(city="Testville")
    if when == "before":
        box.brevo.delete_attribute("CITY")
    else:
        box.faults.add(
            "brevo", method="POST", times=1, before=lambda _: box.brevo.delete_attribute("CITY")
        )
    failed = tajo.attempt()
    assert (failed.outcome, failed.counts["rejected"]) == ("failed", 0)
    assert "lacks the attribute CITY" in failed.message
    tajo.publish()
    sync()
    assert box.brevo.contacts[0].attributes["CITY"] == "Testville"


def test_preview_names_a_mistyped_attribute(tajo, box):
    box.brevo.add_attribute("TOTAL_SPENT", "text")
    with pytest.raises(StopError, match="TOTAL_SPENT is not a normal attribute of type float"):
        tajo.preview()


def test_publishing_creates_only_what_the_preview_listed(tajo, box):
    box.brevo.add_attribute("PRENOM")
    box.brevo.delete_attribute("FIRSTNAME")
    listed = tajo.preview().to_create
    assert [entry.split()[1] for entry in listed] == [
        "CITY",
        "FIRSTNAME",
        "ORDER_COUNT",
        "TOTAL_SPENT",
    ]
    assert "PRENOM" in listed[1]
    box.brevo.delete_attribute("LASTNAME")
    with pytest.raises(RefusedError, match="did not list: attribute LASTNAME"):
        lifecycle.publish(tajo.services, CONTACTS, lambda preview: True)
    assert "CITY" not in box.brevo.attributes.types
