"""A wrong file gets the line, the key, the cause and the fix."""

import random

import pytest

from tajo_dagster.rules import load_workspaces
from tajo_dagster_tests.rules.files import ACME, edited, with_field, with_key

SECRET = "shpat_" + "0a1b2c3d" * 4


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            edited("list_id", "listid"),
            "9, syncs.contacts.listid: Unknown key. Did you mean list_id",
        ),
        (edited("brevo", "Brevo"), "4, Brevo: Unknown key. Did you mean brevo?"),
        (with_key("list_id: 8"), "12, syncs.contacts.list_id: Already given on line 9"),
        (edited("    list_id: 7\n", ""), "7, syncs.contacts.list_id: This key is missing"),
        (edited("7", "true"), "9, syncs.contacts.list_id: Not a whole number"),
        (edited("7", "0"), "9, syncs.contacts.list_id: Too small. Use at least 1"),
        (edited("7", "1.000"), "9, syncs.contacts.list_id: Ambiguous number"),
        (edited("customers", "customer"), "8, syncs.contacts.source: Unknown value. Did you mean"),
        (edited("    source: customers\n", ""), "7, syncs.contacts: A sync needs the key source"),
        (edited("contacts", "my contacts"), "7, syncs.my contacts: Not a usable name"),
        (edited("contacts", "a__b"), "7, syncs.a__b: Not a usable name"),
        (edited("acme.myshopify.com", "acme.example"), "2, shopify.shop: Not a shop's"),
        (edited("access_token_env", "client_id_env"), "1, shopify: Credentials are missing"),
        (edited("brevo:", "  client_id_env: A\nbrevo:"), "3, shopify.access_token_env: Two ways"),
        (edited("first_name", ""), "11, syncs.contacts.fields.FIRSTNAME: No value"),
        (edited("    list_id", "\tlist_id"), "9: A tab indents this line"),
        (edited("shop: ", "shop:\xa0"), "2: This line has a non-breaking space"),
        (f"```yaml\n{ACME}```", "1: This line is a Markdown fence"),
        (with_key("policy: {schedule: */5 * * * *}"), "12: Not valid YAML"),
        (with_key("opt_in: !!python/name:os.getcwd"), "12, syncs.contacts.opt_in: YAML tags"),
        (f"{ACME}---\n{ACME}", "13: A second YAML document"),
        (f"{ACME}# café".encode("cp1252"), "12: Not plain UTF-8 text"),
        ("# nothing yet\n", "1: The file is empty"),
        ("- shopify\n", "1: Needs keys"),
    ],
)
def test_fault_is_located_and_explained(fault, content, expected):
    assert fault(content).startswith(f", line {expected}")


@pytest.mark.parametrize(
    ("group", "key", "value", "expected"),
    [
        ("policy", "lease", "15", "A bare number is ambiguous"),
        ("policy", "lease", "0s", "Too short"),
        ("policy", "lease", "-5m", "Not a length of time"),
        ("policy", "lease", "1 month", "Not a length of time"),
        ("policy", "lease", "1h30", "Not a length of time"),
        ("policy", "lease", "999999999999w", "Too long"),
        ("policy", "retry_waits", "[1s, 2]", "A bare number is ambiguous"),
        ("policy", "max_change", "0.25", "Write a percentage"),
        ("policy", "max_change", "101%", "Write a percentage"),
        ("policy", "schedule", "'61 * * * *'", "Bad minute"),
        ("policy", "schedule", "'0 0 30 2 *'", "Bad day-of-month"),
        ("policy", "schedule", "'0 * * * * *'", "Not a cron schedule"),
        ("audience", "countries", "[UK]", "The United Kingdom's ISO code is GB"),
        ("audience", "countries", "[France]", "Not a two-letter"),
        ("audience", "tags", "'vip, b2b'", "A tag has"),
        ("audience", "min_spent", "nan", "Not a number"),
        ("audience", "min_orders", "3, max_orders: 2", "Above max_orders"),
        ("audience", "exclude_tags", "VIP, tags: vip", "A tag is also under tags"),
    ],
)
def test_wrong_values(fault, group, key, value, expected):
    message = fault(with_key(f"{group}: {{{key}: {value}}}"))
    assert message.startswith(f", line 12, syncs.contacts.{group}.{key}: {expected}")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("MOBILE: phone", "may go only to SMS"),
        ("sms: {metafield: custom.mobile}", "takes only phone"),
        ("email: city", "merge contacts or fake consent"),
        ("EXT_ID: shopify_id", "merge contacts or fake consent"),
        ("DOUBLE_OPT-IN: {constant: 1}", "merge contacts or fake consent"),
        ("firstname: last_name", "mapped twice"),
        ("A/B: city", "Name an attribute"),
        ("X: {metafield: tier}", "namespace.key"),
        ("X: {metafield: a.b, constant: c}", "exactly one source"),
        ("X: {constant: soon, type: date}", "does not fit type date"),
        ("X: {field: city, type: float}", "always of type text"),
    ],
)
def test_wrong_fields(fault, line, expected):
    message = fault(with_field(line))
    assert message.startswith(f", line 12, syncs.contacts.fields.{line.partition(':')[0]}")
    assert expected in message


