"""What a rule or a backfill would do. Nothing here writes to Brevo."""

from datetime import timedelta

import msgspec
from msgspec.structs import replace

from tajo_dagster.engine import windows
from tajo_dagster.engine.forecast import forecast
from tajo_dagster.operations import dates
from tajo_dagster.operations.services import Connected, Services, connect
from tajo_dagster.rules import ContactRule, Sync, differences
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.cursors import Window
from tajo_dagster.store.database import json
from tajo_dagster.store.syncs import published

ORDER_SAMPLE_DAYS = 7


class Tally(msgspec.Struct):
    outcome: str  # a write such as `create`, or else unchanged, refused, rejected or held
    reason: str | None
    count: int


class Preview(msgspec.Struct):
    """Stored for `publish` without its samples, which alone hold personal data."""

    sync: str
    read: int
    writes: int
    joins: int
    leaves: int
    tallies: list[Tally]
    requests: int
    seconds: float  # under the vendors' base limits
    to_create: list[str]  # by publishing
    differences: list[str] = []  # from the published rule
    notes: list[str] = []
    samples: list[dict[str, str]] = []

    def masked_samples(self) -> list[dict[str, str]]:
        """For pages, which are stored: a value shows only that it is there."""
        return [
            {name: value if name == "id" else "•••" * bool(value) for name, value in row.items()}
            for row in self.samples
        ]


def preview(services: Services, sync_id: str) -> Preview:
    """Weigh every record under the rule as its file now stands, and allow it to be published."""
    sync, database = services.sync(sync_id), services.database
    with connect(services, sync) as connected:
        run, flow = connected.run, connected.flow
        window = windows.schedule_scope(run, flow)
        is_unstarted = flow.history_on_request and run.ledger.schedule_start is None
        if is_unstarted:
            window = Window(since=flow.source.now() - timedelta(days=ORDER_SAMPLE_DAYS))
        found = _forecast(connected, window, retry_rejected=False)
    if is_unstarted:
        found.notes.append(
            "The schedule starts at its first run and sends no past orders. These figures are "
            f"for the last {ORDER_SAMPLE_DAYS} days, as a sample of what the rule does."
        )
    ledger = run.ledger
    if before := published(database, sync_id):
        old = Sync.from_snapshot(before.snapshot)
        found.differences = differences(old, sync)
        if (before.shop, before.account) != (ledger.shop, ledger.account):
            found.differences.append("The shop or the Brevo account is another one.")
        found.notes += _consequences(old, sync) if found.differences else []
    database.rows(
        "syncs.save_preview",
        sync=sync_id,
        digest=sync.digest,
        shop=ledger.shop,
        account=ledger.account,
        summary=json(replace(found, samples=[])),
    )
    return found


def dry_run(services: Services, sync_id: str, request: Request) -> Preview:
    """What this backfill would send, and how long it would take."""
    with connect(services, services.sync(sync_id), request) as connected:
        run, flow, shopify, _ = connected
        asked = dates.asked_range(request, shopify.shop.timezone, shopify.now())
        window = windows.named_range(run, flow, asked) or asked
        found = _forecast(connected, window, retry_rejected=True)
    found.notes.insert(0, dates.describe(asked, shopify.shop.timezone))
    return found


def _forecast(connected: Connected, window: Window, *, retry_rejected: bool) -> Preview:
    run, flow = connected.run, connected.flow
    to_create = flow.inspect()
    flow.start()
    found = forecast(run, flow, window, retry_rejected=retry_rejected)
    reading, writing = flow.source.estimate(found.read), flow.estimate(found.writes)
    notes = []
    if joins := found.moves["join"]:
        notes.append(
            f"{joins:,} contacts will join the list, which can fire Brevo's welcome automation."
        )
    return Preview(
        run.sync.id,
        found.read,
        found.writes,
        joins,
        found.moves["leave"],
        [Tally(*key, count) for key, count in found.outcomes.most_common()],
        reading[0] + writing.requests,
        reading[1] + writing.seconds,
        to_create,
        notes=notes,
        samples=[
            {"id": change.record.id} | {k: str(v) for k, v in flow.sample(change).items()}
            for change in found.samples
        ],
    )


def _consequences(old: Sync, new: Sync) -> list[str]:
    which = "order since the schedule's start" if new.rule.source == "orders" else "record"
    notes = [f"After publishing, the next scheduled run weighs every {which} again."]
    before, after = old.rule, new.rule
    if (
        isinstance(before, ContactRule)
        and isinstance(after, ContactRule)
        and before.list_id != after.list_id
    ):
        notes.append(f"List {before.list_id} keeps its members, and Tajo no longer updates it.")
    return notes
