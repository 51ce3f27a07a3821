"""Brevo's HTTP surface: keys, limits and dispatch."""

import re

from ..wire import Reply, Request, json_reply
from . import account_routes, commerce_routes, contact_routes
from .account import Brevo
from .errors import BrevoError, invalid, missing
from .limits import family_of
from .routing import Route

# Account routes go first: /contacts/lists is not a contact called "lists".
ROUTES: list[Route] = [*account_routes.routes, *contact_routes.routes, *commerce_routes.routes]
REPORT_PATH = re.compile(r"/reports/(\w+)/(\w+)\.csv")


class BrevoApi:
    def __init__(self, accounts: list[Brevo]) -> None:
        self._accounts = accounts

    def describe(self, request: Request) -> None:
        """The method and path say it all."""

    def handle(self, request: Request) -> Reply:
        if report := REPORT_PATH.fullmatch(request.path):
            return self._report(report[1], report[2])
        key = request.headers.get("api-key")
        account = next((one for one in self._accounts if key in one.keys), None)
        if account is None or account.quirks.ip_blocked:
            blocked = "We have detected you are using an unrecognised IP address 127.0.0.1."
            message = blocked if account else "Key not found"
            return json_reply(401, {"code": "unauthorized", "message": message})
        path = request.path.removeprefix("/v3")
        with account.settled():
            allowed, headers = True, dict[str, str]()
            if account.limits:
                allowed, headers = account.allowance.admit(family_of(request.method, path))
            reply = _dispatch(account, request) if allowed else Reply(429)
        reply.headers |= headers
        return reply

    def _report(self, secret: str, name: str) -> Reply:
        for account in self._accounts:
            with account.settled():
                if content := account.imports.report(secret, name):
                    return Reply(200, content, {"Content-Type": "text/csv"})
        return Reply(404)


def _dispatch(account: Brevo, request: Request) -> Reply:
    try:
        for method, pattern, endpoint in ROUTES:
            if method == request.method and (match := pattern.fullmatch(request.path)):
                return endpoint(account, request, *match.groups())
        refusal = BrevoError(404, "not_found", "Invalid route or method")
    except BrevoError as error:
        refusal = error
    except (ValueError, RecursionError) as error:
        refusal = (missing if "missing required" in str(error) else invalid)(str(error))
    return json_reply(refusal.status, refusal.content)
