import pytest

from tajo_dagster_tests.sandbox.calls import Box


@pytest.fixture
def box():
    with Box(customers=20, products=4, collections=2, orders=6) as sandbox:
        yield sandbox
