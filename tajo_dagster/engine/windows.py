"""Which records each kind of run reads."""

from datetime import timedelta
from typing import Any

from tajo_dagster.engine.flow import Flow
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import ImpossibleError, StopError, UsageError
from tajo_dagster.store.cursors import Cursor, Window

EVERYTHING = Window()
_HIDDEN = (
    "Shopify shows this app only the orders created since {since:%Y-%m-%d}, and hides the rest "
    "without an error. Grant the scope read_all_orders"
)


def schedule_scope(run: Run, flow: Flow[Any]) -> Window:
    """What may be sent without a person naming it."""
    if not flow.history_on_request:
        return EVERYTHING
    return Window(since=run.ledger.schedule_start or flow.source.now())


def changes_since(run: Run, flow: Flow[Any], cursor: Cursor) -> Window:
    """From the watermark, less the overlap. A changed rule weighs every record again."""
    floor = schedule_scope(run, flow).since
    since = floor
    if cursor.watermark and cursor.rule == run.sync.digest:
        overlapped = cursor.watermark - run.sync.policy.overlap
        since = max(overlapped, floor or overlapped)
    # After a long pause, orders placed during it may have gone out of sight.
    unread_since = cursor.watermark or floor
    if (visible := flow.visible_since()) and unread_since and unread_since < visible:
        raise StopError(f"{_HIDDEN.format(since=visible)}: this sync last ran before that.")
    return Window(since=since)


def sweep_window(run: Run, flow: Flow[Any]) -> Window:
    """Everything; of orders, those that the schedule answers for and Shopify always shows."""
    if (floor := schedule_scope(run, flow).since) is None:
        return EVERYTHING
    return Window(since=max(floor, flow.source.now() - timedelta(days=59)))


def named_range(run: Run, flow: Flow[Any], asked: Window) -> Window | None:
    """What a person asked for, or None if they named no range."""
    request = run.request
    if not flow.history_on_request:
        return asked if asked != EVERYTHING or request.everything or request.limit else None
    if not (asked.since or request.everything or request.limit):
        raise UsageError(
            "Brevo cannot delete orders, so past orders go only for a range that you name. "
            "Give since, limit or all: in the Launchpad of the backfill job, or as "
            f"tajo run {run.sync.id} --since 2026-01-31."
        )
    visible = flow.visible_since()
    only_a_sample = request.limit and asked == EVERYTHING
    if visible and not only_a_sample and (asked.since is None or asked.since < visible):
        raise ImpossibleError(f"{_HIDDEN.format(since=visible)}, or start after that day.")
    return Window(asked.since, asked.until, by="created")
