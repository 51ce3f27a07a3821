"""The two ways into Brevo: one live call per order, or a muted batch that is read back."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.commerce import Orders
from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import InDoubtError, RejectedError, TajoError
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.contacts.exposure import Exposure
from tajo_dagster.flows.ecommerce import bisect, confirm, is_in_doubt, turn_away
from tajo_dagster.flows.orders import blocks
from tajo_dagster.flows.orders.buyers import Buyers
from tajo_dagster.flows.orders.readback import GLANCE, THOROUGH, ReadBack
from tajo_dagster.store.database import array
from tajo_dagster.store.records import REJECTED

NOT_STORED = "not_stored"
# Seconds before each look at a batch. A look costs allowance, so under one they are fewer.
WAITS, UNLIMITED_WAITS = (3, 8, 20, 60), (0.1, 0.4, 1.5, 8, 20, 60)


class Sender:
    def __init__(self, run: Run, brevo: Brevo, buyers: Buyers) -> None:
        self._run, self._brevo, self._buyers = run, brevo, buyers
        self._api = Orders(brevo)
        self._read_back = ReadBack(self._api, run.account)

    def deliver(self, chunk: Sequence[Change]) -> None:
        """A chunk is all live or all muted."""
        if doubted := [change for change in chunk if needs_a_look(change)]:
            self._settle_doubt(doubted)
        unsent = [change for change in chunk if not change.settled]
        if not (going := unsent and self._buyers.link(unsent)):
            return
        exposure = Exposure(self._run, self._buyers.index)
        exposure.begin([contact for change in going if (contact := change.payload.contact)])
        try:
            if going[0].payload.is_live:
                in_parallel(self._post_live, going)
            else:
                self._send_muted(going)
        finally:
            if landed := [change for change in going if change.written]:
                blocks.after_landing(self._buyers.index, landed)
                awaited = [change for change in going if not change.written]
                exposure.end(_contacts(landed), _contacts(awaited))

    def _settle_doubt(self, doubted: Sequence[Change]) -> None:
        run, ids = self._run, array([change.record.id for change in doubted])
        may_be_queued = not doubted[0].payload.is_live and run.ledger.value(
            "commerce.may_be_queued", account=run.account.id, ids=ids
        )
        waits = self._waits()
        for landed in self._landings(doubted, waits[:-1] if may_be_queued else waits[:1]):
            for change in landed:
                change.settled = True
            self._buyers.restore_blocks()

    def _post_live(self, change: Change) -> None:
        database = self._run.ledger.database
        order = {"account": self._run.account.id, "id": change.record.id}
        # Marked first: after a crash, nothing else would tell that its automation may have fired.
        if not database.rows("accounts.try_live", **order):
            change.payload.is_live = False
            return
        try:
            with blocks.owning(self._buyers.index, [change]):
                self._api.post_live(self._buyers.body(change))
        except InDoubtError:
            raise
        except TajoError as error:
            database.rows("accounts.untry_live", **order)
            if not isinstance(error, RejectedError):
                raise
            turn_away(change, REJECTED, error.reason)
        else:
            confirm(change)

    def _send_muted(self, changes: Sequence[Change]) -> None:
        sent_at = self._brevo.http.now()
        bisect(self._post_muted, changes)
        if not (sent := [change for change in changes if not change.settled]):
            return
        for landed in self._landings(sent, self._waits(), sent_at):
            for change in landed:
                confirm(change)
        missing = [change for change in sent if not change.settled]
        # Only where other orders landed is an order's absence about that order.
        if len(missing) == len(sent) and not all(map(_was_missed, missing)):
            if len(missing) > 1 or not is_in_doubt(missing[0]):
                raise InDoubtError(
                    "Brevo accepted a batch of orders but shows none of them. The next attempt "
                    "reads Brevo before it sends them again. Check Brevo's status."
                )
            # Alone and twice in vain, it must not hold up the sync. Each sweep tries it again.
            missing[0].payload.was_missed = missing[0].record.recheck = True
        for change in missing:
            if _was_missed(change):
                turn_away(change, REJECTED, NOT_STORED)
                change.record.recheck |= bool(change.stored and change.stored.recheck)
            change.payload.was_missed = True

    def _post_muted(self, changes: Sequence[Change]) -> None:
        with blocks.owning(self._buyers.index, changes):
            self._api.post_muted([self._buyers.body(change) for change in changes])

    def _waits(self) -> Sequence[float]:
        return UNLIMITED_WAITS if self._brevo.limits.spare() is None else WAITS

    def _landings(
        self, sent: Sequence[Change], waits: Sequence[float], sent_at: datetime | None = None
    ) -> Iterator[list[Change]]:
        """Those that each look finds, until a batch that has begun to land shows no more."""
        missing = {change.record.id: change for change in sent}
        for wait in waits:
            self._run.sleep(wait)
            is_last = wait == waits[-1] or len(missing) < len(sent)
            patience = THOROUGH if is_last else GLANCE
            landed = self._read_back.landed(list(missing.values()), patience, sent_at)
            if not is_last and len(landed) < len(sent) and all(map(_showed_before, landed)):
                continue
            if landed:
                yield landed
            for change in landed:
                del missing[change.record.id]
            if not missing or (is_last and not landed):
                return


def _contacts(changes: Sequence[Change]) -> set[int]:
    return {change.payload.contact.id for change in changes if change.payload.contact}


def _showed_before(change: Change) -> bool:
    """The list shows the same before and after this write, which is then no sign of its batch."""
    return change.stored is not None and change.stored.echo == change.record.echo


def _was_missed(change: Change) -> bool:
    return change.payload.was_missed or bool(change.stored and change.stored.reason == NOT_STORED)


def needs_a_look(change: Change) -> bool:
    """Unless it was just looked for, or a look could not tell."""
    stored = change.stored
    if stored is None or change.payload.was_missed:
        return False
    # One that was refused while in doubt may have landed all the same.
    return (is_in_doubt(change) or bool(stored.doubted)) and not _showed_before(change)