@pytest.mark.parametrize(
    "url",
    ["http://brevo.invalid", "http://127.0.0.1.invalid", "ftp://localhost", "https://a.invalid:0"],
)
def test_unsafe_urls_are_refused(fault, url):
    assert "line 5, brevo.base_url" in fault(edited("brevo:", f"brevo:\n  base_url: {url}"))


@pytest.mark.parametrize(
    "content",
    [
        edited("ACME_SHOPIFY_TOKEN", SECRET),
        edited("ACME_SHOPIFY_TOKEN", SECRET.upper()),
        edited("ACME_SHOPIFY_TOKEN", f'"{SECRET}'),
        edited("ACME_SHOPIFY_TOKEN", f"*{SECRET}"),
        edited("_env: ACME_SHOPIFY_TOKEN", f": {SECRET}"),
        edited("\n  api_key_env: ACME_BREVO_KEY", f" {{api_key_env:{SECRET}}}"),
        edited("brevo:", f"brevo:\n  base_url: https://me:{SECRET}@localhost"),
        f"{ACME}alerts:\n  - url_env: slack://{SECRET}",
        f"{ACME}alerts:\n  - slack://{SECRET}",
    ],
)
def test_a_pasted_secret_is_not_repeated(fault, content):
    assert "0a1b" not in fault(content).lower()


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("other: {source: customers, list_id: 7}", "Give each its own list"),
        ("other: {source: customers, list_id: 8, fields: {firstname: city}}", "another source"),
        ("a-b: {source: orders}\n  a_b: {source: products}", "one name"),
    ],
)
def test_syncs_that_would_fight(fault, second, expected):
    assert expected in fault(f"{ACME}  {second}\n")


def test_all_faults_are_listed_at_once(fault):
    assert fault(edited("7", "x").replace("ACME_BREVO_KEY", "x")).count("acme.yaml") == 1


def _aliases(body):
    return "a0: &a0 x\n" + "".join(
        f"a{n + 1}: &a{n + 1} {body.replace('X', f'*a{n}')}\n" for n in range(30)
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (ACME + "#" * 2**20, "Larger than 1 MiB"),
        ("- " * 100_000, "Nested over 20 deep"),
        (_aliases("[[[X]]]"), "Nested over 20 deep"),
        (_aliases("[X, X, X, X, X]"), "Over 20,000 values"),
        ("a: &a [*a]", "No anchor above"),
        (edited("7", "7" * 1001), "Over 1,000 characters"),
        (ACME + "".join(f"  s{n}: {{source: orders}}\n" for n in range(200)), "Over 200 syncs"),
    ],
    ids=["size", "depth", "alias-depth", "alias-count", "alias-loop", "length", "syncs"],
)
def test_limits(fault, content, expected):
    assert expected in fault(content)


def test_mangled_files_load_or_are_reported(tmp_path):
    chance = random.Random(1)
    whole = with_field("X: {constant: 5, type: float}\n    policy: {lease: 1m, schedule: '@daily'}")
    scraps = [*"[]{}:,-&*!?'\"\n\t\0#% é²", "null", "<<: ", "[a]", "{a: b}", ": ", ""]
    for number in range(400):
        words = whole.split(" ")
        at = chance.choice([place for place, word in enumerate(words) if word])
        ending = words[at][-1] if words[at][-1] in "\n,:" else ""
        words[at] = chance.choice(["", words[at].rstrip()]) + chance.choice(scraps) + ending
        (tmp_path / f"w{number}.yaml").write_text(" ".join(words), encoding="utf-8")
    catalog = load_workspaces(tmp_path)
    assert len(catalog.workspaces) + len(catalog.broken) == 400
    assert all(", line " in message for message in catalog.broken.values())
