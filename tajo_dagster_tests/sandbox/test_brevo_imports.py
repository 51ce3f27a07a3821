import pytest
import requests

A, B, PHONE = "a@example.com", "b@example.com", "12015550100"


def submit(box, **body):
    return box.call("POST", "/contacts/import", {"listIds": [7]} | body)


def test_a_202_is_not_a_write_and_a_parallel_import_sticks(box):
    box.brevo.quirks.import_seconds = 60
    assert [submit(box, jsonBody=[{"email": one}]).status_code for one in (A, B)] == [202, 202]
    assert not box.brevo.contacts
    box.clock.advance(minutes=30)
    statuses = [one["status"] for one in box.get("/processes", sort="asc")["processes"]]
    assert (statuses, box.brevo.mailable(7)) == (["completed", "queued"], {A})


def test_a_row_that_links_two_contacts_deletes_one(box):
    kept = box.brevo.add_contact(A)
    box.brevo.add_contact(B, attributes={"SMS": PHONE})
    box.run_import([{"email": A, "attributes": {"SMS": PHONE}}])
    assert [one.id for one in box.brevo.contacts] == [kept.id]
    assert box.brevo.journal.counts["contact.import.merge"] == 1


def test_a_phone_match_changes_the_email_and_lifts_the_block(box):
    box.brevo.opt_out(box.brevo.add_contact(A, attributes={"SMS": PHONE}))
    box.run_import([{"email": B, "attributes": {"SMS": PHONE}}])
    [write] = box.brevo.journal.writes(actor="api")
    assert (write.before.email, write.before.email_blacklisted) == (A, True)
    assert (write.after.email, write.after.email_blacklisted) == (B, False)


@pytest.mark.parametrize(
    ("options", "attributes", "blocked"),
    [
        ({}, {"VIP": True, "FIRSTNAME": "New", "LASTNAME": "Old"}, True),
        ({"emptyContactsAttributes": True}, {"VIP": True, "FIRSTNAME": "New"}, True),
        ({"updateExistingContacts": False}, {"VIP": True, "LASTNAME": "Old"}, True),
        ({"emailBlacklist": False}, {"VIP": True, "FIRSTNAME": "New", "LASTNAME": "Old"}, False),
    ],
)
def test_flags_decide_what_changes_and_false_is_always_lost(box, options, attributes, blocked):
    box.brevo.add_attribute("VIP", "boolean")
    box.brevo.add_contact(A, attributes={"VIP": True, "LASTNAME": "Old"}, email_blacklisted=True)
    row = {"email": A, "attributes": {"VIP": False, "FIRSTNAME": "New", "LASTNAME": ""}}
    box.run_import([row], **options)
    contact = box.brevo.contact(A)
    assert (contact.attributes, contact.email_blacklisted) == (attributes, blocked)


def test_invalid_rows_are_dropped_and_reported(box):
    rows = [{"email": A}, {"email": "nope"}, {"email": B, "attributes": {"SMS": "1"}}]
    report = requests.get(box.run_import(rows)["info"]["import"]["invalid_emails"]).text
    assert [line.partition(";")[0] for line in report.splitlines()] == ["EMAIL", "nope", B]
    assert box.brevo.mailable() == {A}


def test_a_failed_import_leaves_its_first_rows(box):
    box.brevo.quirks.import_fails_after = 1
    assert box.run_import([{"email": A}, {"email": B}])["status"] == "failed"
    assert box.brevo.mailable() == {A}


def test_csv_bodies_and_immediate_refusals(box):
    box.brevo.add_attribute("SPENT", "float")
    assert submit(box, fileBody="ID;SPENT\n1;2").status_code == 400
    assert submit(box, fileBody=f"EMAIL\n{A}" + "\n" * 5_000_000).status_code == 400
    assert submit(box, fileBody=f"EMAIL;SPENT\n{A};2.5", smsBlacklist=True).status_code == 202
    box.brevo.finish_pending()
    [contact] = box.brevo.contacts
    assert (contact.attributes, contact.sms_blacklisted) == ({"SPENT": 2.5}, True)
