"""Work that a failed run left behind must not outlive the consent that it rested on."""

import pytest

from tajo_dagster_tests.proof.loads import CONTACTS, LOADS
from tajo_dagster_tests.proof.oracle import Oracle, consents
from tajo_dagster_tests.proof.test_crashes import BOUNDARIES, crash

ENDINGS = {
    "unsubscribed": lambda shop, customer: shop.unsubscribe(customer),
    "erased": lambda shop, customer: shop.erase_customer(customer),
    "deleted": lambda shop, customer: shop.delete_customer(customer),
    "moved": lambda shop, customer: shop.update_customer(customer, email="moved@example.com"),
}


@pytest.mark.parametrize("end_consent", ENDINGS.values(), ids=ENDINGS)
@pytest.mark.usefixtures("small_scale")
@pytest.mark.sandbox(customers=100)
def test_an_export_resumed_days_later_mails_nobody_who_has_left(tajo, box, end_consent):
    oracle = Oracle(box)
    tajo.publish()
    box.faults.add("brevo", path="/contacts/import$", skip=1, status=503)
    assert tajo.attempt().outcome == "failed"
    assert tajo.cursor().open_pass.read
    box.faults.clear()

    *_, last = filter(consents, box.shop.customers)
    assert not tajo.record(last)
    end_consent(box.shop, last)
    oracle.observe()
    box.clock.advance(days=2)
    tajo.run()
    oracle.check_journal()
    oracle.check_contacts(consents)


def test_a_stopped_sync_blocks_whom_a_dead_workers_import_adds_later(tajo, box):
    box.shop.quirks.customer_day_precision = False
    work = LOADS["contacts-import-new"].prepare(tajo)
    box.brevo.quirks.import_seconds = 3000
    crash(work, BOUNDARIES["after-send"])
    tajo.edit(CONTACTS, opt_in="confirmed")
    leaver = box.shop.unsubscribe(box.shop.customers[-1])
    for _ in range(5):
        box.clock.advance(minutes=15)
        tajo.attempt(CONTACTS, "withdrawals")
    assert box.brevo.contact(leaver.email).email_blacklisted
