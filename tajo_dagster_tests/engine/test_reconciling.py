import pytest

from tajo_dagster_tests.harness import consenting

pytestmark = pytest.mark.sandbox(customers=20)


def differences(tajo):
    return {
        int(record): kind for record, kind, _ in tajo.ledger().rows("differences.list", limit=None)
    }


@pytest.fixture
def drifted(tajo, box):
    """One of each kind of difference, and an opt-out, which is none."""
    tajo.publish()
    tajo.run()
    box.clock.advance(minutes=3)
    everyone = list(box.shop.customer_table.live.values())
    edited, unlisted, deleted, opted_out, silent, stale, gone, *_ = (
        c for c in everyone if c.email_state == "SUBSCRIBED"
    )
    stranger = next(c for c in everyone if c.email_state == "NOT_SUBSCRIBED")
    box.brevo.edit_contact(edited.email, attributes={"CITY": "Elsewhere"})
    box.brevo.edit_contact(unlisted.email, unlink_list_ids=[7])
    box.brevo.delete_contact(deleted.email)
    box.brevo.opt_out(opted_out.email)
    box.brevo.add_contact(stranger.email, list_ids=[7])
    box.shop.unsubscribe(silent, touch=False)
    box.shop.update_customer(stale, last_name="Changed", touch=False)
    box.shop.delete_customer(gone)
    found = {
        edited.id: "different",
        stale.id: "different",
        unlisted.id: "missing",
        deleted.id: "missing",
        box.shop.add_customer().id: "missing",
        **dict.fromkeys((silent.id, stranger.id, gone.id), "mailable_without_consent"),
    }
    return found, edited, deleted, opted_out


def test_reconciling_reports_each_difference_and_writes_nothing(tajo, drifted):
    mark = tajo.mark()
    summary = tajo.run(kind="reconcile")
    assert (summary.exit_code, summary.counts["differences"]) == (1, 8)
    assert differences(tajo) == drifted[0]
    assert not tajo.writes(mark)


def test_repair_mends_all_but_what_people_chose(tajo, box, drifted):
    _, edited, deleted, opted_out = drifted
    assert tajo.run(kind="reconcile", repair=True).exit_code == 0
    assert box.brevo.mailable(7) == consenting(box.shop) - {deleted.email, opted_out.email}
    assert box.brevo.contact(edited.email).attributes["CITY"] == edited.address.city
    assert tajo.run(kind="reconcile").exit_code == 0

    tajo.run(kind="reconcile", repair=True, revive=True)
    assert box.brevo.mailable(7) == consenting(box.shop) - {opted_out.email}


def test_the_daily_sweep_mends_shopifys_side_and_reports_brevos(tajo, box, drifted):
    assert tajo.sweep().exit_code == 0
    assert sorted(differences(tajo).values()) == [
        "different",
        "mailable_without_consent",
        "missing",
        "missing",
    ]


def test_an_empty_answer_from_brevo_is_no_mass_deletion(tajo, box):
    tajo.publish()
    tajo.run()
    box.faults.add("brevo", path="/contacts$", body={"contacts": [], "count": 0})
    assert tajo.run(kind="reconcile").counts["differences"] == 0
