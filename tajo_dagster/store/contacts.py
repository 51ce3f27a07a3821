"""An account's contact index, its opt-outs, and the blocks that Tajo set."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec

from tajo_dagster.store.database import Database, Row, Session, array

Channel = Literal["email", "sms"]
Block = tuple[Channel, int]


class Contact(msgspec.Struct, array_like=True, gc=False):
    """A Brevo contact, with its email and phone hashed. Fields are in the table's order."""

    id: int
    modified_at: datetime
    email: int | None
    phone: int | None
    fingerprint: int | None  # of a blocked contact's visible state
    account: int
    email_blocked: bool
    sms_blocked: bool
    deleted: bool
    lists: str
    left_lists: str  # lists that the person unsubscribed from, in Brevo

    def is_on(self, list_id: int) -> bool:
        return str(list_id) in self.lists.split(",")

    def has_left(self, list_id: int) -> bool:
        return bool(self.left_lists) and str(list_id) in self.left_lists.split(",")

    def block(self, channel: Channel) -> Block:
        return channel, (self.email or 0) if channel == "email" else self.id

    def is_blocked(self, channel: Channel) -> bool:
        return self.email_blocked if channel == "email" else self.sms_blocked

    def address(self, channel: Channel) -> int | None:
        return self.email if channel == "email" else self.phone


class OptOut(NamedTuple):
    withdrawn_at: datetime | None
    deleted_at: datetime | None
    in_brevo: int | None


class Holder(NamedTuple):
    """A record, of any sync on the account, that is linked to a contact."""

    ledger: int
    shop: str
    list_id: int | None
    id: str
    version: datetime
    member: bool
    outcome: str
    identity: int | None
    consent_at: datetime | None
    echo: int | None
    wrote: str | None
    phone: int | None


class ContactStore:
    def __init__(self, database: Database | Session, account: int) -> None:
        self._database = database
        self._account = account

    def rows(self, name: str, /, **parameters: Any) -> list[Row]:
        return self._database.rows(f"contacts.{name}", account=self._account, **parameters)

    def value(self, name: str, /, **parameters: Any) -> Any:
        return self.rows(name, **parameters)[0][0]

    def _lookup(self, name: str, **keys: Collection[int]) -> list[Row]:
        [(parameter, values)] = keys.items()
        return self.rows(name, **{parameter: array(values)}) if values else []

    def known(self, emails: Collection[int], phones: Collection[int]) -> set[int]:
        """Those that a contact has, or had, or that have an opt-out."""
        found = emails and self.rows("known", emails=array(emails), phones=array(phones))
        return {row[0] for row in found or ()}

    def by_id(self, ids: Collection[int]) -> dict[int, Contact]:
        return {row[0]: Contact(*row) for row in self._lookup("by_id", ids=ids)}

    def by_email(self, hashes: Collection[int]) -> dict[int, Contact]:
        return {row[2]: Contact(*row) for row in self._lookup("by_email", hashes=hashes)}

    def by_phone(self, hashes: Collection[int]) -> dict[int, Contact]:
        return {row[3]: Contact(*row) for row in self._lookup("by_phone", hashes=hashes)}

    def opt_outs(self, hashes: Collection[int]) -> dict[int, OptOut]:
        return {row[0]: OptOut(*row[1:]) for row in self._lookup("opt_outs", hashes=hashes)}

    def holders(self, ids: Collection[int]) -> dict[int, list[Holder]]:
        holders = defaultdict(list)
        for row in self._lookup("holders", ids=ids):
            holders[row[0]].append(Holder(*row[1:]))
        return holders

    def own_blocks(self, contacts: Iterable[Contact]) -> dict[Block, datetime]:
        """When Tajo set each block that it may lift."""
        subjects = [subject for c in contacts for subject in (c.email, c.id) if subject]
        rows = self._lookup("blocks", subjects=subjects)
        return {(channel, subject): at for channel, subject, at in rows}

    def own(self, blocks: Collection[Block], at: datetime) -> None:
        self._write_pairs("own_blocks", ("channels", "subjects"), blocks, at=at)

    def disown(self, blocks: Collection[Block]) -> None:
        self._write_pairs("disown_blocks", ("channels", "subjects"), blocks)

    def withdraw(self, withdrawals: Collection[tuple[int, datetime]]) -> None:
        self._write_pairs("withdraw", ("hashes", "times"), withdrawals)

    def opted_out_in_brevo(self, addresses: Collection[tuple[int, int]]) -> None:
        self._write_pairs("opted_out_in_brevo", ("hashes", "contacts"), addresses)

    def returned_in_brevo(self, addresses: Collection[tuple[int, int]]) -> None:
        self._write_pairs("returned_in_brevo", ("hashes", "contacts"), addresses)

    def _write_pairs(
        self, name: str, columns: tuple[str, str], pairs: Collection[Any], **more: Any
    ) -> None:
        if pairs:
            arrays = map(array, zip(*pairs, strict=True))
            self.rows(name, **dict(zip(columns, arrays, strict=True)), **more)
