from random import Random

import pytest

A, B, PHONE = "a@example.com", "b@example.com", "+12015550100"


def test_values_are_normalised_dropped_and_cleared_without_a_word(box):
    for name, kind in {"VIP": "boolean", "BORN": "date", "SPENT": "float"}.items():
        box.call("POST", f"/contacts/attributes/normal/{name}", {"type": kind})
    sent = {"FNAME": "x", "VIP": "true", "BORN": "2020-02-30", "SPENT": 0, "SMS": PHONE}
    assert box.upsert("A@Example.com", attributes=sent | {"LASTNAME": "L"}).status_code == 201
    assert box.upsert(A, attributes={"LASTNAME": "", "VIP": False}).status_code == 204
    got = box.get(f"/contacts/{A}")
    assert (got["email"], got["attributes"]) == (A, {"SPENT": 0, "SMS": PHONE[1:], "VIP": False})
    assert got["modifiedAt"][-10] == "."
    assert got["modifiedAt"].endswith("+01:00")


@pytest.mark.parametrize(
    ("method", "path", "body", "code", "conflict"),
    [
        ("POST", "/contacts", {"email": A}, "duplicate_parameter", ["email"]),
        ("PUT", f"/contacts/{B}", {"attributes": {"EMAIL": A}}, "invalid_parameter", ["email"]),
        ("PUT", f"/contacts/{B}", {"attributes": {"SMS": PHONE}}, "duplicate_parameter", ["SMS"]),
        ("PUT", f"/contacts/{B}", {"ext_id": "x"}, "duplicate_parameter", ["ext_id"]),
        (
            "POST",
            "/contacts",
            {"email": "c@example.com", "attributes": {"SMS": PHONE}, "updateEnabled": True},
            "duplicate_parameter",
            ["SMS"],
        ),
        ("PUT", f"/contacts/{B}", {"attributes": {"SMS": "12345"}}, "invalid_parameter", None),
        ("POST", "/contacts", {"email": "c@@example.com"}, "invalid_parameter", None),
        ("POST", "/contacts", {}, "missing_parameter", None),
    ],
)
def test_a_bad_or_taken_identifier_fails_the_whole_write(box, method, path, body, code, conflict):
    box.brevo.add_contact(A, attributes={"SMS": PHONE, "EXT_ID": "x"})
    box.brevo.add_contact(B)
    before = box.brevo.contacts
    reply = box.call(method, path, body | {"listIds": [7]})
    assert (reply.status_code, reply.json()["code"]) == (400, code)
    assert reply.json().get("metadata", {}).get("duplicate_identifiers") == conflict
    assert box.brevo.contacts == before


def test_force_merge_deletes_the_older_contact(box):
    older = box.brevo.add_contact(A)
    newer = box.brevo.add_contact(B, attributes={"SMS": PHONE})
    reply = box.upsert(A, attributes={"SMS": PHONE}, forceMerge=True, getId=True)
    assert reply.json() == {"id": newer.id}
    [merge] = box.brevo.journal.writes(action="merge")
    assert (merge.target, merge.merged_into) == (older.id, newer.id)


@pytest.mark.parametrize(
    "calls",
    [
        [("PUT", f"/contacts/{A}", {"attributes": {"EMAIL": B}, "emailBlacklisted": True})],
        [("PUT", f"/contacts/{A}", {"emailBlacklisted": False})],
        [("POST", "/contacts", {"email": B, "ext_id": "x", "updateEnabled": True})],
        [("DELETE", f"/contacts/{A}", None), ("POST", "/contacts", {"email": A})],
    ],
)
def test_the_ways_to_undo_an_opt_out(box, calls):
    box.brevo.opt_out(box.brevo.add_contact(A, attributes={"EXT_ID": "x"}))
    box.upsert(A, listIds=[7])
    assert not box.brevo.mailable()
    for call in calls:
        box.call(*call)
    assert len(box.brevo.mailable()) == len(box.brevo.contacts) == 1


def test_statistics_tell_a_persons_opt_out_from_a_block(box):
    box.upsert(A, emailBlacklisted=True)
    blocked = box.get(f"/contacts/{A}")
    assert not blocked["statistics"]["unsubscriptions"]["userUnsubscription"]
    box.clock.advance(5)
    box.brevo.opt_out(A)
    box.brevo.opt_out(A, "complaint")
    got = box.get(f"/contacts/{A}")
    assert [len(events) for events in got["statistics"]["unsubscriptions"].values()] == [1, 1]
    assert got["statistics"]["complaints"]
    assert got["modifiedAt"] == blocked["modifiedAt"]


def test_list_changes_report_failures_and_fire_once(box):
    contact = box.brevo.add_contact(A)
    path = "/contacts/lists/7/contacts"
    reply = box.call("POST", f"{path}/add", {"emails": [A, B]})
    assert reply.json() == {"contacts": {"success": [A], "failure": [B]}}
    assert box.call("POST", f"{path}/add", {"emails": [A]}).status_code == 400
    box.upsert(A, listIds=[7])
    assert [(one.trigger, one.target) for one in box.brevo.automations] == [
        ("list_join", contact.id)
    ]
    assert box.call("POST", f"{path}/remove", {"ids": [contact.id]}).status_code == 201
    assert box.get(path)["count"] == 0
    assert box.upsert(A, listIds=[99]).status_code == 404


def test_cached_views_equal_a_fresh_scan_after_any_changes(box):
    random, marks = Random(1), ["2020-01-01T00:00:00.000+01:00"]
    for step in range(40):
        emails = [f"p{n}@example.com" for n in random.sample(range(150), random.choice((1, 90)))]
        box.run_import([{"email": one, "attributes": {"LASTNAME": f"n{step}"}} for one in emails])
        edited = box.brevo.edit_contact(random.choice(box.brevo.contacts), unlink_list_ids=[7])
        marks += [edited.modified_at] * (step % 8 == 0)
        if step % 3 == 0:
            box.brevo.delete_contact(random.choice(box.brevo.contacts))
        since, lists = random.choice(marks), random.choice(([], [7]))
        expected = [
            one.id
            for one in box.brevo.contacts
            if one.modified_at >= since and set(lists) <= set(one.list_ids)
        ]
        got = box.get("/contacts", modifiedSince=since, listIds=lists, limit=100, offset=3)
        assert [one["id"] for one in got["contacts"]] == expected[::-1][3:103]
        assert got["count"] == len(expected)


def test_list_reads_filter_cap_and_lag(box):
    first = box.brevo.add_contact(A, attributes={"LASTNAME": "Mark"})
    box.brevo.add_contact(B)
    assert box.get("/contacts", filter='equals(LASTNAME,"Mark")')["count"] == 1
    assert box.get("/contacts", ids=[first.id, 99])["count"] == 1
    assert box.call("GET", "/contacts", ids=list(range(21))).status_code == 400
    assert box.call("GET", "/contacts", limit=1001).status_code == 400
    box.clock.advance(30)
    box.brevo.quirks.read_lag = 30
    box.brevo.add_contact("c@example.com")
    assert box.get("/contacts")["count"] == 2
    assert box.get("/contacts/c@example.com")["id"] == 3
    box.clock.advance(30)
    assert box.get("/contacts")["count"] == 3
