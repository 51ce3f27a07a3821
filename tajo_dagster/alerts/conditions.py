"""When each alert holds. Pure functions: facts in, findings out."""

from datetime import UTC, datetime, timedelta
from statistics import median_low
from typing import Final, NamedTuple

from cronsim import CronSim

from tajo_dagster.alerts.facts import SyncFacts, WorkspaceFacts
from tajo_dagster.flows.contacts.reasons import BLOCK_REJECTED
from tajo_dagster.rules import Sync, duration_text
from tajo_dagster.shopify.client import API_RETIRES, API_VERSION

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
REJECTIONS = 10
VOLUME_FACTOR = 10
SURGE_RECORDS = 1000
SURGE_HISTORY_DAYS = 7
DROP_USUAL_RECORDS = 200
WHOLE_DAY = 0.8
SWEEP_OVERDUE = 2 * DAY
API_NOTICE = 90 * DAY
ROUTE_PATIENCE = timedelta(minutes=15)
_NO_CONSENT = "mailable_without_consent"


class Finding(NamedTuple):
    what: str
    since: datetime
    run_id: str | None = None  # the subject's last run if None
    key: str = ""


# An empty list ends an open alert. AS_BEFORE neither starts nor ends one: a sync that has
# stopped has not recovered.
Verdict = list[Finding] | None
AS_BEFORE: Final = None


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def empty_runs(facts: SyncFacts) -> Verdict:
    if not (sync := facts.active):
        return AS_BEFORE
    runs = facts.tally()
    had_records = any(tally.had_records for tally in facts.tallies.values())
    if sync.rule.source == "orders" or not had_records or runs.empty_runs < sync.policy.empty_runs:
        return []
    what = f"At least {sync.policy.empty_runs:,} successful runs in a row found zero records."
    return [Finding(what, runs.empty_since or facts.now, runs.run_id)]


def silence(facts: SyncFacts) -> Verdict:
    if not (sync := facts.active):
        return AS_BEFORE
    runs, limit = facts.tally(), sync.policy.silence_after
    if runs.succeeded_at and facts.now - runs.succeeded_at <= limit:
        return []
    is_loading = runs.first_at and not runs.succeeded_at and facts.now - runs.first_at <= limit
    # A threshold under an hour cannot wait for the hourly check.
    is_time = facts.may_start_silence or limit < HOUR
    if is_loading or not is_time or facts.now < _first_run_due(sync, facts.published.published_at):
        return AS_BEFORE
    if runs.succeeded_at:
        what = f"No scheduled run has succeeded for over {duration_text(limit)}."
    else:
        what = "It is published, but no scheduled run has ever succeeded."
    since = runs.succeeded_at or runs.first_at or facts.published.published_at
    return [Finding(what, since, runs.run_id)]


def _first_run_due(sync: Sync, published_at: datetime) -> datetime:
    tick = next(CronSim(sync.policy.schedule, published_at.astimezone(UTC)))
    return min(tick + HOUR, published_at + sync.policy.silence_after)


def workspace_silence(facts: WorkspaceFacts) -> Verdict:
    verdicts = {sync.id: silence(sync) for sync in facts.syncs if sync.active}
    if [] in verdicts.values():
        return []
    # A lone sync's own alert says it all.
    if len(verdicts) < 2 or AS_BEFORE in verdicts.values():
        return AS_BEFORE
    since = max(found.since for verdict in verdicts.values() for found in verdict or ())
    return [Finding(f"Every active sync is silent: {', '.join(verdicts)}.", since)]


def self_paused(facts: SyncFacts) -> Verdict:
    published = facts.published
    if published.paused_by != "failures":
        return AS_BEFORE if published.paused_by else []
    what = f"It paused itself after {published.failures} failed runs. Last error: "
    last = max(
        (facts.tally(kind) for kind in ("scheduled", "person")),
        key=lambda tally: tally.failed_at.timestamp() if tally.failed_at else 0,
    )
    return [Finding(f"{what}{published.last_error}", published.changed_at, last.failed_run)]


