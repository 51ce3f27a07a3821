"""Brevo's calls for contacts, their attributes, lists and imports."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import quote

import msgspec

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.replies import BadRequestError, NotFoundError
from tajo_dagster.errors import RejectedError

PAGE = 1000
PAGES_AHEAD = 4  # so that latency does not keep a long read below the rate limit
IDS_PER_CALL = 20
UNLIST_PER_CALL = 150
IMPORT_BYTES = 8_000_000
_ENDED = ("completed", "failed", "cancelled")

Time = Annotated[datetime, msgspec.Meta(tz=True)]
Values = dict[str, Any]


class _Shape(msgspec.Struct, rename="camel", gc=False):
    pass


class Event(_Shape):
    event_time: Time


class _Unsubscriptions(_Shape):
    user_unsubscription: list[Event] = []
    admin_unsubscription: list[Event] = []


class Statistics(_Shape):
    unsubscriptions: _Unsubscriptions = msgspec.field(default_factory=_Unsubscriptions)
    complaints: list[Event] = []
    hard_bounces: list[Event] = []


class Remote(_Shape):
    """A contact as Brevo shows it. Only `get` fills in the statistics."""

    id: int
    email_blacklisted: bool
    sms_blacklisted: bool
    modified_at: Time
    list_ids: tuple[int, ...] = ()
    list_unsubscribed: tuple[int, ...] | None = None
    attributes: Values = {}
    email: str | None = None
    statistics: Statistics | None = None


class Page(_Shape):
    count: int
    contacts: list[Remote] = []


class Edit(msgspec.Struct, rename="camel", omit_defaults=True):
    """The body of a create or an update. A flag that is left out is left alone."""

    email: str | None = None
    attributes: Values = {}
    list_ids: tuple[int, ...] = ()
    unlink_list_ids: tuple[int, ...] = ()
    email_blacklisted: bool | None = None
    sms_blacklisted: bool | None = None


class Row(_Shape):
    email: str
    attributes: Values | msgspec.Raw


class Attribute(_Shape):
    name: str
    category: str = "normal"
    type: str = ""


class _Attributes(_Shape):
    attributes: list[Attribute]


class _Created(_Shape):
    id: int


class _Queued(_Shape):
    process_id: int


class _Process(_Shape):
    status: str
    name: str = ""


class _Processes(_Shape):
    processes: list[_Process] = []


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Contacts:
    def __init__(self, brevo: Brevo) -> None:
        self._brevo = brevo

    def page(self, since: datetime | None = None, offset: int = 0, limit: int = PAGE) -> Page:
        """Newest first, so a contact that is created meanwhile repeats a row and skips none."""
        params = {"limit": limit, "offset": offset, "modifiedSince": since and stamp(since)}
        return self._brevo.read("/contacts", Page, params)

    def pages(self, since: datetime | None = None, offset: int = 0) -> Iterator[tuple[Page, int]]:
        """Each page, with the offset of the next."""
        count, ahead = 0, deque[Future[Page]]()
        with ThreadPoolExecutor(PAGES_AHEAD) as pool:
            while True:
                # Pages that were read side by side fit together only if no row came or went.
                page = ahead.popleft().result() if ahead else None
                if page is None or page.count != count:
                    ahead.clear()
                    page = self.page(since, offset)
                is_steady = count in (0, page.count) and len(page.contacts) == PAGE
                # A deletion moves later rows up, past the offset.
                dropped, count = max(0, count - page.count), page.count
                offset = max(0, offset - dropped) if dropped else offset + len(page.contacts)
                yield page, offset
                if not dropped and (not page.contacts or offset >= count):
                    return
                if is_steady:
                    for start in range(offset, count, PAGE)[len(ahead) : PAGES_AHEAD]:
                        ahead.append(pool.submit(self.page, since, start))
                else:
                    ahead.clear()

    def count(self, since: datetime | None = None) -> int:
        return self.page(since, limit=1).count

    def by_ids(self, ids: Sequence[int]) -> list[Remote]:
        """At most IDS_PER_CALL of them."""
        return self._brevo.read("/contacts", Page, {"ids": ids, "limit": IDS_PER_CALL}).contacts

    def get(self, who: int | str) -> Remote | None:
        """By id or email, free of any lag."""
        kind = {"identifierType": "contact_id" if isinstance(who, int) else "email_id"}
        try:
            return self._brevo.read(f"/contacts/{quote(str(who), safe='')}", Remote, kind)
        except NotFoundError:
            return None

    def create(self, edit: Edit) -> int:
        """Never an upsert: an existing contact is refused, not overwritten or merged."""
        return self._brevo.result(self._brevo.write("POST", "/contacts", edit), _Created).id

    def update(self, contact: int, edit: Edit) -> None:
        self._brevo.write("PUT", f"/contacts/{contact}", edit)

    def delete(self, contact: int) -> None:
        self._brevo.write("DELETE", f"/contacts/{contact}")

    def unlist(self, contacts: Sequence[int], list_id: int) -> None:
        # Brevo answers 400 when none of them is on the list. Reading back tells the rest.
        with suppress(BadRequestError, RejectedError):
            path = f"/contacts/lists/{list_id}/contacts/remove"
            self._brevo.write("POST", path, {"ids": contacts})

    def start_import(self, rows: Sequence[Row], list_id: int, *, updates: bool) -> int:
        """Sends no block flag: even `false` might resubscribe someone."""
        body = {
            "jsonBody": rows,
            "listIds": [list_id],
            "updateExistingContacts": updates,
            "disableNotification": True,
        }
        reply = self._brevo.write("POST", "/contacts/import", body)
        return self._brevo.result(reply, _Queued).process_id

    def import_has_ended(self, process: int | None) -> bool:
        """An import whose id was lost has ended once no import is under way."""
        if process is None:
            found = self._brevo.read("/processes", _Processes, {"limit": 50, "sort": "desc"})
            return all(p.status in _ENDED or "EXPORT" in p.name.upper() for p in found.processes)
        try:
            return self._brevo.read(f"/processes/{process}", _Process).status in _ENDED
        except NotFoundError:
            return True

    def attributes(self) -> dict[str, Attribute]:
        found = self._brevo.read("/contacts/attributes", _Attributes).attributes
        return {attribute.name.upper(): attribute for attribute in found}

    def create_attribute(self, name: str, kind: str) -> None:
        self._brevo.write("POST", f"/contacts/attributes/normal/{name}", {"type": kind})

    def has_list(self, list_id: int) -> bool:
        try:
            return self._brevo.read(f"/contacts/lists/{list_id}", _Created).id == list_id
        except NotFoundError:
            return False
