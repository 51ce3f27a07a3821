import pytest

from tajo_dagster.rules import load_workspaces
from tajo_dagster_tests.harness import consenting


@pytest.mark.sandbox(customers=10)
def test_its_printed_steps_lead_to_a_working_sync(bare, box, database_url, tmp_path):
    urls = f"--shopify-url {box.shopify_url} --brevo-url {box.brevo_url}"
    said = bare(f"init --shop acme --list-id '#7' {urls}").out.splitlines()
    names = [line.strip() for line in said if line.endswith("=")]
    secrets = (box.shop.client_id, box.shop.client_secret, box.brevo_key)
    settings = [
        *map("".join, zip(names, secrets, strict=True)),
        f"TAJO_DATABASE_URL={database_url}",
    ]
    (tmp_path / ".env").write_text("\n".join(settings))
    doctor, preview, publish, _ = (line[8:] for line in said if line[1:8] == ". tajo ")
    for command in (doctor, preview, f"{publish} --yes", "run acme/contacts"):
        bare(command)
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_it_asks_until_the_answers_are_usable(bare, monkeypatch):
    answers = iter(["www.acme.com", "https://admin.shopify.com/store/7-seas", "seven", "12"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda question: next(answers))
    bare("init --sign-in token")
    sync = load_workspaces().syncs["7-seas/contacts"]
    assert (sync.shopify.access_token_env, sync.rule.list_id) == ("SHOP_7_SEAS_SHOPIFY_TOKEN", 12)


def test_it_never_overwrites(bare, tmp_path):
    bare("init my-shop --shop acme --only products")
    path = (tmp_path / "syncs/my-shop.yaml").rename(tmp_path / "syncs/my-shop.yml")
    assert list(load_workspaces().syncs) == ["my-shop/products"]
    for name in ("my-shop", "my_shop"):
        assert "exists" in bare(f"init {name} --shop other --list-id 1", code=2).err
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ("", "--shop is missing"),
        ("--shop acme", "--list-id is missing"),
        ("--shop www.acme.com --list-id 7", "myshopify.com"),
        ("--shop acme --list-id 0", "positive"),
        ("../up --shop acme --list-id 7", "usable name"),
        ("--shop acme --list-id 7 --brevo-url http://example.com", "https"),
    ],
)
def test_a_wrong_option_writes_nothing(bare, tmp_path, options, fix):
    assert fix in bare(f"init {options}", code=2).err
    assert list(tmp_path.iterdir()) == []
