"""Why one record is, or is not, in Brevo. No line holds personal data."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from tajo_dagster.engine import windows
from tajo_dagster.engine.diff import diff
from tajo_dagster.engine.flow import Change
from tajo_dagster.errors import TajoError, UsageError
from tajo_dagster.operations.reports import in_plain_words, reasons_of
from tajo_dagster.operations.services import Connected, Services, connect
from tajo_dagster.operations.state import published_ledger
from tajo_dagster.operations.status import status
from tajo_dagster.rules import Sync
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.records import CONFIRMED, HELD, Ledger, Record
from tajo_dagster.store.syncs import published

_ID = re.compile(
    r"(?:gid://shopify/(?P<type>\w+)/|\S*/(?P<path>[a-z]+)/|')?(?P<id>\d{1,20})(?:[/?#]\S*)?",
    re.ASCII,
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_RESOURCES = {"productvariant": "products", "variants": "products"}


def explain(services: Services, sync_id: str, who: str) -> list[str]:
    """`who` is a Shopify id, a GID, the record's address in Shopify's admin, or an email."""
    sync = services.sync(sync_id)
    wanted = _wanted(sync, who)
    stopped = status(services.database, sync_id, sync).stopped_because
    lines = [stopped] if stopped else []
    found: list[str] = []
    try:
        with connect(services, sync, Request("scheduled")) as connected:
            found.extend(_live(connected, wanted))  # keeps the lines that came before an error
    except TajoError as error:
        if not (found := found or _remembered(services, sync, wanted)):
            raise
        found.append(f"Shopify and Brevo could not be compared just now. {error}")
    return lines + found


def _remembered(services: Services, sync: Sync, wanted: str) -> list[str]:
    under = published(services.database, sync.id)
    ledger = under and published_ledger(services.database, under)
    if not ledger or not (stored := ledger.load([wanted]).get(wanted)):
        return []
    return [_title(sync, stored, wanted), *_history(sync, ledger, stored)]


def _wanted(sync: Sync, who: str) -> str:
    """A record's id, or a lower-case email."""
    text, source = who.strip()[:500], sync.rule.source
    if source == "customers" and _EMAIL.fullmatch(text) and "://" not in text:
        return text.lower()
    if found := _ID.fullmatch(text):
        kind = (found["type"] or found["path"] or source).lower()
        if _RESOURCES.get(kind, kind.removesuffix("s") + "s") == source:
            return found["id"]
    raise UsageError(
        f"That names none of the {source} that {sync.id} reads. Open the {_noun(sync)} in "
        "Shopify's admin and give the page's address, or the number at its end."
    )


def _noun(sync: Sync) -> str:
    return sync.rule.source.removesuffix("s")


def _live(connected: Connected, wanted: str) -> Iterator[str]:
    ids = _with_address(connected, wanted) if "@" in wanted else [wanted]
    if not ids:
        yield "No customer in Shopify has that address, and Tajo has read none that had it."
        yield "Next: check the spelling, or give the customer's id."
    for record_id in ids:
        yield from _one(connected, record_id)


def _one(connected: Connected, record_id: str) -> Iterator[str]:
    run, flow = connected.run, connected.flow
    stored = run.ledger.load([record_id]).get(record_id)
    items = flow.source.fetch([stored.parent if stored and stored.parent else record_id])
    changes = flow.assess(items) if items else flow.gone([stored] if stored else [])
    change = next((it for it in changes if it.record.id == record_id), None)
    yield _title(run.sync, stored, record_id)
    if not items or change is None:
        yield from _absent(connected)
    if change is None:
        yield from _history(run.sync, run.ledger, stored)
        yield "Next: check the id, and that it belongs to this shop."
        return
    change.stored = stored
    pending = diff(run.ledger, [change]).changed
    yield from _history(run.sync, run.ledger, stored)
    if items and (evidence := _consent(change.record)):
        yield f"Shopify shows now: {evidence}."
    flow.start()
    yield flow.look(change)
    flow.plan(pending)
    yield from _outlook(connected, change, bool(pending), items)


