import json

import pytest

from tajo_dagster_tests.harness import CONTACTS


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("run acme/contact", "Did you mean acme/contacts"),
        ("status contacts", "Did you mean acme/contacts"),
        ("preview ''", "workspace/sync"),
        ("pause nothing/here", "no sync"),
        ("run demo/contacts", "--demo"),
        ("--demo status", "tajo demo"),
        ("--demo dev", "no --demo"),
        ("demo --fault brevo-down", "not running"),
        ("demo --fault flood", "brevo-down"),
        ("run", "SYNC"),
        ("run acme/contacts --limit 0", "--limit"),
        ("run acme/contacts --limit 99999999999999999999", "--limit"),
        ("run acme/contacts --as-schedule --all", "one or the other"),
        ("run acme/orders --since ''", "blank"),
        ("run acme/orders --since \udcff", "UTF-8"),
        ("run acme/orders --dry-run --since 01/02/2026", "2026-01-02 or 2026-02-01"),
        ("run acme/orders --dry-run --since yesterday", "2026-01-31"),
        ("run acme/orders --dry-run --since 2026-02-02 --until 2026-02-01", "empty"),
        ("reconcile acme/contacts --revive-deleted", "--repair"),
        ("problems acme/contacts --csv absent/out.csv", "no folder"),
        ("explain acme/orders '#1001'", "admin"),
        ("explain acme/orders gid://shopify/Customer/1", "none of the orders"),
        ("doctor other", "Name one of: acme"),
        ("dev --port 70000", "--port"),
    ],
)
def test_wrong_usage_exits_2_with_the_fix(cli, tajo, line, fix):
    result = cli(line, code=2)
    assert fix in result.err
    assert (result.out, tajo.writes()) == ("", [])


def test_dates_as_people_type_them(cli, box):
    for typed, read in {
        "2026-01-31": "2026-01-31 00:00:00",
        "2026/1/31": "2026-01-31 00:00:00",
        "31 Jan 2026": "2026-01-31 00:00:00",
        "January 31, 2026 2:30 pm": "2026-01-31 14:30:00",
        "31.01.2026": "2026-01-31 00:00:00",
        " 2026-01-31T14:30 ": "2026-01-31 14:30:00",
    }.items():
        assert (
            f"Range: from {read} up to now" in cli("run acme/orders --dry-run --since", typed).out
        )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"---\n# a note\n{text}".rstrip().encode(),
        lambda text: text.replace("list_id: 7", "list_id: '7'  ").encode(),
        lambda text: text.replace("acme.myshopify.com", "https://ACME.myshopify.com/").encode(),
    ],
)
def test_a_file_saved_another_way_stays_published(cli, tajo, save):
    tajo.publish()
    path = tajo.folder / "acme.yaml"
    path.write_bytes(save(path.read_text()))
    assert json.loads(cli(f"status {CONTACTS} --json").out)[0]["state"] == "published"


def test_a_broken_file_hides_no_other_workspace(cli, tajo, box):
    tajo.add_workspace(box.add_shop("second"))
    tajo.publish()
    tajo.edit(listid=7)
    result = cli("status --json")
    found = {status["sync"]: status for status in json.loads(result.out)}
    assert found["second/orders"]["state"] == found[CONTACTS]["state"] == "draft"
    assert "listid" in found[CONTACTS]["stopped_because"]
    for said in (result.err, *(cli(f"{it} {CONTACTS}", code=2).err for it in ("status", "run"))):
        assert "acme.yaml, line " in said
        assert "syncs.contacts.listid: Unknown key. Did you mean list_id?" in said


@pytest.mark.parametrize(("url", "code"), [("mysql://u:hunter2@h/d", 2), (None, 1)])
def test_a_wrong_database_is_named(cli, tajo, cluster, monkeypatch, url, code):
    monkeypatch.setenv("TAJO_DATABASE_URL", url or cluster.url("absent"))
    result = cli("status --json", code=code)
    assert "TAJO_DATABASE_URL" in result.err
    assert ("hunter2" in result.err, result.out) == (False, "")


def test_a_customers_text_is_neither_markup_nor_an_escape(cli, box):
    name = "[red]Ann[/] :smile: \x1b[2J\nNothing was written"
    box.shop.add_customer(email="ann@example.com", first_name=name)
    shown = cli(f"preview {CONTACTS}").out
    assert r"[red]Ann[/] :smile: \x1b[2J\nNothing was written" in shown
