import pytest

from tajo_dagster_tests.orders.helpers import ORDERS


@pytest.fixture
def started(tajo, box):
    """The order sync is published and its schedule has begun."""
    tajo.publish(ORDERS)
    tajo.run(ORDERS)
    box.clock.advance(2)


@pytest.fixture
def buyer(box):
    customer = box.shop.add_customer(email="ann@example.com", city="Testville")
    box.clock.advance(5)
    return customer
