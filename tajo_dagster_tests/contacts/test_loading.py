import pytest

from tajo_dagster_tests.harness import consenting

SIZES = [
    pytest.param(size, marks=pytest.mark.sandbox(customers=size), id=path)
    for size, path in ((20, "singles"), (300, "import"), (7000, "export"))
]


@pytest.mark.parametrize("size", SIZES)
def test_delivers_exactly_the_consenting_customers_once(tajo, box, size):
    tajo.publish()
    first = tajo.run()
    assert box.brevo.mailable(7) == box.brevo.mailable() == consenting(box.shop)
    assert len(tajo.writes()) == first.counts["written"] == size * 4 // 5
    assert (first.counts["read"], first.counts["refused"]) == (size, size // 5)

    mark = tajo.mark()
    assert "Shopify confirms that there was nothing new" in tajo.run().message
    assert tajo.run(kind="person", everything=True).counts["unchanged"] == size
    assert tajo.sweep().counts["differences"] == 0
    assert tajo.run(kind="reconcile").exit_code == 0
    assert not tajo.writes(mark)

    customer = box.shop.update_customer(box.shop.customer_table.ids[0], last_name="Changed")
    assert tajo.run().counts["written"] == 1
    [write] = tajo.writes(mark)
    assert (write.after.email, write.after.attributes["LASTNAME"]) == (customer.email, "Changed")
