from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest

from tajo_dagster.alerts import conditions
from tajo_dagster_tests.alerts.watching import Watch, Webhook, route


@pytest.fixture
def webhooks():
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(Webhook()))


@pytest.fixture
def hook(webhooks):
    return webhooks()


@pytest.fixture
def watch(tajo, hook, database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # away from any .env
    for name in ("TAJO_ALERT_URL", "TAJO_HEARTBEAT_URL", "TAJO_RUNBOOK_URL", "TAJO_UI_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TAJO_DATABASE_URL", database_url)
    monkeypatch.setenv("TAJO_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(conditions, "API_RETIRES", datetime.max.replace(tzinfo=UTC))
    route(tajo, "ACME_ONCALL_URL", hook.url)
    return Watch(tajo, hook)


@pytest.fixture
def loaded(tajo, watch):
    tajo.publish()
    tajo.run()
    assert watch.news() == []
