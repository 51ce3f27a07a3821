"""Tajo's errors, split by the response they need. No message holds personal data or a secret."""

from datetime import datetime


class TajoError(Exception):
    """Says what happened and what to do."""

    exit_code = 1


class RetryError(TajoError):
    """Likely to pass: the run fails and keeps its cursor."""


class UnreadableError(RetryError):
    """Shopify's answer was missing, broken or short. Never taken for a quiet shop."""


class InDoubtError(RetryError):
    """A write may or may not have been applied. A later attempt reads Brevo to settle it."""


class StoreError(RetryError):
    """Postgres could not be reached, or dropped the connection."""


class LeaseLostError(RetryError):
    def __init__(self) -> None:
        super().__init__(
            "This run lost its turn partway and stopped so as not to write twice. "
            "The next run continues from the last clean position."
        )


class StopError(TajoError):
    """Lasts until a person fixes a key, a scope, a list or an account."""


class RejectedError(TajoError):
    """Brevo turned one record down for its own content. The rest of the batch goes on."""

    def __init__(self, reason: str, taken: frozenset[str] = frozenset()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.taken = taken


class NotStartedError(TajoError):
    """Counts as neither failure nor success, and is never retried."""


class UsageError(NotStartedError):
    """A wrong command, date, range or workspace file."""

    exit_code = 2


class RefusedError(NotStartedError):
    """The sync is a draft, is paused, or no longer matches its publication."""

    exit_code = 3


class ImpossibleError(NotStartedError):
    """A backfill asked for what the shop does not let Tajo see."""


class CancelledError(NotStartedError):
    def __init__(self) -> None:
        super().__init__("A person stopped this run. The next one continues from its position.")


class CollisionError(NotStartedError):
    exit_code = 4

    def __init__(self, sync: str) -> None:
        super().__init__(
            f"Another run is working on {sync}, so this one ended without writing. "
            "Start it again when that run has finished."
        )


class WaitError(TajoError):
    """Not a failure: the work stops at a clean position and goes on at `until`."""

    def __init__(self, why: str, until: datetime | None = None) -> None:
        super().__init__(why)
        self.until = until


class BudgetError(TajoError):
    """Not a failure: the run has done as much as it may, and the next one continues."""
