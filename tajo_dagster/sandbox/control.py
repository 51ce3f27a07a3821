"""The /_sandbox/ endpoints, through which the benchmark and the demo steer another process."""

import time
from collections.abc import Callable
from itertools import count, islice
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from .activity import Activity
from .brevo.errors import BrevoError
from .faults import NAMED
from .summary import DEFAULT_FIELDS, summarise
from .wire import Reply, Request, json_reply

if TYPE_CHECKING:
    from .sandbox import Sandbox

PREFIX = "/_sandbox/"
Size = Annotated[int, msgspec.Meta(ge=0)]
Seconds = Annotated[float, msgspec.Meta(ge=0)]


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    limits: bool | None = None
    latency: Seconds | None = None
    advance: Seconds = 0
    attributes: dict[str, str] = {}
    shopify: dict[str, Any] = {}  # quirks
    brevo: dict[str, Any] = {}


class Amount(msgspec.Struct, forbid_unknown_fields=True):
    count: Size


class Control:
    def __init__(self, sandbox: "Sandbox") -> None:
        self._sandbox = sandbox
        self._rounds = count(1)
        self._activity = Activity(sandbox, sandbox.seed + 1)
        self._endpoints: dict[tuple[str, str], Callable[[Request], object]] = {
            ("GET", "stats"): self._stats,
            ("GET", "summary"): self._summary,
            ("GET", "faults"): self._faults,
            ("POST", "faults"): self._faults,
            ("POST", "settings"): self._settings,
            ("POST", "reset-brevo"): self._reset_brevo,
            ("POST", "change-customers"): self._change_customers,
            ("POST", "activity"): self._step,
        }

    def handle(self, request: Request) -> Reply:
        if "origin" in request.headers:
            return json_reply(403, {"message": "Web pages may not steer the sandbox."})
        endpoint = self._endpoints.get((request.method, request.path.removeprefix(PREFIX)))
        if endpoint is None:
            known = ", ".join(f"{method} {PREFIX}{name}" for method, name in self._endpoints)
            return json_reply(404, {"message": f"No such endpoint. Use one of: {known}."})
        try:
            return json_reply(200, endpoint(request))
        except (ValueError, BrevoError) as error:
            return json_reply(400, {"message": str(error)})

    def _stats(self, request: Request) -> object:
        gateway, vendors = self._sandbox.gateway, ("shopify", "brevo")
        with self._sandbox.brevo.settled():
            journal = self._sandbox.brevo.journal
            return {
                "cpu_seconds": time.process_time(),
                "requests": {vendor: gateway.requests[vendor] for vendor in vendors},
                "throttled": {vendor: gateway.throttled[vendor] for vendor in vendors},
                "writes": len(journal),
                "counts": dict(+journal.counts),
            }

    def _summary(self, request: Request) -> object:
        pairs = [one.partition(":") for one in request.param("fields").split(",") if one]
        fields = {attribute: source for attribute, _, source in pairs} or DEFAULT_FIELDS
        list_id = int(request.param("list_id", "7"))
        return summarise(self._sandbox.shop, self._sandbox.brevo, list_id, fields)

    def _faults(self, request: Request) -> object:
        faults = self._sandbox.faults
        for name, on in msgspec.json.decode(request.body or b"{}", type=dict[str, bool]).items():
            faults.switch(name, on)
        return {name: name in faults.switched_on for name in NAMED}

    def _settings(self, request: Request) -> object:
        sandbox, wanted = self._sandbox, msgspec.json.decode(request.body, type=Settings)
        _set_quirks(sandbox.shop.quirks, wanted.shopify)
        _set_quirks(sandbox.brevo.quirks, wanted.brevo)
        for name, kind in wanted.attributes.items():
            sandbox.brevo.add_attribute(name, kind)
        if wanted.limits is not None:
            sandbox.limits = wanted.limits
        if wanted.latency is not None:
            sandbox.latency = wanted.latency
        sandbox.clock.advance(wanted.advance)
        return {"limits": sandbox.limits, "latency": sandbox.latency, "now": sandbox.clock.now()}

    def _reset_brevo(self, request: Request) -> object:
        self._sandbox.brevo.reset()
        self._sandbox.requests.clear()
        return {}

    def _change_customers(self, request: Request) -> object:
        """Give the first consenting customers a last name that they never had."""
        shop, name = self._sandbox.shop, f"Changed{next(self._rounds)}"
        wanted = msgspec.json.decode(request.body, type=Amount).count
        with shop.lock:
            everyone = shop.customer_table.live.values()
            consenting = (one for one in everyone if one.email and one.email_state == "SUBSCRIBED")
            chosen = list(islice(consenting, wanted))
            for customer in chosen:
                shop.update_customer(customer, last_name=name)
            shop.refresh_search()
        return {"changed": len(chosen)}

    def _step(self, request: Request) -> object:
        steps = msgspec.json.decode(request.body, type=Amount).count
        return [self._activity.step() for _ in range(steps)]


def _set_quirks(quirks: Any, wanted: dict[str, Any]) -> None:
    if unknown := wanted.keys() - quirks.__slots__:
        raise ValueError(f"Unknown quirks {sorted(unknown)}: use {', '.join(quirks.__slots__)}.")
    checked = msgspec.convert(wanted, type(quirks))
    for name in wanted:
        setattr(quirks, name, getattr(checked, name))
