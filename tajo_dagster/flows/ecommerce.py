"""What the order and catalogue flows share: the account's settings, and the rolling audit."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import ClassVar

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.commerce import Ecommerce, Settings
from tajo_dagster.engine.flow import Audited, Change, Difference, Flow, Reason
from tajo_dagster.engine.run import Progress, Run
from tajo_dagster.engine.source import T
from tajo_dagster.errors import RejectedError, RetryError, StopError, WaitError
from tajo_dagster.flows.contacts.index import LAG
from tajo_dagster.shopify.client import Shopify
from tajo_dagster.store.cursors import Cursor, Position
from tajo_dagster.store.records import CONFIRMED, IN_DOUBT, REFUSED, REJECTED

ACTIVATION = "e-commerce activation"
ACTIVATION_WAITS = (1, *[60] * 10)  # Brevo says about five minutes
AUDIT_PAGES = 40

AGAIN = "It is tried again when it changes, or when a person starts a run."
REJECTIONS = {
    code: Reason(f"Brevo turned it down, as {why}.", f"Correct it in Shopify. {AGAIN}")
    for code, why in {
        "invalid_parameter": "it holds an invalid value",
        "invalid_email": "it holds an invalid email address",
        "missing_parameter": "it lacks a required value",
        "duplicate_parameter": "it repeats a value that must be unique",
        "out_of_range": "a value is too large or too small",
    }.items()
}


class EcommerceFlow(Flow[T]):
    has_prices: ClassVar[bool] = True

    def __init__(self, run: Run, shopify: Shopify, brevo: Brevo) -> None:
        self._run, self._shopify, self._brevo = run, shopify, brevo
        self._ecommerce = Ecommerce(brevo)
        self._is_account_checked = False

    def inspect(self) -> list[str]:
        return self._lacking(self._ecommerce.settings())

    def _lacking(self, settings: Settings) -> list[str]:
        currency = self._shopify.shop.currency
        if self.has_prices and settings.currency not in (None, currency):
            raise StopError(
                f"The shop sells in {currency}, but the Brevo account has another currency, and "
                f"would show every amount in it. Set {currency} in Brevo's e-commerce settings, "
                "or use an account of its own for this shop."
            )
        lacking = [] if settings.is_active else [ACTIVATION]
        return lacking + [f"currency {currency}"] * (self.has_prices and not settings.currency)

    def set_up(self, listed: Collection[str]) -> None:
        lacking = self._activate() if ACTIVATION in listed else listed
        if lacking:
            self._ecommerce.set_currency(self._shopify.shop.currency)

    def _activate(self) -> list[str]:
        """Returns what is lacking once e-commerce works."""
        self._ecommerce.activate()
        for wait in ACTIVATION_WAITS:
            self._run.report(Progress("Waiting for Brevo to activate e-commerce", 0, 0, None))
            self._run.sleep(wait)
            if ACTIVATION not in (lacking := self.inspect()):
                return lacking
        raise RetryError("Brevo has not finished activating e-commerce. Publish again later.")

    def _check_account(self) -> None:
        """Once in a run that writes. It also teaches the client what is left of the hour."""
        if self._is_account_checked:
            return
        try:
            lacking = self.inspect()
        except WaitError:
            return  # Publishing has checked, and writes with a limit of their own need not wait.
        if lacking:
            sync = self._run.sync.id
            raise StopError(
                f"The Brevo account lacks: {', '.join(lacking)}. "
                f"Run tajo preview {sync} and tajo publish {sync}, which sets that up."
            )
        self._is_account_checked = True

    @cached_property
    def audit_pages(self) -> int | None:  # type: ignore[override]
        self._check_account()
        return None if self._brevo.limits.spare() is None else AUDIT_PAGES

    @abstractmethod
    def _echoes(self, offset: int) -> tuple[dict[str, int], int]:
        """One page of what Brevo holds, oldest first, and the count of all."""

    def audit(self, position: Position) -> Iterator[Audited]:
        # Brevo deletes none of these, so oldest first no row moves up past the offset.
        ledger, offset = self._run.ledger, position.get("offset", 0)
        began = position.get("began") or ledger.value("commerce.now").isoformat()
        while True:
            echoes, count = self._echoes(offset)
            if not echoes and offset < count:
                raise RetryError("Brevo's list ended before its own count. Check Brevo's status.")
            offset += len(echoes)
            found = [
                Difference(record.id, "different", "Brevo holds other values than Tajo sent.")
                for record in ledger.load(echoes).values()
                if record.outcome in (CONFIRMED, REFUSED)
                and record.echo not in (None, echoes[record.id])
            ]
            yield Audited(list(echoes), found, {"offset": offset, "began": began})
            if offset >= count:
                return

    def conclude_audit(self, cursor: Cursor) -> Sequence[Difference]:
        assert cursor.open_pass
        missing = self._run.ledger.column(
            "commerce.not_shown",
            cursor=cursor.name,
            account=self._run.account.id,
            began=cursor.open_pass.position["began"],
            recent=cursor.open_pass.started - LAG,
        )
        return [Difference(record, "missing", "Brevo does not list it.") for record in missing]


def is_in_doubt(change: Change) -> bool:
    return change.stored is not None and change.stored.outcome == IN_DOUBT


def confirm(change: Change) -> None:
    change.settled = change.written = True


def turn_away(change: Change, outcome: str, reason: str | None) -> None:
    """Brevo keeps what it held, so the ledger does too."""
    record, stored = change.record, change.stored
    record.outcome, record.reason = outcome, reason
    record.wrote, record.doubted = (stored.wrote, stored.doubted) if stored else (None, None)
    record.echo = stored.echo if stored and not is_in_doubt(change) else None
    change.settled = True


def bisect(send: Callable[[Sequence[Change]], None], changes: Sequence[Change]) -> None:
    """One bad record fails a whole batch, so halve it until that record stands alone."""
    try:
        send(changes)
    except RejectedError as error:
        if len(changes) == 1:
            turn_away(changes[0], REJECTED, error.reason)
        else:
            bisect(send, changes[: len(changes) // 2])
            bisect(send, changes[len(changes) // 2 :])
