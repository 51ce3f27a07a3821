"""Sending through Apprise. A route is a variable's name; its URL is a secret and stays here."""

import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tajo_dagster.alerts.messages import Message
from tajo_dagster.errors import RetryError, StopError, TajoError
from tajo_dagster.local.environment import setting
from tajo_dagster.rules import Workspace, secret

DEPLOYMENT_ROUTE = "TAJO_ALERT_URL"
SEND_SECONDS = 15
SENDERS = 32
_TYPES = {"critical": "failure", "warning": "warning", "info": "info", "resolved": "success"}


class Sent(NamedTuple):
    route: str
    problem: str | None  # None once the route has taken the message


def with_deployment(names: Iterable[str]) -> list[str]:
    """These routes and the deployment's, with no URL twice."""
    deployment = [DEPLOYMENT_ROUTE] if setting(DEPLOYMENT_ROUTE) else []
    by_url: dict[str, str] = {}
    for name in (*names, *deployment):
        by_url.setdefault(setting(name) or name, name)
    return list(by_url.values())


class Route:
    def __init__(self, name: str) -> None:
        import apprise
        from apprise.logger import quiet_logs

        # With no image URLs, a chat service has nothing to fetch from a third party.
        asset = apprise.AppriseAsset(
            app_id="Tajo",
            app_desc="Tajo",
            app_url="",
            image_url_mask="",
            image_url_logo="",
            http_redirects=False,
        )
        self._name, self._apprise = name, apprise.Apprise(asset=asset)
        with quiet_logs():  # its log lines quote the URL and the reply
            is_usable = self._apprise.add(secret(name))
        if not is_usable:
            raise StopError(
                f"{name} is not an Apprise URL. For a plain webhook, write jsons://host/path."
            )

    def send(self, message: Message) -> None:
        from apprise.logger import quiet_logs
        from apprise.plugins.pagerduty import NotifyPagerDuty

        for service in self._apprise:
            if isinstance(service, NotifyPagerDuty):
                # Otherwise the recovery would open a second incident.
                service.action, service.dedup = "map", message.incident
        with quiet_logs():
            taken = self._apprise.notify(
                message.body,
                message.title,
                _TYPES[message.level],
                body_format="text",
                timeout=SEND_SECONDS,
            )
        if not taken:
            raise RetryError(
                f"The route {self._name} did not take the message. "
                "Check its URL and the service behind it."
            )


def send_now(names: Iterable[str], *messages: Message) -> list[Sent]:
    """Send without the outbox, to all routes at once."""

    def send(name: str) -> Sent:
        try:
            route = Route(name)
            for message in messages:
                route.send(message)
        except TajoError as error:
            return Sent(name, str(error))
        return Sent(name, None)

    with ThreadPoolExecutor(SENDERS) as senders:
        return list(senders.map(send, names))


def send_test(workspace: Workspace) -> list[Sent]:
    """A test alert to each of the workspace's routes and the deployment's. Needs no database."""
    message = Message(
        f"TEST: alerts for {workspace.name} arrive here",
        "A person asked Tajo for a test alert. Nothing is wrong.",
        "info",
        uuid.uuid4().hex,
    )
    return send_now(with_deployment(route.url_env for route in workspace.alerts), message)
