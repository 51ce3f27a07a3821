import pytest

from tajo_dagster.flows.contacts import routes
from tajo_dagster_tests.harness import consenting

pytestmark = pytest.mark.sandbox(customers=100)


@pytest.fixture(autouse=True)
def published(tajo):
    tajo.publish()


def rename_all(box):
    box.clock.advance(minutes=3)
    for customer in list(box.shop.customer_table.ids):
        box.shop.update_customer(customer, last_name="Changed")


def assert_delivered_once(tajo, box):
    assert box.brevo.mailable(7) == consenting(box.shop)
    assert len(tajo.writes()) == len(box.brevo.automations) == 80


def test_dropped_rows_are_found_and_sent_one_by_one(tajo, box):
    box.brevo.quirks.import_drops = dropped = set(sorted(consenting(box.shop))[:3])
    tajo.run()
    assert_delivered_once(tajo, box)
    assert {write.after.email for write in tajo.writes(kind="single")} == dropped


def test_a_failed_import_is_completed(tajo, box):
    box.brevo.quirks.import_fails_after = 30
    tajo.run()
    assert_delivered_once(tajo, box)


@pytest.mark.parametrize("fault", [{"lose_reply": True}, {"status": 524, "applied": True}])
def test_an_import_whose_reply_was_lost_is_awaited_and_not_repeated(tajo, box, fault):
    box.brevo.quirks.import_seconds = 200
    box.faults.add("brevo", path="/contacts/import", times=1, **fault)
    assert "in doubt" in tajo.attempt().message
    tajo.run()
    assert_delivered_once(tajo, box)
    assert len(box.brevo.imports.processes) == 1


def test_updates_in_doubt_are_read_before_they_are_sent_again(tajo, box):
    tajo.run()
    rename_all(box)
    box.brevo.quirks.import_fails_after = 40
    box.faults.add("brevo", path="/contacts/import", times=1, lose_reply=True)
    mark = tajo.mark()
    tajo.attempt()
    box.brevo.quirks.import_fails_after = None
    tajo.run()
    assert len(tajo.writes(mark, kind="import")) == len(tajo.writes(mark)) == 80
    assert {contact.attributes["LASTNAME"] for contact in box.brevo.contacts} == {"Changed"}


def test_an_import_that_never_ends_fails_the_run_and_no_second_one_starts(tajo, box):
    box.brevo.quirks.import_seconds = 10**6
    for _ in range(2):
        assert "has not finished" in tajo.attempt().message
    assert len(box.brevo.imports.processes) == 1
    assert tajo.cursor().watermark is None


@pytest.mark.parametrize("when", ["before", "during"])
def test_an_update_import_neither_revives_nor_resubscribes(tajo, box, when):
    tajo.run()
    rename_all(box)
    deleted, opted_out = sorted(consenting(box.shop))[:2]

    def people_act(_=None):
        box.brevo.delete_contact(deleted)
        box.brevo.opt_out(opted_out)

    if when == "before":
        people_act()
    else:
        box.faults.add("brevo", path="/contacts/import", times=1, before=people_act)
    tajo.run()
    tajo.sweep()
    assert box.brevo.mailable() == consenting(box.shop) - {deleted, opted_out}
    assert (box.brevo.contact(deleted) is None) == (when == "before")


def test_a_large_batch_is_split_to_the_size_limit(tajo, box, monkeypatch):
    monkeypatch.setattr(routes, "IMPORT_BYTES", 5000)
    sizes = []
    box.faults.add("brevo", path="/contacts/import", before=lambda r: sizes.append(len(r.body)))
    tajo.run()
    assert_delivered_once(tajo, box)
    assert len(sizes) > 1
    assert max(sizes) < 5200


def test_lists_that_trail_writes_cause_no_second_write(tajo, box):
    box.brevo.quirks.read_lag = 120
    tajo.run()
    assert_delivered_once(tajo, box)
    rename_all(box)
    tajo.run()
    assert len(tajo.writes()) == 160


def test_contacts_that_already_match_are_confirmed(tajo, box):
    tajo.run()
    tajo.sql("DELETE FROM records; DELETE FROM cursors")
    box.clock.advance(minutes=3)
    assert tajo.run().counts["rejected"] == 0
    assert tajo.ledger().value("records.audience") == len(box.brevo.automations) == 80
    assert not tajo.writes(kind="single")


@pytest.mark.parametrize("lost_reply", [False, True])
def test_many_leave_the_list_in_one_call(tajo, box, lost_reply):
    tajo.run()
    tajo.publish(audience={"tags": ["nobody"]})
    mark = tajo.mark()
    if lost_reply:
        box.faults.add("brevo", path="/remove", times=1, lose_reply=True)
        assert tajo.attempt().outcome == "failed"
    tajo.run()
    assert box.brevo.mailable(7) == set()
    assert len(tajo.writes(mark)) == len(tajo.writes(mark, kind="list")) == 80
    assert sum(request.path.endswith("/remove") for request in box.requests) == 1


@pytest.mark.sandbox(customers=5100)
def test_an_old_export_does_not_bring_old_consent(tajo, box):
    box.faults.add("brevo", path="/contacts/import", times=1, status=403)
    assert tajo.attempt(kind="person", everything=True).outcome == "failed"
    assert "export" in tajo.cursor(name="range ..").open_pass.position
    box.clock.advance(days=1)
    box.shop.update_customer(box.shop.customer_table.ids[0], email_state="NOT_SUBSCRIBED")
    tajo.run(kind="person", everything=True)
    assert {write.after.email for write in tajo.writes()} == consenting(box.shop)
