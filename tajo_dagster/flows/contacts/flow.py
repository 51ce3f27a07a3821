"""The contact flow, and its withdrawal-only form."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from more_itertools import chunked

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.contacts import IDS_PER_CALL, PAGE, UNLIST_PER_CALL
from tajo_dagster.brevo.limits import BASE_RATES
from tajo_dagster.engine import syncing
from tajo_dagster.engine.flow import Audited, Change, Difference, Estimate, Flow
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import RetryError
from tajo_dagster.flows.contacts import account, routes
from tajo_dagster.flows.contacts.audit import Audit
from tajo_dagster.flows.contacts.exposure import Exposure, left_behind
from tajo_dagster.flows.contacts.fields import resource_for
from tajo_dagster.flows.contacts.imports import Imports
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.flows.contacts.people import Mapper, departed, values_in
from tajo_dagster.flows.contacts.planning import Planning
from tajo_dagster.flows.contacts.reasons import BLOCK_REJECTED, REASONS
from tajo_dagster.flows.contacts.singles import Singles
from tajo_dagster.rules import ContactRule
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.customers import Customer
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.contacts import ContactStore
from tajo_dagster.store.cursors import Cursor, Position
from tajo_dagster.store.database import Session
from tajo_dagster.store.records import Record

# Brevo publishes no figure, so estimates assume these.
IMPORT_SECONDS, IMPORTED_PER_SECOND = 5, 1000
BATCH_SECONDS = 2  # of the rate limit, for an import and its read-back


class ContactFlow(Flow[Customer]):
    reasons = REASONS

    def __init__(
        self, run: Run, shopify: Shopify, brevo: Brevo, index: ContactIndex | None = None
    ) -> None:
        assert isinstance(run.sync.rule, ContactRule)
        self._run, self._shopify, self._brevo = run, shopify, brevo
        self._rule = rule = self._narrowed(run.sync.rule)
        self.source = ShopifySource(shopify, resource_for(rule))
        self._mapper = Mapper(rule, run.account, shopify.shop.timezone)
        self._index = index or ContactIndex(run, brevo)
        self._planning = Planning(run, rule, only_blocks=not self.keeps_records)
        self._singles = Singles(self._index, self._planning, self._check_account)
        self._imports = Imports(run, self._index, rule.list_id)
        self._audit = Audit(run, rule, self._index)
        self._is_account_checked = False

    def _narrowed(self, rule: ContactRule) -> ContactRule:
        return rule

    def inspect(self) -> list[str]:
        return list(account.missing_attributes(self._index.api, self._rule))

    def set_up(self, listed: Collection[str]) -> None:
        account.create_attributes(self._index.api, self._rule, listed)

    def _check_account(self) -> None:
        account.require_attributes(self._index.api, self._rule, self._run.sync.id)
        self._is_account_checked = True

    def start(self) -> None:
        run = self._run
        self._index.open()
        if exposed := left_behind(run):
            Exposure(run, self._index).take_over(exposed)
        if run.lease and run.request.kind != "withdrawals":
            run.ledger.rows("records.set_list", list_id=self._rule.list_id)
            if self._imports.is_left_behind():
                if run.request.kind == "scheduled":
                    syncing.withdrawals(run, self)  # the import may take long
                self._imports.finish_left_behind()
                self._index.open()

    def withdrawals(self) -> Flow[Any]:
        return WithdrawalFlow(self._run, self._shopify, self._brevo, self._index)

    def room(self, read: int, members: int) -> int:
        most = super().room(read, members)
        rate = self._brevo.limits.rate("/contacts")
        return min(most, _import_size(rate) - members) if rate else most

    def assess(self, items: Sequence[Customer]) -> list[Change]:
        return self._mapper.assess(items)

    def gone(self, stored: Sequence[Record]) -> list[Change]:
        return [departed(record, self.source.now()) for record in stored]

    def plan(self, changes: Sequence[Change]) -> None:
        if changes:
            self._index.catch_up()
            self._planning.announce(changes)

    def chunks(self, changes: Sequence[Change]) -> list[list[Change]]:
        return routes.chunks(changes)

    def prepare(self, chunk: Sequence[Change]) -> None:
        # An unsubscribe goes even if the list or an attribute is gone.
        if not self._is_account_checked and not chunk[0].urgent:
            self._check_account()

    def deliver(self, chunk: Sequence[Change]) -> None:
        match chunk[0].payload.route:
            case "import":
                self._imports.deliver(chunk)
            case "look":
                self._index.flush()
                self._singles.look(chunk, {})
            case "unlist":
                self._unlist(chunk)
            case _:
                self._singles.deliver(chunk)

    def _unlist(self, chunk: Sequence[Change]) -> None:
        for contacts in chunked([change.record.target or 0 for change in chunk], UNLIST_PER_CALL):
            self._index.api.unlist(contacts, self._rule.list_id)
        self._index.refresh()
        self._index.flush()
        self._singles.look(chunk, {})
        for change in chunk:
            change.written = change.settled

    def remember(self, session: Session, settled: Sequence[Change]) -> None:
        self._index.flush_in(session)
        people = (change.payload for change in settled)
        withdrawals = [item for p in people if p.withdrawals for item in p.withdrawals.items()]
        ContactStore(session, self._run.account.id).withdraw(withdrawals)

    def estimate(self, writes: int) -> Estimate:
        rate = BASE_RATES["/contacts"]
        if writes < routes.IMPORT_FROM:
            requests = writes + 2 * math.ceil(writes / IDS_PER_CALL)
            return Estimate(requests, requests / rate)
        imports = math.ceil(writes / _import_size(rate))
        requests = 4 * imports + math.ceil(writes / PAGE)
        waiting = imports * IMPORT_SECONDS + writes / IMPORTED_PER_SECOND
        return Estimate(requests, requests / rate + waiting)

    def sample(self, change: Change) -> Mapping[str, object]:
        return {"email": change.payload.email or "", **values_in(change.payload.sending)}

    def look(self, change: Change) -> str:
        stored = change.stored
        for who in filter(None, (change.payload.email, stored.target if stored else None)):
            if remote := self._index.look_closely(who):
                listed = "on" if self._rule.list_id in remote.list_ids else "not on"
                email = "blocked" if remote.email_blacklisted else "not blocked"
                return (
                    f"Brevo holds contact {remote.id}"
                    f"{'' if isinstance(who, str) else ', under another address'}: "
                    f"{listed} list {self._rule.list_id}, {email} for email"
                    f"{', blocked for SMS' if remote.sms_blacklisted else ''}."
                )
        return "Brevo holds no contact for this customer."

    def audit(self, position: Position) -> Iterator[Audited]:
        return self._audit.pages(position)

    def conclude_audit(self, cursor: Cursor) -> Sequence[Difference]:
        return self._audit.conclude(cursor)


class WithdrawalFlow(ContactFlow):
    """Can only block and unlist. It leaves the ledger to the full flow, which reads them again."""

    keeps_records = False

    def _narrowed(self, rule: ContactRule) -> ContactRule:
        return ContactRule(list_id=rule.list_id)

    def has_work(self) -> bool:
        return bool(self._index.store.value("any"))

    def expects_late_writes(self) -> bool:
        if is_left_behind := self._imports.is_left_behind():
            self._imports.free_slot_if_ended()
        return is_left_behind

    def assess(self, items: Sequence[Customer]) -> list[Change]:
        return [change for change in super().assess(items) if change.payload.withdrawals]

    def plan(self, changes: Sequence[Change]) -> None:
        ledgered = self._run.ledger.load(change.record.id for change in changes)
        for change in changes:
            change.stored = stored = ledgered.get(change.record.id)
            if stored and stored.version > change.record.version:
                change.payload.withdrawals = None
        super().plan(changes)
        for change in changes:
            change.urgent = True

    def deliver(self, chunk: Sequence[Change]) -> None:
        super().deliver(chunk)
        # With no ledger to hold the rejection, a stopped sync would say nothing of it.
        ids = [change.record.id for change in chunk if change.record.reason == BLOCK_REJECTED]
        if ids and self._run.request.kind == "withdrawals":
            raise RetryError(
                f"Brevo would not block the contacts of the customers {', '.join(ids)}. "
                "Block them in Brevo by hand."
            )


def _import_size(rate: float) -> int:
    """Its calls fill whole seconds of the limit, and the next import is ready before they end."""
    return PAGE * max(1, int(rate * BATCH_SECONDS) - 1)
