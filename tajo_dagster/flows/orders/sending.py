"""The two ways into Brevo: one live call per order, or a muted batch that is read back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.commerce import Orders
from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import InDoubtError, RejectedError, TajoError
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.ecommerce import bisect, confirm, is_in_doubt, turn_away
from tajo_dagster.flows.orders.buyers import Buyers
from tajo_dagster.flows.orders.readback import GLANCE, THOROUGH, ReadBack
from tajo_dagster.store.records import REJECTED

NOT_STORED = "not_stored"
# Seconds before each look at a batch. A look costs allowance, so under one they are fewer.
WAITS, UNLIMITED_WAITS = (3, 10, 30, 60), (0.1, 0.4, 1.5, 10, 30, 60)
LANDS_WITHIN = timedelta(hours=1)


class Sender:
    def __init__(self, run: Run, brevo: Brevo, buyers: Buyers) -> None:
        self._run, self._brevo, self._buyers = run, brevo, buyers
        self._api = Orders(brevo)
        self._read_back = ReadBack(self._api, run.account)

    def _waits(self) -> Sequence[float]:
        return UNLIMITED_WAITS if self._brevo.limits.spare() is None else WAITS

    def settle_doubt(self, changes: Sequence[Change]) -> None:
        if doubted := [change for change in changes if needs_a_look(change)]:
            self._run.sleep(self._waits()[0])
            for change in self._read_back.landed(doubted, THOROUGH):
                change.settled = True

    def live(self, changes: Sequence[Change]) -> None:
        in_parallel(self._post_live, changes)

    def _post_live(self, change: Change) -> None:
        database = self._run.ledger.database
        order = {"account": self._run.account.id, "id": change.record.id}
        # Marked first: after a crash, nothing else would tell that its automation may have fired.
        if not database.rows("accounts.try_live", **order):
            change.payload.is_live = False
            return
        try:
            with self._owning_blocks([change], timedelta()):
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

    @contextmanager
    def _owning_blocks(self, changes: Sequence[Change], within: timedelta) -> Iterator[None]:
        self._buyers.own_blocks(changes, within)
        try:
            yield
        except TajoError as error:
            if not isinstance(error, InDoubtError):
                self._buyers.disown_blocks(changes)
            raise

    def muted(self, changes: Sequence[Change]) -> None:
        sent_at = self._brevo.http.now()
        bisect(self._post_muted, changes)
        sent = [change for change in changes if not change.settled]
        missing = self._await(sent, sent_at)
        # Only where other orders landed is an order's absence about that order.
        if len(missing) == len(sent) and not all(change.payload.was_missed for change in missing):
            if len(missing) > 1 or not is_in_doubt(missing[0]):
                raise InDoubtError(
                    f"Brevo accepted a batch of {len(sent):,} orders but shows none of them. "
                    "The next attempt reads Brevo before it sends them again. Check its status."
                )
            # Alone and twice in vain, it must not hold up the sync. Each sweep tries it again.
            missing[0].payload.was_missed = missing[0].record.recheck = True
        for change in missing:
            if change.payload.was_missed:
                turn_away(change, REJECTED, NOT_STORED)
            change.payload.was_missed = True

    def _post_muted(self, changes: Sequence[Change]) -> None:
        with self._owning_blocks(changes, LANDS_WITHIN):
            self._api.post_muted([self._buyers.body(change) for change in changes])

    def _await(self, sent: Sequence[Change], sent_at: datetime) -> Sequence[Change]:
        """Confirm what lands, and return the rest."""
        missing, waits = sent, self._waits()
        for wait in waits if sent else ():
            self._run.sleep(wait)
            is_last = wait == waits[-1] or len(missing) < len(sent)
            landed = self._read_back.landed(missing, THOROUGH if is_last else GLANCE, sent_at)
            for change in landed:
                confirm(change)
            self._buyers.own_blocks(landed)
            missing = [change for change in missing if not change.settled]
            if not missing or (is_last and not landed):
                break
        return missing


def needs_a_look(change: Change) -> bool:
    """Unless it was just looked for, or the list would show the same before and after."""
    stored = change.stored
    if stored is None or change.payload.was_missed:
        return False
    return is_in_doubt(change) and stored.echo != change.record.echo
