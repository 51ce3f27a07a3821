"""Tajo's hashed copy of the account's contacts.

One read of what changed confirms imports, prevents merges, shows opt-outs and settles doubt.
"""

import threading
from array import array as packed
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import lru_cache

import msgspec
from more_itertools import chunked, flatten

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.contacts import IDS_PER_CALL, PAGE, Contacts, Page, Remote, Values
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import InDoubtError, TajoError
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.contacts import blocks
from tajo_dagster.store.contacts import Block, Contact, ContactStore
from tajo_dagster.store.database import Session, array

LAG = timedelta(minutes=10)  # by which Brevo's lists may trail its writes
TICK = timedelta(milliseconds=1)
STORE_EVERY = 50_000
# After this many contacts in a row prove deleted, absence from a lookup by id is believed.
PROVEN_ABSENT = 20

EachPage = Callable[[Sequence[Remote]], None]


@lru_cache(maxsize=1024)
def _joined(ids: tuple[int, ...] | None) -> str:
    return ",".join(map(str, sorted(ids or ())))


class ContactIndex:
    def __init__(self, run: Run, brevo: Brevo) -> None:
        self.api = Contacts(brevo)
        self.store = ContactStore(run.ledger.database, run.account.id)
        self._run, self._brevo = run, brevo
        self._mark: datetime | None = None
        self._checked_at: datetime | None = None
        self._is_behind = False
        self._unstored: list[Contact] = []
        self._guard = threading.Lock()

    def now(self) -> datetime:
        return self._brevo.http.now()

    def open(self) -> None:
        """Catch up at the start of a run, with what showed up late as well."""
        [(self._mark, checked_at)] = self.store.rows("indexed_through")
        if checked_at is None:
            self._checked_at = self._read(None)
        else:
            since = min(self._mark, checked_at - LAG)
            first = self.api.page(since)
            began = self.now()
            if first.count <= len(first.contacts):
                self.take(first.contacts)
                self._move_mark([_next_after(first)], began)
            elif first.count == self._count(since):
                self._is_behind = True  # just after a large load; an idle run need not read on
            else:
                self.refresh()
                if first.count > self._count(since):
                    self._read(since)
            self._checked_at = began
        self.flush()

    def catch_up(self) -> None:
        """Before anything is planned."""
        if self._is_behind:
            self._is_behind = False
            self.refresh()
            self.flush()

    def mark(self) -> datetime | None:
        """Every change before this is indexed, by this run or another."""
        [(stored, _)] = self.store.rows("indexed_through")
        self._mark = max(filter(None, (self._mark, stored)), default=None)
        return self._mark

    def refresh(self, each_page: EachPage | None = None, at_least: int = 0) -> None:
        """Read what changed since the mark, if that many did. It is stored at the next `flush`."""
        self._read(self.mark(), each_page, at_least)

    def _read(
        self, since: datetime | None, each_page: EachPage | None = None, at_least: int = 0
    ) -> datetime:
        began, times = None, list[datetime | None]()
        report = self._run.progress("Reading Brevo's contacts", 0)
        for page, offset in self.api.pages(since):
            began = began or self.now()
            if not times and page.count < at_least:
                return began
            self.take(page.contacts)
            if each_page:
                each_page(page.contacts)
            times.append(_next_after(page))
            if len(self._unstored) >= STORE_EVERY and not each_page:
                self.flush()
                report(offset)
        assert began
        self._move_mark(times, began)
        return began

    def _move_mark(self, times: Sequence[datetime | None], began: datetime) -> None:
        # `began` is cut to the second. The first page's times are exact, and no later than it was.
        newest = max(filter(None, times), default=None if self._mark else began)
        marks = (self._mark, times[0], newest and min(newest, began))
        with self._guard:
            self._mark = max(filter(None, marks))

    def take(self, remotes: Iterable[Remote]) -> None:
        hashed, account, entries = self._run.account.hash, self._run.account.id, []
        for remote in remotes:
            email, phone = remote.email, remote.attributes.get("SMS")
            is_blocked = remote.email_blacklisted or remote.sms_blacklisted
            entries.append(
                Contact(
                    remote.id,
                    remote.modified_at,
                    hashed(email.lower().encode()) if email else None,
                    hashed(str(phone).removeprefix("+").encode()) if phone else None,
                    hashed(_visible(remote)) if is_blocked else None,
                    account,
                    remote.email_blacklisted,
                    remote.sms_blacklisted,
                    False,
                    _joined(remote.list_ids),
                    _joined(remote.list_unsubscribed),
                )
            )
        with self._guard:
            self._unstored += entries

    def flush(self) -> None:
        with self._run.ledger.database.transaction() as session:
            self.flush_in(session)

    def flush_in(self, session: Session) -> None:
        store = ContactStore(session, self._run.account.id)
        store.rows("lock")
        with self._guard:
            taken, self._unstored, mark = self._unstored, [], self._mark
        seen = {contact.id: contact for contact in taken}
        last_id = store.value("last_id") if seen else 0
        before = store.by_id([contact for contact in seen if contact <= last_id])
        fresh = [
            new
            for new in seen.values()
            if not (old := before.get(new.id))
            or (new != old and new.modified_at >= old.modified_at)
        ]
        if before:
            store.rows("delete", ids=array([new.id for new in fresh if new.id in before]))
        session.copy("contacts", fresh)
        blocked = {id for id, old in before.items() if old.fingerprint is not None}
        changed = [new for new in fresh if new.fingerprint is not None or new.id in blocked]
        blocks.track(store, [(before.get(new.id), new) for new in changed])
        store.rows("index_through", through=mark, at=self._checked_at)

    def _count(self, since: datetime | None) -> int:
        self.flush()
        return int(self.store.value("count", since=since))

    def look(self, ids: Collection[int], *, just_written: bool = False) -> dict[int, Values]:
        """Read these contacts live, index them, and return the attributes of those that exist."""
        known, found, gone = self.store.by_id(ids), {}, []
        slack = TICK if just_written else timedelta()
        parts = in_parallel(self.api.by_ids, list(chunked(sorted(ids), IDS_PER_CALL)))
        for remote in flatten(filter(None, parts)):
            if remote.id not in known or remote.modified_at >= known[remote.id].modified_at + slack:
                found[remote.id] = remote
        in_a_row = 0
        for contact in sorted(set(ids) - found.keys()):
            proven = in_a_row >= PROVEN_ABSENT and not just_written
            if current := None if proven else self.api.get(contact):
                found[contact], in_a_row = current, 0
            else:
                gone.append(contact)
                in_a_row += 1
        self.take(found.values())
        self.flush()
        self.mark_deleted(gone)
        return {contact: remote.attributes for contact, remote in found.items()}

    def look_closely(self, who: int | str) -> Remote | None:
        """As `look`, for one id or email, and with the statistics that may show an opt-out."""
        remote = self.api.get(who)
        if remote is None:
            self.mark_deleted([who] if isinstance(who, int) else [])
            return None
        self.take([remote])
        self.flush()
        contact = self.store.by_id([remote.id])[remote.id]
        noted = self.store.own_blocks([contact]).get(contact.block("email"))
        if remote.email_blacklisted and noted and blocks.hides_an_opt_out(remote.statistics, noted):
            self.store.opted_out_in_brevo([(contact.email or 0, contact.id)])
            self.store.disown([contact.block("email")])
        return remote

    @contextmanager
    def owning(self, own: Collection[Block], by: timedelta = timedelta()) -> Iterator[None]:
        """Around a write that sets these blocks, at once or `by` then.

        They are noted first: after a crash, nothing else would tell whose they are. Only the
        lease's holder touches the notes, since a woken worker's could undo its successor's.
        """
        if own:
            with self._run.transaction() as session:
                ContactStore(session, self._run.account.id).own(own, self.now() + by)
        try:
            yield
        except TajoError as error:
            if own and not isinstance(error, InDoubtError):
                with self._run.transaction() as session:
                    ContactStore(session, self._run.account.id).disown(own)
            raise

    def mark_deleted(self, ids: Collection[int]) -> None:
        if ids:
            self.store.rows("mark_deleted", ids=array(ids), noticed=self.now())

    def notice_deletions(self, among: Collection[int]) -> None:
        """No list shows a deletion, but the count does. Finds them the cheapest way."""
        total = self.api.count()
        self.refresh()
        if total == self._count(None):
            return
        if len(among) / IDS_PER_CALL > total / PAGE:
            present = packed("q")
            for page, _ in self.api.pages():
                present.extend(remote.id for remote in page.contacts)
            among = [row[0] for row in self.store.rows("except", ids=array(present))]
        self.look(among)


def _next_after(page: Page) -> datetime | None:
    return max([remote.modified_at for remote in page.contacts]) + TICK if page.contacts else None


def _visible(remote: Remote) -> bytes:
    flags = (remote.email_blacklisted, remote.sms_blacklisted)
    state = (remote.email, flags, sorted(remote.list_ids), remote.attributes)
    return msgspec.json.encode(state, order="sorted")
