import pytest

from tajo_dagster.errors import StopError
from tajo_dagster_tests.catalogue.helpers import CATEGORIES, PRODUCTS, all_ids, on_sale
from tajo_dagster_tests.orders.helpers import ORDERS

pytestmark = pytest.mark.sandbox(products=2, collections=1)


@pytest.mark.parametrize("seconds", [0, 300])
def test_publishing_activates_ecommerce_as_the_preview_said(tajo, box, seconds):
    box.brevo.quirks.activation_seconds = seconds
    box.brevo.deactivate_ecommerce()
    assert tajo.preview(PRODUCTS).to_create == ["e-commerce activation", "currency USD"]
    assert box.brevo.active_from is None
    tajo.publish(PRODUCTS)
    tajo.run(PRODUCTS)
    assert (box.brevo.currency, on_sale(box)) == ("USD", all_ids(box.shop))


def test_publishing_sets_a_currency_that_is_not_set(tajo, box):
    box.shop.currency, box.brevo.currency = "EUR", None
    assert "currency EUR" in tajo.publish(ORDERS)
    assert box.brevo.currency == "EUR"


def test_another_currency_is_never_changed_and_stops_all_but_categories(tajo, box):
    box.brevo.currency = "EUR"
    for sync in (ORDERS, PRODUCTS):
        with pytest.raises(StopError, match="sells in USD"):
            tajo.publish(sync)
    tajo.publish(CATEGORIES)
    assert tajo.run(CATEGORIES).counts["written"] == 1
    assert box.brevo.currency == "EUR"


@pytest.mark.parametrize("sync", [PRODUCTS, CATEGORIES])
def test_deactivation_fails_the_run_and_rejects_nothing(tajo, box, sync):
    tajo.publish(sync)
    box.brevo.deactivate_ecommerce()
    summary = tajo.attempt(sync)
    assert (summary.outcome, summary.counts["rejected"]) == ("failed", 0)
    assert "e-commerce activation" in summary.message
