"""Files as people type and save them give the right values."""

from datetime import timedelta

import pytest
from dagster import ScheduleDefinition

from tajo_dagster.rules import Audience, FieldSource
from tajo_dagster_tests.rules.files import ACME, CONNECTIONS, edited, with_field, with_key


@pytest.mark.parametrize(
    "content",
    [
        ACME.encode("utf-8-sig"),
        ACME.replace("\n", "\r\n"),
        f"---\n{ACME}---\n",
        edited("7", '"7"'),
        edited("7", "007"),
        edited("customers", "Customers"),
        edited("FIRSTNAME: first_name", "firstname: First_Name"),
        edited("acme.myshopify.com", "acme"),
        edited("acme.myshopify.com", "HTTPS://Acme.myshopify.com/admin/"),
        edited("acme.myshopify.com", "https://admin.shopify.com/store/acme/customers?x=1"),
        with_key("audience:"),
        with_key("policy:\n      max_change:"),
        f"{ACME}alerts:\n",
    ],
)
def test_spellings_of_one_file_are_equal(load, content):
    assert load(content) == load(ACME)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("15 min", 900), ("1h30m", 5400), ("24 Hours", 86400), ("1.5h", 5400), ("0s", 0), ("0", 0)],
)
def test_durations(load, typed, seconds):
    policy = load(with_key(f"policy: {{overlap: {typed}, lease: 1s}}")).policy
    assert (policy.overlap, policy.lease) == (timedelta(seconds=seconds), timedelta(seconds=1))


@pytest.mark.parametrize(("typed", "share"), [("7%", 0.07), ("12.5 %", 0.125), ("null", None)])
def test_max_change(load, typed, share):
    assert load(with_key(f"policy: {{max_change: {typed}}}")).policy.max_change == share


@pytest.mark.parametrize(
    ("typed", "cron"),
    [
        ("@Daily", "0 0 * * *"),
        (" 0  9 * *  MON-FRI", "0 9 * * mon-fri"),
        ("5,35 1-23/2 1 jan 7", "5,35 1-23/2 1 jan 7"),
        ("0 0 29 2 *", "0 0 29 2 *"),
    ],
)
def test_accepted_schedules_suit_dagster(load, typed, cron):
    schedule = load(with_key(f'policy: {{schedule: "{typed}"}}')).policy.schedule
    assert ScheduleDefinition(job_name="job", cron_schedule=schedule).cron_schedule == cron


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("created_at", {"field": "created_at", "type": "date"}),
        ("order_count", {"field": "order_count", "type": "float"}),
        ("{metafield: custom.tier}", {"metafield": "custom.tier", "type": "text"}),
        ("{metafield: custom.tier, type: Float}", {"metafield": "custom.tier", "type": "float"}),
        ("{constant: 5}", {"constant": 5.0, "type": "float"}),
        ("{constant: '5'}", {"constant": "5", "type": "text"}),
        ("{constant: 1.10, type: text}", {"constant": "1.10", "type": "text"}),
        ("{constant: 01234}", {"constant": "01234", "type": "text"}),
        ("{constant: NO}", {"constant": "NO", "type": "text"}),
        ("{constant: false}", {"constant": False, "type": "boolean"}),
        ("{constant: 2026-01-02, type: date}", {"constant": "2026-01-02", "type": "date"}),
    ],
)
def test_field_sources(load, typed, expected):
    source = load(with_field(f"X: {typed}")).rule.fields["X"]
    assert source.model_dump(exclude_none=True) == expected
    assert type(source.constant) is type(expected.get("constant"))
    assert FieldSource.model_validate_json(source.model_dump_json()) == source


def test_audience_is_normalised(load):
    typed = "{tags: [VIP, Straße, 1.10, vip], countries: [se, NO], locales: pt_BR, min_orders: 0}"
    assert load(with_key(f"audience: {typed}")).rule.audience == Audience.model_construct(
        tags=("1.10", "strasse", "vip"), countries=("NO", "SE"), locales=("pt-br",), min_orders=0
    )


def test_urls(load):
    sync = load(ACME)
    assert (sync.shopify.url, sync.brevo.url) == (
        "https://acme.myshopify.com",
        "https://api.brevo.com/v3",
    )
    for url in ("http://127.0.0.1:81/v3", "http://[::1]:81/v3", "http://localhost/v3"):
        assert load(edited("brevo:", f"brevo:\n  base_url: {url}/")).brevo.url == url


def test_anchors_and_merges(load):
    syncs = """\
syncs:
  first: &base {source: customers, list_id: 1, fields: {CITY: city}}
  second: {list_id: 2, <<: *base}
"""
    rule = load(CONNECTIONS + syncs, "second").rule
    assert (rule.list_id, rule.fields["CITY"].field) == (2, "city")