def _title(sync: Sync, stored: Record | None, record_id: str) -> str:
    if stored and stored.parent:
        return f"Variant {record_id} of {_noun(sync)} {stored.parent}"
    return f"{_noun(sync).capitalize()} {record_id}"


def _with_address(connected: Connected, email: str) -> list[str]:
    run, flow = connected.run, connected.flow
    assert isinstance(flow.source, ShopifySource)
    identity = run.account.hash(email.encode())
    found = [c.record for c in flow.assess(flow.source.find(email))]
    ids = [record.id for record in found if record.identity == identity]
    return list(dict.fromkeys(ids + run.ledger.column("contacts.by_identity", identity=identity)))


def _absent(connected: Connected) -> Iterator[str]:
    noun = _noun(connected.run.sync)
    yield f"Shopify shows no {noun} with this id."
    if noun == "product":
        yield "For a variant that Tajo has not read, give its product."
    if since := connected.flow.visible_since():
        yield f"Without the scope read_all_orders, Shopify hides orders before {since:%Y-%m-%d}."


def _history(sync: Sync, ledger: Ledger, stored: Record | None) -> Iterator[str]:
    if stored is None:
        yield "No run has settled it yet."
        return
    outcome = stored.outcome.replace("_", " ")
    text = f"Last outcome: {outcome}, for the version of {_time(stored.version)}"
    for digest, at in ledger.database.rows("syncs.publication", id=stored.publication):
        text += f", under the rule {digest[:8]} published at {_time(at)}"
    yield f"{text}."
    if stored.reason or stored.outcome != CONFIRMED:
        yield in_plain_words(reasons_of(sync.rule.source), stored.outcome, stored.reason).why
    if evidence := _consent(stored):
        yield f"That rested on: {evidence}."


def _consent(record: Record) -> str | None:
    if not record.consent:
        return None
    level = f" ({record.opt_in})" if record.opt_in else ""
    since = f" since {_time(record.consent_at)}" if record.consent_at else ", with no date"
    return f"email consent {record.consent}{level}{since}"


def _outlook(
    connected: Connected, change: Change, is_pending: bool, items: Sequence[Any]
) -> Iterator[str]:
    run, flow, stored = connected.run, connected.flow, change.stored
    sync, record = run.sync.id, change.record if is_pending or not stored else stored
    floor = windows.schedule_scope(run, flow).since
    is_unstarted = run.ledger.schedule_start is None
    if stored and stored.outcome == HELD and stored.hold and (change.action or not is_pending):
        yield f"Next: if the change is intended, run tajo release {sync} {stored.hold}."
    elif change.action and not items:
        yield f"Next: the daily sweep acts on that ({change.action}). Or now: tajo sweep {sync}"
    elif change.action and floor and (is_unstarted or items[0].updated_at < floor):
        since = items[0].created_at.astimezone(UTC)
        until = since + timedelta(seconds=1)
        yield (
            "Next: it is older than the schedule, which sends no past orders. To send it: "
            f"tajo run {sync} --since {since:%Y-%m-%dT%H:%M:%SZ} --until {until:%Y-%m-%dT%H:%M:%SZ}"
        )
    elif change.action:
        yield (
            f"Next: the next run that reads it writes it to Brevo ({change.action}). If the "
            f"schedule has passed it by, tajo sweep {sync} reads everything."
        )
    elif record.reason or record.outcome != CONFIRMED:
        why, next_step = in_plain_words(flow.reasons, record.outcome, record.reason)
        if not stored or stored.reason != record.reason:
            yield f"As it stands: {record.outcome}. {why}"
        yield f"Next: {next_step}"
    else:
        yield (
            "Next: nothing, as Tajo has sent this version. If Brevo shows something else, "
            f"run tajo reconcile {sync} --repair."
        )


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
