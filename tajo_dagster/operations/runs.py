"""One attempt, from its ticket to its recorded outcome."""

import traceback
from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from tajo_dagster.engine import reconciling, syncing
from tajo_dagster.errors import (
    BudgetError,
    CancelledError,
    CollisionError,
    NotStartedError,
    RefusedError,
    RetryError,
    StoreError,
    TajoError,
    WaitError,
)
from tajo_dagster.operations import dates, tickets
from tajo_dagster.operations.services import Connected, Services, connect
from tajo_dagster.operations.state import needs_withdrawals, refusal, state_of
from tajo_dagster.operations.turns import Interruptions, take_turn
from tajo_dagster.rules import Sync
from tajo_dagster.store.attempts import Attempt, Attempts, Next, Outcome, Request
from tajo_dagster.store.leases import Lease
from tajo_dagster.store.syncs import Published, published

COUNTS = ("read", "written", "unchanged", "refused", "rejected", "held", "new", "requests")
_OUTCOMES: dict[type[TajoError], Outcome] = {
    BudgetError: "succeeded",
    WaitError: "continues",
    CollisionError: "collision",
    CancelledError: "cancelled",
    NotStartedError: "refused",
    TajoError: "failed",
}


@dataclass
class Summary:
    """Safe to show anywhere: it holds no personal data and no vendor's text."""

    sync: str
    outcome: Outcome = "succeeded"
    notes: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTS, 0)))
    exit_code: int = 0
    next: Next | None = None

    @property
    def message(self) -> str:
        return " ".join(dict.fromkeys(self.notes)) or "Done."


def work(services: Services, attempt: Attempt, run_id: str | None = None) -> Summary:
    """Make the attempt. One that no daemon will continue is continued here, to its end."""
    summary = _attempt(services, attempt, run_id)
    while summary.outcome == "continues" and summary.next and not attempt.queued:
        services.say(summary.notes[-1])
        following = _wait_for(services, summary.next)
        earlier, summary = summary, _attempt(services, following, run_id)
        summary.counts.update(earlier.counts)
    if summary.outcome == "refused" and attempt.request.kind == "scheduled" and not attempt.queued:
        _honour_withdrawals(services, summary, run_id)
    return summary


def _wait_for(services: Services, following: Next) -> Attempt:
    database, attempts = services.database, Attempts(services.database)
    attempt = attempts.get(following.ticket)
    assert attempt
    try:
        services.sleep(max(0, following.seconds))
        while database.value("leases.is_held", sync=attempt.sync) or (
            attempt.request.gives_way
            and database.value("attempts.schedule_is_waiting", sync=attempt.sync)
        ):
            services.sleep(0.25)
    except BaseException:
        attempts.finish(attempt.id, "cancelled", str(CancelledError()))
        raise
    return attempt


def _honour_withdrawals(services: Services, summary: Summary, run_id: str | None) -> None:
    """What the daemon does for a stopped sync is part of what the schedule would do now."""
    under = published(services.database, summary.sync)
    if under and needs_withdrawals(services.sync_if_readable(summary.sync), under):
        sync = Sync.from_snapshot(under.snapshot)
        if ticket := tickets.issue(services.database, sync, Request("withdrawals"), queued=False):
            done = work(services, ticket, run_id)
            summary.counts.update(done.counts)
            honoured = f"{done.counts['written']:,} honoured."
            summary.notes.append(f"Unsubscribes: {done.message if done.exit_code else honoured}")


def _attempt(services: Services, attempt: Attempt, run_id: str | None) -> Summary:
    summary, until = Summary(attempt.sync), None
    # The lease outlives the record of the outcome, or the attempt would look abandoned.
    with ExitStack() as holding:
        try:
            _run(services, attempt, run_id, summary, holding)
        except BaseException as raised:
            error = _in_plain_words(services, raised)
            summary.outcome = next(o for kind, o in _OUTCOMES.items() if isinstance(error, kind))
            summary.notes.append(str(error))
            summary.exit_code = 0 if isinstance(error, BudgetError | WaitError) else error.exit_code
            until = error.until if isinstance(error, WaitError) else None
        _record(services, attempt, summary, until, run_id)
    if summary.counts["differences"] and attempt.request.kind == "reconcile":
        summary.exit_code = 1
    return summary


