import json

import pytest

from tajo_dagster.errors import RefusedError
from tajo_dagster.rules import Sync, differences
from tajo_dagster_tests.rules.files import ACME, edited, with_field, with_key

# Publications in users' databases look like this. Never update these two to make a test pass.
STORED_DIGEST = "6578737538ab7f7420745fdf7c761e28d40748cbc2226c82ab07fef056637538"
STORED_SNAPSHOT = """
{"id": "acme/contacts", "workspace": "acme", "name": "contacts", "shopify": {"shop":
"acme.myshopify.com", "access_token_env": "ACME_SHOPIFY_TOKEN", "client_id_env": null,
"client_secret_env": null, "base_url": null}, "brevo": {"api_key_env": "ACME_BREVO_KEY",
"base_url": null}, "alerts": [{"url_env": "ONCALL"}], "rule": {"source": "customers", "list_id":
7, "fields": {"FIRSTNAME": {"field": "first_name", "metafield": null, "constant": null, "type":
"text"}, "TIER": {"field": null, "metafield": "custom.tier", "constant": null, "type": "float"},
"WEB": {"field": null, "metafield": null, "constant": false, "type": "boolean"}}, "opt_in": "any",
"audience": {"tags": ["vip"], "exclude_tags": [], "countries": ["NO"], "locales": [], "min_spent":
10.0, "max_spent": null, "min_orders": null, "max_orders": 0}, "on_delete": "block", "policy":
{"schedule": "*/15 * * * *", "retry_waits": ["0.5s"], "pause_after": 5, "lease": "15m", "overlap":
"15m", "silence_after": "1d", "empty_runs": 10, "max_writes": 100, "max_requests": null,
"max_duration": "90s", "max_change": 0.25}}}
"""


def test_a_stored_publication_keeps_its_digest():
    sync = Sync.from_snapshot(json.loads(STORED_SNAPSHOT))
    assert sync.digest == STORED_DIGEST
    assert Sync.from_snapshot(json.loads(json.dumps(sync.snapshot()))) == sync


def test_a_publication_from_a_newer_release_is_refused():
    with pytest.raises(RefusedError, match="Upgrade Tajo"):
        Sync.from_snapshot({**json.loads(STORED_SNAPSHOT), "new_option": True})


def test_canonical_fills_in_defaults_and_drops_empty_values(load):
    assert load(ACME).canonical() == {
        "shop": "acme.myshopify.com",
        "shopify_url": "https://acme.myshopify.com",
        "brevo_url": "https://api.brevo.com/v3",
        "max_change": 0.25,
        "rule": {
            "source": "customers",
            "list_id": 7,
            "fields": {"FIRSTNAME": {"field": "first_name", "type": "text"}},
            "opt_in": "any",
            "on_delete": "block",
        },
    }


@pytest.mark.parametrize(
    "content",
    [
        f"# a comment\n{ACME}",
        edited("    list_id: 7\n", "") + "    list_id: 7\n",
        edited("ACME_BREVO_KEY", "ROTATED_KEY"),
        edited("access_token_env", "client_secret_env: B\n  client_id_env"),
        f"{ACME}alerts: [{{url_env: ONCALL}}]",
        with_key("opt_in: any"),
        with_key("audience: {tags: []}"),
        with_key("policy: {schedule: '@daily', lease: 1s, retry_waits: [], pause_after: 1}"),
        with_key("policy: {overlap: 0s, silence_after: 1h, empty_runs: 1, max_change: 25%}"),
    ],
)
def test_edits_that_keep_the_digest(load, content):
    old, new = load(ACME), load(content)
    assert (new.digest, differences(old, new)) == (old.digest, [])


@pytest.mark.parametrize(
    ("content", "sentence"),
    [
        (edited("7", "8"), "list_id changes from 7 to 8."),
        (edited("acme.my", "b.my"), "shop changes from acme.myshopify.com to b.myshopify.com."),
        (
            edited("brevo:", "brevo:\n  base_url: http://localhost"),
            "The Brevo address changes from https://api.brevo.com/v3 to http://localhost.",
        ),
        (edited("first_name", "city"), "Attribute FIRSTNAME changes from first_name to city."),
        (edited("FIRSTNAME: first_name", ""), "Attribute FIRSTNAME is removed; it was first_name."),
        (with_field("X: {constant: false}"), "Attribute X is added: constant False (boolean)."),
        (with_key("opt_in: confirmed"), "opt_in changes from any to confirmed."),
        (with_key("on_delete: delete"), "on_delete changes from block to delete."),
        (with_key("audience: {max_orders: 0}"), "audience.max_orders is added: 0."),
        (with_key("audience: {tags: [b, a]}"), "audience.tags is added: a, b."),
        (with_key("policy: {max_writes: 9}"), "max_writes is added: 9."),
        (with_key("policy: {max_requests: 9}"), "max_requests is added: 9."),
        (with_key("policy: {max_duration: 600s}"), "max_duration is added: 10m."),
        (with_key("policy: {max_change: 7%}"), "max_change changes from 25% to 7%."),
        (with_key("policy: {max_change: null}"), "max_change is removed; it was 25%."),
    ],
)
def test_edits_that_change_the_digest(load, content, sentence):
    old, new = load(ACME), load(content)
    assert new.digest != old.digest
    assert differences(old, new)[0] == sentence
    assert Sync.from_snapshot(json.loads(json.dumps(new.snapshot()))) == new
