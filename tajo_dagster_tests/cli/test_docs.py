import json
import re

import pytest
from typer.main import get_command

from tajo_dagster.cli.app import app
from tajo_dagster.cli.demo import Fault
from tajo_dagster.sandbox.faults import NAMED
from tajo_dagster_tests.cli.docs import ROOT, blocks, commands
from tajo_dagster_tests.harness import consenting


@pytest.mark.sandbox(customers=10, products=2, orders=3)
def test_the_commands_and_backfills_pages(cli, tajo, box):
    tajo.publish("acme/orders")
    for line in commands("commands.md") + commands("backfills.md") + commands("orders.md"):
        cli(line)
    assert box.brevo.mailable(7) == consenting(box.shop)


@pytest.mark.sandbox(customers=10)
def test_the_connecting_page_leads_to_a_working_sync(bare, box, database_url, tmp_path):
    secrets = (box.shop.client_id, box.shop.client_secret, box.brevo_key)
    lines = zip(blocks("connecting.md", "dotenv"), secrets, strict=True)
    settings = [line.replace("...", secret) for line, secret in lines]
    (tmp_path / ".env").write_text("\n".join([*settings, f"TAJO_DATABASE_URL={database_url}"]))
    init, *others = commands("connecting.md")
    steps = bare(init, "--shopify-url", box.shopify_url, "--brevo-url", box.brevo_url).out
    assert re.findall(r"\w+=", steps) == re.findall(r"\w+=", "\n".join(settings))
    for line in others:
        bare(line)
    assert box.brevo.mailable(7) == consenting(box.shop)


def test_every_command_fault_and_status_key_is_documented(cli):
    page = (ROOT / "docs/commands.md").read_text()
    assert {fault.value for fault in Fault} == {*NAMED, "off"}
    names = [*get_command(app).commands, *NAMED, *json.loads(cli("status --json").out)[0]]
    assert [name for name in names if f"`{name}" not in page] == []
