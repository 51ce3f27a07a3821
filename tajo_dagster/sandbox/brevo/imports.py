"""Contact imports: queued, applied later, and silent about most of what they lose."""

import csv
import io
import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from .attributes import EMAIL, IDENTIFIERS, Values, clean_email
from .contacts import Edit
from .errors import BrevoError, invalid, missing
from .feed import Change
from .journal import Origin
from .records import Contact, stamp

if TYPE_CHECKING:
    from .account import Brevo

IMPORT = Origin("import")
REPORTS = (
    "invalid_emails",
    "duplicate_contact_id",
    "duplicate_ext_id",
    "duplicate_email_id",
    "duplicate_phone_id",
    "duplicate_whatsapp_id",
    "duplicate_landline_number_id",
)


class ImportRow(Struct, gc=False):
    email: str | None = None
    attributes: dict[str, Any] = {}


class NewList(Struct, rename="camel"):
    list_name: str
    folder_id: int


class ImportCall(Struct, rename="camel"):
    json_body: list[ImportRow] | None = None
    file_body: str | None = None
    list_ids: list[int] = []
    new_list: NewList | None = None
    update_existing_contacts: bool = True
    empty_contacts_attributes: bool = False
    email_blacklist: bool | None = None
    sms_blacklist: bool | None = None


@dataclass
class Process:
    id: int
    call: ImportCall
    rows: list[ImportRow]
    created_at: str
    fails_after: int | None
    status: str = "in_process"
    completed_at: str | None = None
    secret: str = field(default_factory=lambda: secrets.token_hex(8))
    reports: dict[str, list[tuple[str, str]]] = field(default_factory=lambda: defaultdict(list))


class Imports:
    def __init__(self, account: "Brevo") -> None:
        self._account = account
        self.processes: dict[int, Process] = {}

    def submit(self, call: ImportCall) -> int:
        account, quirks = self._account, self._account.quirks
        if (call.json_body is None) == (call.file_body is None):
            raise missing("Send either jsonBody or fileBody")
        if not call.list_ids and not call.new_list:
            raise missing("listIds or newList is required")
        account.require_lists(call.list_ids)
        rows = call.json_body or self._read_csv(call.file_body or "")
        if not any(_identifiable(row) for row in rows):
            raise invalid("No valid contact information was found")
        if new := call.new_list:
            call.list_ids = [*call.list_ids, account.add_list(new.list_name, new.folder_id)]
        call.json_body = call.file_body = None
        busy = any(one.status == "in_process" for one in self.processes.values())
        now = stamp(account.clock.now())
        process = Process(len(self.processes) + 1, call, rows, now, quirks.import_fails_after)
        self.processes[process.id] = process
        if busy and quirks.parallel_imports_stick:
            process.status = "queued"
        else:
            account.later(quirks.import_seconds, lambda: self._run(process))
        return process.id

    def release_stuck(self) -> None:
        for process in self.processes.values():
            if process.status == "queued":
                self._run(process)

    def describe(self, process: Process) -> dict[str, Any]:
        shown: dict[str, Any] = {
            "id": process.id,
            "name": "IMPORTUSER",
            "status": process.status,
            "created_at": process.created_at,
        }
        if process.status == "completed":
            base = f"{self._account.url.removesuffix('/v3')}/reports/{process.secret}"
            links = {n: f"{base}/{n}.csv" if n in process.reports else None for n in REPORTS}
            shown |= {"completed_at": process.completed_at, "info": {"import": links}}
        return shown

    def report(self, secret: str, name: str) -> bytes | None:
        for process in self.processes.values():
            if process.secret == secret and name in process.reports:
                text = io.StringIO()
                rows = [("EMAIL", "Reason"), *process.reports[name]]
                csv.writer(text, delimiter=";").writerows(rows)
                return text.getvalue().encode()
        return None

    def _read_csv(self, text: str) -> list[ImportRow]:
        value = self._account.attributes.from_text
        try:
            header, *lines = [*csv.reader(io.StringIO(text), delimiter=";")] or [[]]
        except csv.Error as error:
            raise invalid(f"fileBody is not valid CSV: {error}") from None
        names = [name.upper() for name in header]
        cells = ({n: value(n, v) for n, v in zip(names, line, strict=False)} for line in lines)
        return [ImportRow(row.pop("EMAIL", None) or None, row) for row in cells]

    def _run(self, process: Process) -> None:
        store, quirks, call = self._account.store, self._account.quirks, process.call
        email_flag, sms_flag = (
            flag if flag or quirks.import_false_flag_resubscribes else None
            for flag in (call.email_blacklist, call.sms_blacklist)
        )
        common = Edit(
            join=call.list_ids,
            email_blacklisted=email_flag,
            sms_blacklisted=sms_flag,
            new_email_resubscribes=quirks.import_email_change_resubscribes,
        )
        change = store.begin()
        store.create_all(self._newcomers(process, common, change), common, IMPORT, change)
        process.rows = []
        process.status = "completed" if process.fails_after is None else "failed"
        process.completed_at = change.stamp

    def _newcomers(
        self, process: Process, common: Edit, change: Change[Contact]
    ) -> Iterator[tuple[str | None, Values]]:
        """Apply the rows that match a contact, and yield those that match none."""
        store, quirks, call = self._account.store, self._account.quirks, process.call
        clean = self._account.attributes.cleaner(
            blanks=call.empty_contacts_attributes, false=not quirks.import_loses_false
        )
        emails, held, dropped = store.by_email, store.by_attribute, quirks.import_drops
        last_old_id, updated = store.last_id, set[int]()
        for row in process.rows[: process.fails_after]:
            try:
                email = clean_email(row.email) if row.email else None
                values = clean(row.attributes)
            except BrevoError as error:
                process.reports["invalid_emails"].append((row.email or "", str(error)))
                continue
            if email in dropped:
                continue
            may_match = not email or email in emails or "CONTACT_ID" in row.attributes
            for name in IDENTIFIERS:
                if name in values and values[name] in held[name]:
                    may_match = True
            if not may_match:
                yield email, values
                continue
            edit = replace(common, email=email, attributes=values)
            matched = self._matches(row, edit)
            if not matched and (email or any(map(values.get, IDENTIFIERS))):
                yield email, values
            elif matched and call.update_existing_contacts:
                first = matched[0]
                if first.email == email and (first.id > last_old_id or first.id in updated):
                    process.reports["duplicate_email_id"].append((email or "", "Duplicate email"))
                updated.add(first.id)
                store.merge(first, matched, edit, IMPORT, change)

    def _matches(self, row: ImportRow, edit: Edit) -> list[Contact]:
        store, number = self._account.store, str(row.attributes.get("CONTACT_ID", ""))
        known = store.by_id.get(int(number)) if number.isdecimal() else None
        return [*([known] if known else []), *store.holders(edit).values()]


def _identifiable(row: ImportRow) -> bool:
    if row.email:
        return EMAIL.fullmatch(row.email) is not None
    return any(row.attributes.get(name) for name in ("CONTACT_ID", *IDENTIFIERS))
