"""Puts back the blocks that orders lift.

Someone may opt out between the look at their contact and the order's landing. The contact is
noted before the order goes, so that a later run can check it if the sender cannot.
"""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from tajo_dagster.brevo.contacts import Edit, Statistics
from tajo_dagster.engine.run import Run
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.store.contacts import Contact
from tajo_dagster.store.database import Row, array

LANDS_WITHIN = timedelta(hours=1)  # a queued batch


def left_behind(run: Run) -> dict[int, datetime]:
    """The contacts whose orders landed unwatched, or may yet. Empty for a run that only looks."""
    may_write = run.lease and (run.request.kind != "reconcile" or run.request.repair)
    return {row[0]: row[1] for row in _rows(run, "left_behind")} if may_write else {}


class Exposure:
    def __init__(self, run: Run, index: ContactIndex) -> None:
        self._run, self._index = run, index

    def begin(self, contacts: Collection[Contact]) -> None:
        times = {contact.id: contact.modified_at for contact in contacts}
        columns = {"contacts": array(times), "times": array(times.values())}
        _rows(self._run, "begin", now=self._index.now(), **columns)

    def end(self, landed: Collection[int], awaited: Collection[int]) -> None:
        """Some orders have landed. The contacts that await others stay exposed."""
        self._restore({row[0]: row[1] for row in _rows(self._run, "own", contacts=array(landed))})
        _rows(self._run, "end", contacts=array(set(landed).difference(awaited)))

    def take_over(self, exposed: Mapping[int, datetime]) -> None:
        """Every run checks them, until one begins after their orders must have landed."""
        before = self._index.now() - LANDS_WITHIN
        self._restore(exposed)
        _rows(self._run, "forget", contacts=array(exposed), before=before)

    def _restore(self, exposed: Mapping[int, datetime]) -> None:
        self._index.look(exposed)
        for contact in self._index.store.by_id(exposed).values():
            since = exposed[contact.id]
            is_changed = contact.modified_at > since and not contact.email_blocked
            if is_changed and self._has_opted_out(contact, since):
                self._index.api.update(contact.id, Edit(email_blacklisted=True))
                self._index.look_closely(contact.id)

    def _has_opted_out(self, contact: Contact, since: datetime) -> bool:
        remote = self._index.look_closely(contact.id)
        if remote is None or remote.email_blacklisted:
            return False
        statistics = remote.statistics or Statistics()
        events = statistics.unsubscriptions.user_unsubscription + statistics.complaints
        events += statistics.hard_bounces
        # A block by staff may be Tajo's own, which a newer opt-in has rightly lifted.
        holders = self._index.store.holders([contact.id])[contact.id]
        opt_in = max([since, *(h.consent_at for h in holders if h.member and h.consent_at)])
        return any(event.event_time > since for event in events) or any(
            event.event_time > opt_in for event in statistics.unsubscriptions.admin_unsubscription
        )


def _rows(run: Run, query: str, **parameters: Any) -> list[Row]:
    names = {"account": run.account.id, "token": run.token}
    return run.ledger.database.rows(f"exposure.{query}", **names, **parameters)
