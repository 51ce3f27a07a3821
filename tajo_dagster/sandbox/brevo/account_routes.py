"""Endpoints for the account, its attributes, lists, folders and processes."""

import re
from typing import Any

import msgspec

from ..wire import Reply, Request, json_reply
from .account import Brevo
from .contact_routes import members
from .errors import invalid, not_found
from .routing import Routes, page

routes = Routes()
NO_TOTALS = {"totalBlacklisted": 0, "totalSubscribers": 0, "uniqueSubscribers": 0}


class AttributeCall(msgspec.Struct):
    type: str


class FolderCall(msgspec.Struct):
    name: str


class ListCall(msgspec.Struct, rename="camel"):
    name: str
    folder_id: int


@routes.on("GET", "/account")
def get_account(account: Brevo, request: Request) -> Reply:
    relay = {"userName": "owner@example.com", "relay": "relay.example.com", "port": 587}
    return json_reply(
        200,
        {
            "organization_id": account.organization_id,
            "user_id": 1,
            "enterprise": False,
            "companyName": f"Sample company {account.name}",
            "email": "owner@example.com",
            "firstName": "Sample",
            "lastName": "Owner",
            "address": dict.fromkeys(("street", "city", "zipCode", "country"), "Sample"),
            "dateTimePreferences": {
                "timezone": "Africa/Algiers",
                "timeFormat": "24",
                "dateFormat": "dd-mm-yyyy",
            },
            "plan": [{"type": "subscription", "creditsType": "sendLimit", "credits": 20000}],
            "relay": {"enabled": True, "data": relay},
            "marketingAutomation": {"enabled": True, "key": "sandbox-automation-secret"},
        },
    )


@routes.on("GET", "/contacts/attributes")
def list_attributes(account: Brevo, request: Request) -> Reply:
    rows = [
        {"name": name, "category": "normal", "type": kind}
        for name, kind in account.attributes.types.items()
    ]
    return json_reply(200, {"attributes": rows})


@routes.on("POST", "/contacts/attributes/normal/([^/]+)")
def create_attribute(account: Brevo, request: Request, name: str) -> Reply:
    if not re.fullmatch(r"[A-Za-z]\w{0,49}", name):
        raise invalid("Invalid attribute name")
    if name.upper() in (*account.attributes.types, "EMAIL"):
        raise invalid("Attribute name must be unique")
    account.add_attribute(name, msgspec.json.decode(request.body, type=AttributeCall).type)
    return Reply(201)


def _list(account: Brevo, list_id: int) -> dict[str, Any]:
    return {"id": list_id, **account.lists[list_id], **NO_TOTALS}


@routes.on("GET", "/contacts/lists")
def list_lists(account: Brevo, request: Request) -> Reply:
    return page(account, request, "lists", list(account.lists), 50, lambda n: _list(account, n), 10)


@routes.on("GET", r"/contacts/lists/(\d+)")
def get_list(account: Brevo, request: Request, number: str) -> Reply:
    list_id = int(number)
    account.require_lists([list_id])
    details = {
        "createdAt": "2020-01-01T00:00:00.000+01:00",
        "uniqueSubscribers": len(members(account, request, list_id)),
        "dynamicList": False,
    }
    return json_reply(200, _list(account, list_id) | details)


@routes.on("POST", "/contacts/lists")
def create_list(account: Brevo, request: Request) -> Reply:
    call = msgspec.json.decode(request.body, type=ListCall)
    return json_reply(201, {"id": account.add_list(call.name, call.folder_id)})


@routes.on("GET", "/contacts/folders")
def list_folders(account: Brevo, request: Request) -> Reply:
    def show(number: int) -> dict[str, Any]:
        return {"id": number, "name": account.folders[number], **NO_TOTALS}

    return page(account, request, "folders", list(account.folders), 50, show, 10)


@routes.on("POST", "/contacts/folders")
def create_folder(account: Brevo, request: Request) -> Reply:
    number = max(account.folders, default=0) + 1
    account.folders[number] = msgspec.json.decode(request.body, type=FolderCall).name
    return json_reply(201, {"id": number})


@routes.on("GET", "/processes")
def list_processes(account: Brevo, request: Request) -> Reply:
    processes = list(account.imports.processes.values())
    return page(account, request, "processes", processes, 50, account.imports.describe, 10)


@routes.on("GET", r"/processes/(\d+)")
def get_process(account: Brevo, request: Request, number: str) -> Reply:
    if (process := account.imports.processes.get(int(number))) is None:
        raise not_found("Process")
    return json_reply(200, account.imports.describe(process))