def paused(facts: SyncFacts) -> Verdict:
    if facts.published.paused_by != "person":
        return []
    return [Finding("A person paused it.", facts.published.changed_at)]


def ready_to_resume(facts: SyncFacts) -> Verdict:
    if not facts.reachable_at:
        return []
    what = "Its connections work again: Shopify and Brevo both answered a read. No write was tried."
    return [Finding(what, facts.reachable_at)]


def invalid_publication(facts: SyncFacts) -> Verdict:
    if facts.published.paused_by == "person":
        return AS_BEFORE
    if facts.is_broken:
        # The fault's own text may quote the file.
        what = "Its workspace file has a fault. tajo doctor names the line."
    elif facts.sync is None:
        what = "Its workspace file is gone, or no longer defines it."
    elif facts.sync.digest != facts.published.digest:
        what = "It was edited after it was published, so it is a draft again."
    else:
        what = facts.published.invalid or ""
    return [Finding(what, facts.now)] if what else []


def run_failed(facts: SyncFacts) -> Verdict:
    by_person = _failed(facts, "person", "A run that a person started", unless_since="scheduled")
    return _unless_short_read(facts, _failed(facts, "scheduled", "A scheduled run") + by_person)


def withdrawals_failed(facts: SyncFacts) -> Verdict:
    return _failed(facts, "withdrawals", "The run for unsubscribes", unless_since="scheduled")


def sweep_failed(facts: SyncFacts) -> Verdict:
    failed_at, repaired_at = facts.tally("sweep").failed_at, facts.tally("reconcile").swept_at
    found = _failed(facts, "reconcile", "A reconciliation", unless_since="sweep")
    if not (failed_at and repaired_at and repaired_at > failed_at):
        found = _failed(facts, "sweep", "The daily sweep") + found
    return _unless_short_read(facts, found)


def _failed(facts: SyncFacts, kind: str, name: str, unless_since: str = "") -> list[Finding]:
    runs = facts.tally(kind)
    if not runs.failing_since or not runs.failed_at:
        return []
    if _succeeded_since(facts, unless_since or kind, runs.failed_at):
        return []
    what = f"{name} failed, with no attempt left. {runs.failure}"
    return [Finding(what, runs.failing_since, runs.failed_run)]


def _unless_short_read(facts: SyncFacts, failures: list[Finding]) -> Verdict:
    """The first failure that has no alert of its own."""
    others = [found for found in failures if f"tajo release {facts.id} read-" not in found.what]
    return AS_BEFORE if failures and not others else others[:1]


def _succeeded_since(facts: SyncFacts, kind: str, time: datetime) -> bool:
    succeeded_at = facts.tally(kind).succeeded_at
    return succeeded_at is not None and succeeded_at > time


def unreadable(facts: SyncFacts) -> Verdict:
    # Only these two cursors are sure to be read again. The schedule speaks for the others.
    holds = [
        hold
        for hold in facts.holds
        if hold.kind == "read"
        and (
            hold.cursor in ("scheduled", "sweep")
            or not _succeeded_since(facts, "scheduled", hold.created_at)
        )
    ]
    if not holds:
        return []
    named = ", ".join(f"{hold.records:,} short (hold {hold.name})" for hold in holds)
    what = f"Shopify was unreadable: it returned fewer records than its own count shows, {named}."
    return [Finding(what, holds[0].created_at)]


def held_changes(facts: SyncFacts) -> Verdict:
    return [
        Finding(
            f"{hold.records:,} contacts would {hold.kind} the list, more than max_change allows. "
            f"They wait under the hold {hold.name}.",
            hold.created_at,
            key=hold.name,
        )
        for hold in facts.holds
        if hold.kind != "read"
    ]


def rejections(facts: SyncFacts) -> Verdict:
    standing = sum(group.records for group in facts.rejections)
    if min(standing, sum(tally.rejected for tally in facts.tallies.values())) < REJECTIONS:
        return []
    reasons = ", ".join(f"{group.records:,} {group.reason}" for group in facts.rejections[:3])
    what = f"{standing:,} records were rejected, a tenth or more of recent writes: {reasons}."
    return [Finding(what, min(group.since for group in facts.rejections))]


