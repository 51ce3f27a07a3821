"""Endpoints for contacts, their lists and imports."""

import re
from typing import Any
from urllib.parse import unquote

import msgspec

from ..wire import Reply, Request, json_reply
from .account import Brevo
from .attributes import IDENTIFIERS, PHONE, clean_email
from .commerce import check_size
from .contacts import Edit
from .errors import duplicate, invalid, missing, not_found
from .imports import ImportCall
from .journal import Origin
from .records import Contact
from .routing import Routes, changed_rows, integers, named_rows, page

routes = Routes()
SINGLE = Origin("single")
IMPORT_BYTES = 10_000_000
FILTER = re.compile(r'equals\((\w+),\s*"?(.*?)"?\)')
IDENTIFIER_TYPES = {
    "ext_id": "EXT_ID",
    "phone_id": "SMS",
    "whatsapp_id": "WHATSAPP",
    "landline_number_id": "LANDLINE_NUMBER",
}


class ContactCall(msgspec.Struct, rename="camel"):
    email: str | None = None
    ext_id: str | None = msgspec.field(default=None, name="ext_id")
    attributes: dict[str, Any] = {}
    list_ids: list[int] = []
    unlink_list_ids: list[int] = []
    email_blacklisted: bool | None = None
    sms_blacklisted: bool | None = None
    update_enabled: bool = False
    force_merge: bool = False
    get_id: bool = False


class Members(msgspec.Struct, rename="camel"):
    emails: list[str] = []
    ids: list[int] = []
    ext_ids: list[str] = []


def _edit(account: Brevo, call: ContactCall, email: object, leave: list[int]) -> Edit:
    account.require_lists([*call.list_ids, *leave])
    given = call.attributes | ({} if call.ext_id is None else {"EXT_ID": call.ext_id})
    attributes = account.attributes.cleaner(blanks=account.quirks.blank_clears)(given)
    address = None if email is None else clean_email(email)
    flags = (call.email_blacklisted, call.sms_blacklisted)
    return Edit(address, attributes, call.list_ids, leave, *flags)


def _lookup(account: Brevo, value: str, kind: str) -> Contact | None:
    store = account.store
    if kind in IDENTIFIER_TYPES:
        if kind != "ext_id" and (phone := PHONE.fullmatch(value)):
            value = phone[1]
        return store.by_attribute[IDENTIFIER_TYPES[kind]].get(value)
    if kind not in ("", "email_id", "contact_id"):
        raise invalid("Invalid identifierType")
    if value.isdecimal() and kind != "email_id":
        return store.by_id.get(int(value))
    return None if kind == "contact_id" else store.by_email.get(value.lower())


def _addressed(account: Brevo, request: Request, identifier: str) -> Contact:
    contact = _lookup(account, unquote(identifier), request.param("identifierType"))
    if contact is None:
        raise not_found("Contact")
    return contact


@routes.on("POST", "/contacts")
def upsert_contact(account: Brevo, request: Request) -> Reply:
    call = msgspec.json.decode(request.body, type=ContactCall)
    edit = _edit(account, call, call.email, [])
    if not edit.email and not any(map(edit.attributes.get, IDENTIFIERS)):
        raise missing("email, ext_id or SMS is required")
    holders = account.store.holders(edit)
    if holders and not (call.update_enabled or call.force_merge):
        raise duplicate(list(holders))
    target = holders.get("email") or holders.get("ext_id")
    if not edit.email and "EXT_ID" not in edit.attributes:
        target = next(iter(holders.values()), None)
    contact = account.store.write(target, edit, SINGLE, call.force_merge)
    return Reply(204) if holders and not call.get_id else json_reply(201, {"id": contact.id})


@routes.on("GET", "/contacts")
def list_contacts(account: Brevo, request: Request) -> Reply:
    ids, lists = integers(request, "ids"), set(integers(request, "listIds"))
    text = request.param("filter")
    match = FILTER.fullmatch(text)
    if len(ids) > 20 or (text and not match):
        raise invalid('ids holds at most 20, and filter reads equals(ATTRIBUTE,"value")')

    def wanted(contact: Contact) -> bool:
        if lists and lists.isdisjoint(contact.list_ids):
            return False
        return not match or str(contact.attributes.get(match[1], "")).lower() == match[2].lower()

    if ids:
        found = named_rows(account, request, map(account.store.by_id.get, set(ids)))
        rows = list(filter(wanted, found))
    else:
        narrowed = wanted if lists or match else None
        rows = changed_rows(account, request, account.store.feed, narrowed, (sorted(lists), text))
    return page(account, request, "contacts", rows, 1000)


def members(account: Brevo, request: Request, list_id: int) -> list[Contact]:
    feed = account.store.feed
    return changed_rows(account, request, feed, lambda one: list_id in one.list_ids, list_id)


@routes.on("GET", r"/contacts/lists/(\d+)/contacts")
def list_members(account: Brevo, request: Request, list_id: str) -> Reply:
    account.require_lists([int(list_id)])
    return page(account, request, "contacts", members(account, request, int(list_id)), 500)


@routes.on("POST", r"/contacts/lists/(\d+)/contacts/(add|remove)")
def change_members(account: Brevo, request: Request, number: str, verb: str) -> Reply:
    list_id, adding = int(number), verb == "add"
    account.require_lists([list_id])
    call = msgspec.json.decode(request.body, type=Members)
    given = {"email_id": call.emails, "contact_id": call.ids, "ext_id": call.ext_ids}
    kinds = [kind for kind, values in given.items() if values]
    if len(kinds) != 1:
        raise missing("Send one of emails, ids and extIds")
    values: list[Any] = given[kinds[0]]  # type: ignore[assignment]
    check_size("contacts", len(values), 150)
    edit = Edit(join=[list_id]) if adding else Edit(leave=[list_id])
    success, failure, change = [], [], account.store.begin()
    for value in values:
        contact = _lookup(account, str(value), kinds[0])
        if contact and (list_id in contact.list_ids) != adding:
            account.store.update(contact, edit, Origin("list"), change)
            success.append(value)
        else:
            failure.append(value)
    if not success:
        state = "in list" if adding else "removed from list"
        raise invalid(f"Contact already {state} and/or does not exist")
    return json_reply(201, {"contacts": {"success": success, "failure": failure}})


@routes.on("POST", "/contacts/import")
def import_contacts(account: Brevo, request: Request) -> Reply:
    if len(request.body) > IMPORT_BYTES:
        raise invalid("The import is larger than 10 MB")
    call = msgspec.json.decode(request.body, type=ImportCall)
    return json_reply(202, {"processId": account.imports.submit(call)})


@routes.on("GET", "/contacts/([^/]+)")
def get_contact(account: Brevo, request: Request, identifier: str) -> Reply:
    contact = _addressed(account, request, identifier)
    statistics = account.store.statistics(contact)
    return json_reply(200, msgspec.to_builtins(contact) | {"statistics": statistics})


@routes.on("PUT", "/contacts/([^/]+)")
def update_contact(account: Brevo, request: Request, identifier: str) -> Reply:
    call = msgspec.json.decode(request.body, type=ContactCall)
    contact = _addressed(account, request, identifier)
    edit = _edit(account, call, call.attributes.get("EMAIL"), call.unlink_list_ids)
    account.store.write(contact, edit, SINGLE, call.force_merge)
    return Reply(204)


@routes.on("DELETE", "/contacts/([^/]+)")
def delete_contact(account: Brevo, request: Request, identifier: str) -> Reply:
    account.store.delete(_addressed(account, request, identifier), SINGLE, account.store.begin())
    return Reply(204)
