import pytest

from tajo_dagster.rules import load_workspaces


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
