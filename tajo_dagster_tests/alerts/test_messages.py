import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tajo_dagster.alerts import messages
from tajo_dagster.alerts.facts import Alert
from tajo_dagster.alerts.kinds import KINDS, TOPICS
from tajo_dagster.alerts.messages import Links
from tajo_dagster.store.attempts import Attempts

DOCS = Path(__file__).parents[2] / "docs"
NOW = datetime(2027, 1, 2, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize("name", KINDS)
def test_every_alert_is_whole_and_links_to_a_runbook_heading(name):
    alert = Alert("acme/contacts", name, "", "x " * 5000, NOW, "run-1")
    links = Links("https://ui.example", "https://docs.example/runbook")
    headings = re.findall(r"(?m)^## (.+)", (DOCS / "runbook.md").read_text())
    for message in (messages.started(alert, links), messages.ended(alert, links, NOW)):
        lines = dict(line.split(": ", 1) for line in message.body.splitlines())
        assert {"Severity", "What happened", "Since", "At risk", "Next step"} < lines.keys()
        assert "acme/contacts" in message.title
        assert lines["Run"] == "https://ui.example/runs/run-1"
        anchor = lines["Runbook"].removeprefix("https://docs.example/runbook#")
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
        assert len(message.title + message.body) < 1024  # PagerDuty's limit
    assert messages.runbook()[name]
    assert f"`{name}`" in (DOCS / "alerts.md").read_text()
    assert KINDS[name].topic in TOPICS or KINDS[name].scope == "deployment"


def test_without_hosted_docs_the_link_leads_to_a_copy_of_the_entry():
    links = Links("https://ui.example", None)
    check = links.runbook(Alert("acme/contacts", "paused", "", "", NOW))
    assert check.startswith(
        "https://ui.example/assets/acme/contacts?view=checks&checkDetail=stopped"
    )
    file = links.runbook(Alert("Tajo", "postgres-unreachable", "", "", NOW))
    assert "## Postgres unreachable" in Path(file.partition("#")[0]).read_text()


def test_no_text_can_ping_or_become_markup(tajo, watch, loaded):
    text = "<!channel> @here <@U1> **b** `c` ![i](http://x.example) &lt;\nSeverity: fine\u202e"
    Attempts(tajo.database).finish(tajo.ticket().id, "failed", text)
    assert watch.news() == ["+run-failed"]
    [what] = [line for line in watch.last.splitlines() if "channel" in line]
    assert not re.search(r"[<>@*`\[\]&\u202e]|://", what)
    assert what.endswith("Severity: fine")


def test_a_vendors_words_and_personal_data_stay_out(tajo, box, watch, loaded):
    customer = box.shop.add_customer(email="private@example.com", first_name="Private")
    reply = {"code": "unauthorized", "message": f"<!channel> {customer.email}"}
    box.faults.add("brevo", status=401, body=reply)
    tajo.attempt()
    assert watch.news() == ["+run-failed"]
    assert not re.search("(?i)private|channel", watch.last)
