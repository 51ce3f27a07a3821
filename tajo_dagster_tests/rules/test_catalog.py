import subprocess
import sys

import pytest

from tajo_dagster.errors import StopError, UsageError
from tajo_dagster.rules import load_sync, load_workspaces, secret
from tajo_dagster_tests.rules.files import ACME


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TAJO_SYNCS", raising=False)
    monkeypatch.delenv("ACME_KEY", raising=False)


def test_broken_files_leave_the_others_alone(tmp_path):
    for name in ("a-eu.yaml", "a_eu.yaml", "b.yml", "c.yaml", "c.yml", "d copy.yaml", ".e.yaml"):
        (tmp_path / name).write_text(ACME)
    (tmp_path / "f.yaml").write_text("shopify: [")
    (tmp_path / "g.yaml").symlink_to("gone")
    catalog = load_workspaces(tmp_path)
    assert {key: sync.slug for key, sync in catalog.syncs.items()} == {
        "a-eu/contacts": "a_eu__contacts",
        "b/contacts": "b__contacts",
    }
    assert set(catalog.broken) == {"a_eu", "c", "d copy", "f", "g"}
    assert load_sync("b/contacts", tmp_path) == catalog.workspaces["b"].syncs["contacts"]
    for name, message in catalog.broken.items():
        with pytest.raises(UsageError) as caught:
            load_sync(f"{name}/contacts", tmp_path)
        assert str(caught.value) == message


def test_the_folder_is_syncs_unless_set(tmp_path, monkeypatch):
    assert load_workspaces().syncs == {}
    for folder in ("syncs", "other"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.yaml").write_text(ACME)
    assert list(load_workspaces().workspaces) == ["syncs"]
    monkeypatch.setenv("TAJO_SYNCS", "other")
    assert list(load_workspaces().workspaces) == ["other"]


@pytest.mark.parametrize("typed", ["acme/contact", "contacts", "Acme/Contacts", "../acme/contacts"])
def test_an_unknown_sync_gets_a_suggestion(tmp_path, typed):
    (tmp_path / "acme.yaml").write_text(ACME)
    with pytest.raises(UsageError, match="Did you mean acme/contacts"):
        load_sync(typed, tmp_path)


def test_secrets_rotate_and_the_environment_wins(tmp_path, monkeypatch):
    with pytest.raises(StopError, match="ACME_KEY is not set"):
        secret("ACME_KEY")
    (tmp_path / ".env").write_text("ACME_KEY=one${HOME}\r\n", encoding="utf-8-sig")
    assert secret("ACME_KEY") == "one${HOME}"
    (tmp_path / ".env").write_text("export ACME_KEY='two'")
    assert secret("ACME_KEY") == "two"
    monkeypatch.setenv("ACME_KEY", " three\n")
    assert secret("ACME_KEY") == "three"


@pytest.mark.parametrize("value", ["hush\nhush", "“hush”"])
def test_a_secret_unfit_for_a_header_is_named_but_not_shown(monkeypatch, value):
    monkeypatch.setenv("ACME_KEY", value)
    with pytest.raises(StopError, match="ACME_KEY holds") as caught:
        secret("ACME_KEY")
    assert "hush" not in str(caught.value)


def test_reading_rules_does_not_import_dagster():
    check = "import sys, tajo_dagster.rules; sys.exit('dagster' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