def volume_surge(facts: SyncFacts) -> Verdict:
    if not facts.active:
        return AS_BEFORE
    per_day = {day.ago: day.records / max(1, day.covered) for day in facts.days}
    history = [records for ago, records in per_day.items() if ago > 1]
    recent = max(per_day.get(0, 0), per_day.get(1, 0))
    if len(history) < SURGE_HISTORY_DAYS:
        return []
    if recent < max(SURGE_RECORDS, VOLUME_FACTOR * max(history)):
        return []
    what = f"{recent:,.0f} records changed in a day. The most before that was {max(history):,.0f}."
    return [Finding(what, facts.now, facts.tally().run_id)]


def volume_drop(facts: SyncFacts) -> Verdict:
    whole = {day.ago: day.records / day.covered for day in facts.days if day.covered >= WHOLE_DAY}
    same_weekday = [records for ago, records in whole.items() if ago > 1 and ago % 7 == 1]
    if not facts.active or 1 not in whole or len(same_weekday) < 2:
        return AS_BEFORE
    usual = median_low(same_weekday)
    today = sum(day.records for day in facts.days if day.ago == 0)
    if usual and max(today, whole[1]) * VOLUME_FACTOR >= usual:
        return []
    if usual < DROP_USUAL_RECORDS:
        return AS_BEFORE
    what = f"{whole[1]:,.0f} records changed yesterday. That weekday usually has {usual:,.0f}."
    midnight = facts.now.replace(hour=0, minute=0, second=0, microsecond=0)
    return [Finding(what, midnight - DAY, facts.tally().run_id)]


def differences(facts: SyncFacts) -> Verdict:
    return _compared(facts, without_consent=False)


def mailable_without_consent(facts: SyncFacts) -> Verdict:
    for group in facts.rejections:
        if group.reason == BLOCK_REJECTED:
            return [Finding(f"Brevo would not block {group.records:,} contacts.", group.since)]
    return _compared(facts, without_consent=True)


def _compared(facts: SyncFacts, *, without_consent: bool) -> Verdict:
    comparisons = {t.compared_at: t for t in facts.tallies.values() if t.compared_at}
    if not comparisons:
        return []
    last = comparisons[at := max(comparisons)]
    found = ", ".join(
        f"{records:,} {kind.replace('_', ' ')}"
        for kind, records in sorted((last.differences or {}).items())
        if (kind == _NO_CONSENT) == without_consent
    )
    return (
        [Finding(f"Comparing Shopify and Brevo found {found}.", at, last.run_id)] if found else []
    )


def sweep_overdue(facts: SyncFacts) -> Verdict:
    tallies, published_at = facts.tallies.values(), facts.published.published_at
    swept_at = max((tally.swept_at for tally in tallies if tally.swept_at), default=None)
    if swept_at and facts.now - swept_at <= SWEEP_OVERDUE:
        return []
    since = swept_at or min([published_at, *(t.first_at for t in tallies if t.first_at)])
    had_its_chance = facts.now - published_at > DAY + HOUR
    if not facts.active or not had_its_chance or facts.now - since <= SWEEP_OVERDUE:
        return AS_BEFORE
    what = f"No sweep has reached its end for over {duration_text(SWEEP_OVERDUE)}."
    return [Finding(what, since, facts.tally("sweep").run_id)]


def api_retirement(facts: WorkspaceFacts) -> Verdict:
    if facts.now < API_RETIRES - API_NOTICE:
        return []
    what = f"Tajo uses Shopify's API version {API_VERSION}, whose end is {moment(API_RETIRES)}."
    return [Finding(what, API_RETIRES - API_NOTICE)]


def dead_route(facts: WorkspaceFacts) -> Verdict:
    return [
        Finding(f"The alert route {route} is not taking messages.", since, key=route)
        for route, since in facts.failing_routes.items()
        if facts.now - since > ROUTE_PATIENCE
    ]
