"""One Brevo account, and what people and other tools do to it."""

import math
import secrets
import threading
from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from ..clock import Clock
from .attributes import TYPES, Attributes, clean_email
from .commerce import Catalogue, Orders
from .contacts import Contacts, Edit
from .errors import invalid, not_found
from .imports import Imports
from .journal import PERSON, Automation, Journal
from .limits import Allowance
from .quirks import BrevoQuirks
from .records import Contact

Who = Contact | int | str
OPT_OUTS = {"unsubscribe": "userUnsubscription", "complaint": "complaints", "bounce": "hardBounces"}


class Brevo:
    """Reads return copies, taken after the imports and batches that are due have landed."""

    def __init__(
        self, name: str, clock: Clock, quirks: BrevoQuirks | None = None, journal: bool = True
    ) -> None:
        self.name, self.clock = name, clock
        self.organization_id = f"sandbox-organization-{name}"
        self.api_key = f"sandbox-key-{name}"
        self.keys = {self.api_key}
        self.url = ""  # set once it is served
        self.quirks = quirks or BrevoQuirks()
        self.limits = False
        self.attributes = Attributes(self.quirks)
        self.folders = {1: "Sample folder"}
        self.lists: dict[int, dict[str, Any]] = {7: {"name": "Sample list", "folderId": 1}}
        self.active_from: float | None = 0.0  # when e-commerce works; None until activated
        self.currency: str | None = "USD"
        self._lock = threading.RLock()
        self._holds = 0
        self._keep_journal = journal
        self.reset()

    def reset(self) -> None:
        """Forget all data, the journal and the calls spent. Keys, lists and attributes stay."""
        with self._lock:
            self._jobs: list[tuple[float, Callable[[], None]]] = []
            self._journal = Journal(self.clock, self._keep_journal)
            self.allowance = Allowance(self.clock, self.quirks)
            self.store = Contacts(self.clock, self.quirks, self._journal)
            self.imports = Imports(self)
            self.order_shelf = Orders(self)
            self.product_shelf = Catalogue(self, "product")
            self.category_shelf = Catalogue(self, "category")

    def later(self, seconds: float, job: Callable[[], None]) -> None:
        insort(self._jobs, (self.clock.time() + seconds, job), key=lambda queued: queued[0])
        # Work starts when it is due. A longer wait is one that a test skips by moving the clock.
        if seconds < 1:
            threading.Timer(seconds, self._catch_up).start()

    def _catch_up(self) -> None:
        with self.settled():
            pass

    @contextmanager
    def settled(self) -> Iterator[None]:
        """Hold the account, with the queued work that is due applied."""
        with self._lock:
            self._holds += 1
            try:
                if self._holds == 1:  # never in the middle of another write
                    self._run_jobs(self.clock.time())
                yield
            finally:
                self._holds -= 1

    def _run_jobs(self, until: float) -> None:
        while self._jobs and self._jobs[0][0] <= until:
            self._jobs.pop(0)[1]()

    def finish_pending(self) -> None:
        """Land every queued import and order batch now, stuck ones too."""
        with self.settled():
            self._run_jobs(math.inf)
            self.imports.release_stuck()

    # Reading

    @property
    def journal(self) -> Journal:
        with self.settled():
            return self._journal

    @property
    def automations(self) -> list[Automation]:
        return self.journal.automations.copy()

    @property
    def contacts(self) -> list[Contact]:
        with self.settled():
            return [copy(contact) for contact in self.store.by_id.values()]

    def contact(self, who: Who) -> Contact | None:
        with self.settled():
            return copy(self._find(who))

    def mailable(self, list_id: int | None = None) -> set[str]:
        """The emails that are not blocked: on one list, or in the whole account."""
        with self.settled():
            return {
                email
                for email, contact in self.store.by_email.items()
                if not contact.email_blacklisted and list_id in (None, *contact.list_ids)
            }

    @property
    def orders(self) -> dict[str, dict[str, Any]]:
        with self.settled():
            return self.order_shelf.snapshot()

    @property
    def products(self) -> dict[str, dict[str, Any]]:
        with self.settled():
            return self.product_shelf.snapshot()

    @property
    def categories(self) -> dict[str, dict[str, Any]]:
        with self.settled():
            return self.category_shelf.snapshot()

    # Settings

    def rotate_key(self, keep_old: bool = False) -> str:
        self.api_key = f"sandbox-key-{secrets.token_hex(8)}"
        self.keys = {self.api_key, *(self.keys if keep_old else ())}
        return self.api_key

    def add_attribute(self, name: str, kind: str = "text") -> None:
        if kind not in TYPES:
            raise invalid(f"type must be one of {', '.join(TYPES)}")
        with self.settled():
            self.attributes.types[name.upper()] = kind

    def delete_attribute(self, name: str) -> None:
        with self.settled():
            if self.attributes.types.pop(name, None) is None:
                raise not_found("Attribute")
            self._strip(lambda one: name in one.attributes, Edit(attributes={name: None}))

    def add_list(self, name: str = "Another list", folder_id: int = 1, id: int = 0) -> int:
        with self.settled():
            if folder_id not in self.folders:
                raise not_found("Folder")
            list_id = id or max(self.lists, default=0) + 1
            self.lists[list_id] = {"name": name, "folderId": folder_id}
            return list_id

    def delete_list(self, list_id: int) -> None:
        with self.settled():
            self.require_lists([list_id])
            del self.lists[list_id]
            self._strip(lambda one: list_id in one.list_ids, Edit(leave=[list_id]))

    def require_lists(self, list_ids: Iterable[int]) -> None:
        if not self.lists.keys() >= set(list_ids):
            raise not_found("List ID")

    def deactivate_ecommerce(self) -> None:
        self.active_from = self.currency = None

    # What people and other tools do

    def add_contact(self, email: str | None = None, **fields: Any) -> Contact:
        """Takes attributes, list_ids, email_blacklisted and sms_blacklisted."""
        with self.settled():
            return copy(self.store.write(None, self._edit(email, **fields), PERSON))

    def edit_contact(self, who: Who, email: str | None = None, **fields: Any) -> Contact:
        """Staff edit a contact: as `add_contact`, and unlink_list_ids. "" clears an attribute."""
        with self.settled():
            return copy(self.store.write(self._get(who), self._edit(email, **fields), PERSON))

    def opt_out(self, who: Who, how: str = "unsubscribe") -> Contact:
        """By unsubscribe, complaint, bounce or sms. If already blocked, only statistics tell."""
        with self.settled():
            contact, store = self._get(who), self.store
            edit = Edit(sms_blacklisted=True) if how == "sms" else Edit(email_blacklisted=True)
            event = "sms" if how == "sms" else OPT_OUTS[how]
            store.update(contact, edit, PERSON, store.begin(), event)
            return copy(contact)

    def resubscribe(self, who: Who) -> Contact:
        return self.edit_contact(who, email_blacklisted=False)

    def delete_contact(self, who: Who) -> None:
        with self.settled():
            self.store.delete(self._get(who), PERSON, self.store.begin())

    def _find(self, who: Who) -> Contact | None:
        if isinstance(who, str):
            return self.store.by_email.get(who.lower())
        return self.store.by_id.get(who if isinstance(who, int) else who.id)

    def _get(self, who: Who) -> Contact:
        if (contact := self._find(who)) is None:
            raise not_found("Contact")
        return contact

    def _edit(
        self,
        email: str | None,
        attributes: dict[str, Any] | None = None,
        list_ids: Iterable[int] = (),
        unlink_list_ids: Iterable[int] = (),
        email_blacklisted: bool | None = None,
        sms_blacklisted: bool | None = None,
    ) -> Edit:
        self.require_lists(list_ids)
        cleaned = self.attributes.cleaner()(attributes or {})
        if lost := (attributes or {}).keys() - cleaned.keys():
            raise ValueError(f"Unknown or mistyped: {sorted(lost)}. Call add_attribute first.")
        address = clean_email(email) if email else None
        return Edit(address, cleaned, list_ids, unlink_list_ids, email_blacklisted, sms_blacklisted)

    def _strip(self, affected: Callable[[Contact], bool], edit: Edit) -> None:
        change = self.store.begin()
        for contact in filter(affected, self.store.by_id.values()):
            self.store.update(contact, edit, PERSON, change)
