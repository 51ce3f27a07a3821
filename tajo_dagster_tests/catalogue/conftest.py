import pytest

from tajo_dagster_tests.catalogue.helpers import CATEGORIES, PRODUCTS


@pytest.fixture
def published(tajo):
    tajo.publish(PRODUCTS)
    tajo.publish(CATEGORIES)
