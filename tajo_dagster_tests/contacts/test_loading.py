import json
from dataclasses import replace

import pytest

from tajo_dagster.flows.contacts import flow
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


@pytest.mark.sandbox(customers=1000, keep_bodies=True)
@pytest.mark.parametrize(
    ("plan", "imports"), [(1, [190] * 4 + [40]), (2, [390, 390]), (None, [400, 400])]
)
def test_an_import_and_its_read_back_fill_two_seconds(tajo, box, monkeypatch, plan, imports):
    """At a hundredth of the real sizes."""
    monkeypatch.setattr(flow, "PAGE", 10)
    monkeypatch.setattr(flow, "resource_for", _scaled(flow.resource_for))
    box.limits, box.brevo.quirks.limit_factor = bool(plan), plan or 1
    tajo.publish()
    assert tajo.run().counts["read"] == 1000
    bodies = [json.loads(r.body) for r in box.requests if r.path.endswith("/contacts/import")]
    assert [len(body["jsonBody"]) for body in bodies] == imports
    assert box.brevo.mailable(7) == consenting(box.shop)


def _scaled(resource_for):
    return lambda rule: replace(resource_for(rule), bulk_batch_size=500, bulk_above=100)
