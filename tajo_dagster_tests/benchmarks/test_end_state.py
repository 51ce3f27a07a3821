import pytest

from benchmarks import checks
from benchmarks.measuring import BenchmarkError
from benchmarks.peers.vendors import CUSTOMER, consents, contact
from benchmarks.shop import Shop


@pytest.fixture
def shop(box):
    for name, kind in {"CITY": "text", "TOTAL_SPENT": "float", "ORDER_COUNT": "float"}.items():
        box.brevo.add_attribute(name, kind)
    return Shop(box.connection_details())


@pytest.mark.sandbox(customers=15)
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda box: box.shop.add_customer(), id="missing"),
        pytest.param(lambda box: box.shop.unsubscribe(box.shop.customers[0]), id="no consent"),
        pytest.param(
            lambda box: box.shop.update_customer(box.shop.customers[0], city="Elsewhere"),
            id="stale",
        ),
    ],
)
def test_a_right_load_passes_and_one_wrong_contact_fails(box, shop, spoil):
    customers = shop.vendors.export("{customers{edges{node{" + CUSTOMER + "}}}}")
    shop.vendors.import_contacts([contact(one) for one in customers if consents(one)])
    assert checks.contacts(shop) == 12

    spoil(box)
    with pytest.raises(BenchmarkError, match="Wrong end state"):
        checks.contacts(shop)


@pytest.mark.sandbox(customers=4, products=2, collections=1, orders=3)
@pytest.mark.parametrize("check", [checks.orders, checks.products, checks.categories])
def test_a_load_that_sent_nothing_fails(shop, check):
    with pytest.raises(BenchmarkError, match="Wrong end state"):
        check(shop)
