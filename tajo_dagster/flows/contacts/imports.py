"""Delivers many contacts in one import, one import at a time per account, and reads them back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Raw

from tajo_dagster.brevo.contacts import Remote, Row
from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import InDoubtError, RejectedError, RetryError, TajoError, WaitError
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.flows.contacts.people import values_in

FIRST_POLL, LONGEST_POLL = 0.02, 5.0
# Asking after a process spends the hourly allowance, so it is done at ever longer intervals.
FIRST_QUESTION = 0.5
UNDISTURBED_SECONDS = 60
PATIENCE_SECONDS = 900


class Imports:
    def __init__(self, run: Run, index: ContactIndex, list_id: int) -> None:
        self._run, self._index, self._list_id = run, index, list_id
        self._first_pause = FIRST_POLL

    def is_left_behind(self) -> bool:
        """A dead run's import may still land, on top of anything written now."""
        return bool(self._slot("import_left_behind"))

    def finish_left_behind(self) -> None:
        self._take_slot()
        self._slot("end_import")

    def free_slot_if_ended(self) -> None:
        """As `finish_left_behind`, but it never waits."""
        for token, process in self._slot("import_left_behind"):
            with suppress(WaitError, RetryError):
                if self._index.api.import_has_ended(process):
                    self._slot("end_import", token=token)

    def deliver(self, chunk: Sequence[Change]) -> None:
        updates = chunk[0].record.target is not None
        self._take_slot()
        try:
            pending = {c.payload.email: c for c in (self._present(chunk) if updates else chunk)}
            rows = [
                _row(change) if updates else Row(email, Raw(change.payload.sending))
                for email, change in pending.items()
            ]
            process = rows and self._index.api.start_import(rows, self._list_id, updates=updates)
        except TajoError as error:
            if not isinstance(error, InDoubtError):
                self._slot("end_import")
            if isinstance(error, RejectedError):
                return  # each row then gets an answer of its own
            raise
        if isinstance(process, int):
            self._slot("note_import", process=process)
            self._await(process, partial(self._read_back, pending))
        self._slot("end_import")

    def _slot(self, query: str, **more: object) -> list[tuple[object, int | None]]:
        run = self._run
        names = {"account": run.account.id, "token": run.token} | more
        return run.ledger.database.rows(f"accounts.{query}", **names)

    def _take_slot(self) -> None:
        while not (taken := self._slot("take_import")):
            self._run.interrupt()
            self._run.sleep(0.05)
        [(was_left_behind, process)] = taken
        if was_left_behind:
            self._await(process, lambda has_ended: has_ended)
            self._slot("note_import", process=None)

    def _present(self, chunk: Sequence[Change]) -> list[Change]:
        """An import would create anew a contact that someone has deleted or given a new address."""
        targets = [change.record.target or 0 for change in chunk]
        self._index.notice_deletions(targets)
        contacts = self._index.store.by_id(targets)
        return [
            change
            for change, contact in zip(chunk, map(contacts.__getitem__, targets), strict=True)
            if not (contact.deleted or contact.email_blocked)
            and contact.email == change.record.identity
        ]

    def _await(self, process: int | None, is_done: Callable[[bool], bool]) -> None:
        waited, pause, ask_at = 0.0, self._first_pause, FIRST_QUESTION
        while waited < PATIENCE_SECONDS:
            self._run.sleep(pause)
            waited += pause
            pause = min(max(waited / 3, FIRST_POLL), LONGEST_POLL)
            has_ended = False
            if waited > UNDISTURBED_SECONDS:
                self._run.interrupt()
            if waited >= ask_at:
                ask_at = min(waited * 4, waited + 120)
                try:
                    has_ended = self._index.api.import_has_ended(process)
                except WaitError:
                    if waited > UNDISTURBED_SECONDS:
                        raise
            if is_done(has_ended) or has_ended:
                # The next import will take about as long, and each look before then costs a call.
                self._first_pause = min(max(waited * 0.98, FIRST_POLL), LONGEST_POLL)
                return
        raise InDoubtError(
            f"A Brevo import has not finished after {PATIENCE_SECONDS // 60} minutes. The next "
            "attempt waits for it again. If it is stuck, ask Brevo's support to cancel it."
        )

    def _read_back(self, pending: dict[str, Change], has_ended: bool) -> bool:
        self._index.refresh(partial(self._confirm, pending), 0 if has_ended else len(pending))
        return not pending

    def _confirm(self, pending: dict[str, Change], remotes: Sequence[Remote]) -> None:
        list_id = self._list_id
        for remote in remotes:
            change = pending.get(email := (remote.email or "").lower())
            if change is None or list_id not in remote.list_ids:
                continue
            record, sent = change.record, values_in(change.payload.sending)
            if record.target is not None and record.target != remote.id:
                self._undo_revival(pending.pop(email))
            elif sent.items() <= remote.attributes.items() and not remote.email_blacklisted:
                record.target = remote.id
                change.settled = change.written = True
                del pending[email]

    def _undo_revival(self, change: Change) -> None:
        """It was deleted just before the import. As a withdrawal, it gets blocked next."""
        self._index.store.withdraw([(change.record.identity or 0, self._index.now())])


def _row(change: Change) -> Row:
    """An update has no phone, by which Brevo could match a second contact and merge the two."""
    values = values_in(change.payload.sending)
    values.pop("SMS", None)
    return Row(change.payload.email, values)
