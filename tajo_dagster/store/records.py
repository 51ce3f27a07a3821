"""The ledger: what became of each record, and the delivery keys of its writes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

import msgspec

from tajo_dagster.store.database import Database, Row, Session, array, json

CONFIRMED: Final = "confirmed"
REFUSED: Final = "refused"
REJECTED: Final = "rejected"
HELD: Final = "held"
IN_DOUBT: Final = "in_doubt"
DUE: Final = "due"  # released from a hold, or voided by a repair


class Record(msgspec.Struct, array_like=True, gc=False):
    id: str
    version: datetime
    digest: int  # of all that decided the outcome; 0 once void
    outcome: str
    reason: str | None = None
    member: bool = False  # belongs to the rule's audience
    identity: int | None = None  # hash of the email
    consent: str | None = None
    opt_in: str | None = None
    consent_at: datetime | None = None
    echo: int | None = None  # digest of the values that Brevo should read back
    wrote: str | None = None  # what a flow needs in order to take its write back
    target: int | None = None  # Brevo's id, where it differs from the source's
    phone: int | None = None
    parent: str | None = None
    recheck: bool = False  # the outcome rests on Brevo's state, so each read weighs it again
    hold: str | None = None
    doubted: str | None = None  # identities under which an unsettled write may have landed
    publication: int | None = None
    ledger: int = 0


# Record id, version, parent, identity and delivery key.
Reserved = tuple[str, datetime, str | None, int | None, int]


@dataclass
class Ledger:
    database: Database
    id: int
    shop: str
    account: int
    schedule_start: datetime | None

    @classmethod
    def open(cls, database: Database, sync: str, source: str, shop: str, account: int) -> "Ledger":
        [(ledger, start)] = database.rows(
            "records.open_ledger", sync=sync, source=source, shop=shop, account=account
        )
        return cls(database, ledger, shop, account, start)

    def rows(self, query: str, /, **parameters: Any) -> list[Row]:
        return self.database.rows(query, ledger=self.id, **parameters)

    def column(self, query: str, /, **parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, **parameters)]

    def value(self, query: str, /, **parameters: Any) -> Any:
        return self.database.value(query, ledger=self.id, **parameters)

    def load(self, ids: Iterable[str]) -> dict[str, Record]:
        wanted = sorted(ids)
        rows = wanted and self.rows("records.load", ids=array(wanted))
        return {row[0]: Record(*row) for row in rows}

    def may_hold(self, ids: Collection[str]) -> bool:
        """In a first load, this one probe often answers for a whole batch."""
        return bool(ids and self.value("records.any_between", low=min(ids), high=max(ids)))

    def as_confirmed(self, records: Sequence[Record]) -> list[str]:
        """The ids of those that were confirmed just so. It is much cheaper than loading them."""
        ids = [record.id for record in records]
        places = self.value(
            "records.as_confirmed",
            ids=array(ids),
            versions=array([record.version for record in records]),
            digests=array([record.digest for record in records]),
        )
        return [ids[place - 1] for place in msgspec.json.decode(places)]

    def children(self, parents: Iterable[str]) -> dict[str, Record]:
        return self.load(self.column("records.children", parents=array(parents)))

    def save(self, session: Session, records: Sequence[Record], replaced: Sequence[str]) -> None:
        if replaced:
            session.rows("records.delete", ledger=self.id, ids=array(replaced))
        session.copy("records", records)

    def completed_keys(self, page: str) -> set[int]:
        return set(self.column("records.completed_keys", page=page))

    def reserve(self, session: Session, page: str, entries: Sequence[Reserved]) -> int:
        return int(
            session.value("records.reserve", ledger=self.id, page=page, reserved=json(entries))
        )

    def complete(
        self, session: Session, reservation: int, keys: Iterable[int], doubted: Sequence[Reserved]
    ) -> None:
        """Close a reservation. What Brevo did not confirm is in doubt, record by record."""
        session.rows("records.complete", reservation=reservation, keys=array(keys))
        if doubted:
            names = ("ids", "versions", "parents", "identities", "keys")
            columns = dict(zip(names, map(array, zip(*doubted, strict=True)), strict=True))
            session.rows("records.doubt", ledger=self.id, **columns)

    def doubt_open_reservations(self, session: Session) -> None:
        for reservation, reserved in session.rows("records.open_reservations", ledger=self.id):
            self.complete(
                session, reservation, (), msgspec.json.decode(reserved, type=list[Reserved])
            )
