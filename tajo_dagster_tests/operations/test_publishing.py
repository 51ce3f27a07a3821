import pytest

from tajo_dagster.errors import RefusedError
from tajo_dagster.operations import lifecycle
from tajo_dagster.operations.state import state_of
from tajo_dagster_tests.harness import CONTACTS, FIELDS

pytestmark = pytest.mark.sandbox(customers=10)


def state(tajo):
    return state_of(tajo.services.sync(CONTACTS), tajo.published())


def publish(tajo, confirm=True):
    return lifecycle.publish(tajo.services, CONTACTS, lambda preview: confirm)


def test_a_preview_counts_and_writes_nothing(tajo, box):
    preview = tajo.preview()
    assert (preview.read, preview.writes, preview.joins) == (10, 8, 8)
    assert {(t.outcome, t.reason): t.count for t in preview.tallies} == {
        ("create", None): 8,
        ("refused", "unsubscribed"): 1,
        ("refused", "pending"): 1,
    }
    assert "welcome automation" in preview.notes[0]
    assert preview.samples[0]["email"].endswith("@example.com")
    assert "example" not in str(preview.masked_samples())
    assert {request.method for request in box.requests if request.vendor == "brevo"} == {"GET"}
    assert tajo.attempt().exit_code == 3


def test_no_publishing_without_a_confirmed_preview_of_that_digest(tajo, box):
    with pytest.raises(RefusedError, match="not been previewed"):
        publish(tajo)
    tajo.preview()
    with pytest.raises(RefusedError, match="8 contacts will join"):
        publish(tajo, confirm=False)
    tajo.edit(opt_in="confirmed")
    with pytest.raises(RefusedError, match="not been previewed"):
        publish(tajo)
    assert tajo.published() is None
    assert "CITY" not in box.brevo.attributes.types


def test_an_edit_stops_runs_and_its_publication_weighs_every_record(tajo, box):
    tajo.publish()
    tajo.run()
    tajo.edit(fields=FIELDS | {"LOCALE": "locale"})
    refused = tajo.attempt()
    assert (refused.exit_code, state(tajo), tajo.published().failures) == (3, "draft", 0)
    preview = tajo.preview()
    assert preview.differences == ["Attribute LOCALE is added: locale."]
    assert (preview.writes, preview.joins) == (8, 0)
    publish(tajo)
    assert tajo.run().counts["written"] == 8
    assert all("LOCALE" in contact.attributes for contact in box.brevo.contacts)


def test_a_comment_new_timing_or_a_rotated_key_stops_nothing(tajo, box):
    tajo.publish()
    tajo.run()
    tajo.edit(policy={"schedule": "0 * * * *"})
    with (tajo.folder / "acme.yaml").open("a") as file:
        file.write("# a comment\n")
    tajo.setenv("ACME_BREVO_KEY", box.brevo.rotate_key())
    box.requests.clear()
    for _ in range(2):
        assert tajo.run(kind="person", everything=True).counts["written"] == 0
    assert sum(request.path.endswith("/account") for request in box.requests) == 1


def test_another_account_stops_runs_and_starts_its_own_ledger(tajo, box):
    tajo.publish()
    tajo.run()
    other = box.add_brevo_account()
    tajo.setenv("ACME_BREVO_KEY", other.api_key)
    refused = tajo.attempt(queued=True)
    assert (refused.exit_code, refused.next, state(tajo)) == (3, None, "draft")
    assert "another Brevo account" in refused.message
    with pytest.raises(RefusedError, match="not been previewed"):
        publish(tajo)
    assert other.contacts == []

    tajo.setenv("ACME_BREVO_KEY", box.brevo_key)
    tajo.run()
    assert state(tajo) == "published"
    tajo.setenv("ACME_BREVO_KEY", other.api_key)
    tajo.publish()
    tajo.run()
    assert other.mailable(7) == box.brevo.mailable(7)


def test_an_idle_run_makes_at_most_five_requests(tajo, box):
    tajo.documents["acme"]["shopify"] |= {
        "access_token_env": None,
        "client_id_env": "ACME_ID",
        "client_secret_env": "ACME_SECRET",
    }
    tajo.setenv("ACME_ID", box.shop.client_id)
    tajo.setenv("ACME_SECRET", box.shop.client_secret)
    box.shop.populate(customers=1500)
    tajo.publish()
    tajo.run()
    box.requests.clear()
    assert tajo.run().counts["requests"] == len(box.requests) <= 5