def _in_plain_words(services: Services, error: BaseException) -> TajoError:
    if isinstance(error, TajoError):
        return error
    if not isinstance(error, Exception):
        stopped = RetryError("The worker was told to stop. The next attempt continues from here.")
        return CancelledError() if services.was_cancelled() else stopped
    # An unforeseen error's own text may quote a customer.
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return TajoError(f"Tajo met an unforeseen {type(error).__name__} at {where}. Please report it.")


def _record(
    services: Services,
    attempt: Attempt,
    summary: Summary,
    until: datetime | None,
    run_id: str | None,
) -> None:
    attempts = Attempts(services.database)
    # A second try gets a new connection. If that fails too, the attempt is closed as abandoned.
    for _ in range(2):
        with suppress(StoreError):
            summary.next = attempts.finish(
                attempt.id,
                summary.outcome,
                summary.message,
                counts=dict(summary.counts),
                until=until,
                run_id=run_id,
            )
            return


def _run(
    services: Services, attempt: Attempt, run_id: str | None, summary: Summary, holding: ExitStack
) -> None:
    database, request = services.database, attempt.request
    sync, under = _permitted(services, attempt)
    lease = holding.enter_context(closing(Lease(database, sync.id, sync.policy.lease)))
    take_turn(services, lease, attempt)
    tickets.close_abandoned(database, sync.id)
    began = Attempts(database).claim(attempt.id, lease.token, run_id)
    if began is None:
        raise CancelledError
    with connect(services, sync, request) as connected:
        run, brevo = connected.run, connected.brevo
        _check_connections(services, connected, under, request)
        run.lease = brevo.lease = lease
        run.publication, run.chain, run.began = under.publication, attempt.chain, began
        run.counts, run.notes, run.delivered = summary.counts, summary.notes, attempt.delivered
        run.interrupt = Interruptions(services, lease, attempt, under)
        brevo.limits.has_priority = not request.gives_way
        try:
            with run.transaction() as session:
                run.ledger.doubt_open_reservations(session)
                session.rows("cursors.void_other_rules", ledger=run.ledger.id, rule=sync.digest)
            _dispatch(connected)
        except StoreError:
            lease.check()  # Postgres drops a frozen worker's connection before its lease ends
            raise
        finally:
            run.counts["requests"] = run.requests()


def _permitted(services: Services, attempt: Attempt) -> tuple[Sync, Published]:
    under = published(services.database, attempt.sync)
    if attempt.request.kind == "withdrawals" and under and under.paused_by != "person":
        sync = services.sync_if_readable(attempt.sync)
        is_same = sync and sync.digest == under.digest and not under.invalid
        return sync if sync and is_same else Sync.from_snapshot(under.snapshot), under
    sync = services.sync(attempt.sync)
    only_looks = attempt.request.kind == "reconcile" and not attempt.request.repair
    may_look = only_looks and state_of(sync, under) == "paused"
    if under and under.digest == sync.digest and (may_look or not under.paused_by):
        return sync, under
    raise RefusedError(refusal(sync, under))


def _check_connections(
    services: Services, connected: Connected, under: Published, request: Request
) -> None:
    ledger, problem = connected.run.ledger, None
    if (ledger.shop, ledger.account) != (under.shop, under.account):
        other = "shop" if ledger.shop != under.shop else "Brevo account"
        problem = (
            f"The secrets of {under.sync} now lead to another {other} than the published one. "
            f"Restore them, or run tajo preview {under.sync} and tajo publish {under.sync}."
        )
    if request.kind != "withdrawals":
        services.database.rows("syncs.set_invalid", sync=under.sync, invalid=problem)
    if problem:
        raise RefusedError(problem)


def _dispatch(connected: Connected) -> None:
    run, flow, shopify, _ = connected
    flow.start()
    match run.request.kind:
        case "scheduled":
            syncing.scheduled(run, flow)
        case "withdrawals":
            syncing.withdrawals(run, flow)
        case "sweep":
            reconciling.daily(run, flow)
        case "reconcile":
            reconciling.reconcile(run, flow)
        case "person":
            asked = dates.asked_range(run.request, shopify.shop.timezone, shopify.now())
            if asked.since or asked.until:
                run.notes.append(dates.describe(asked, shopify.shop.timezone))
            syncing.person_started(run, flow, asked)
