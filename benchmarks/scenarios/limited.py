"""Loads under the vendors' base limits. Set-up and checks run with the limits off."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from benchmarks import checks
from benchmarks.measuring import BenchmarkError, Cost
from benchmarks.report import Report
from benchmarks.scenarios.contacts import LARGE, first_load
from benchmarks.stand import CATEGORIES, CONTACTS, ORDERS, PRODUCTS, Stand, set_up
from tajo_dagster.brevo.limits import SCHEDULE_SHARE

# Brevo's base plan, and the most that one call carries.
CONTACT_CALLS_A_SECOND, OTHER_CALLS_AN_HOUR = 10, 100
CONTACTS_AN_IMPORT, CONTACTS_A_PAGE = 30_000, 1000
ORDERS_A_BATCH, ORDERS_A_PAGE = 1000, 100
HOUR = 3600
MOST_HOURS = 100

_IS_WAITING = "SELECT true FROM attempts WHERE state = 'due' AND due_at > now() + interval '1 min'"
_CONFIRMED = """SELECT count(*) FROM records JOIN ledgers ON ledger = ledgers.id
WHERE sync = %s AND outcome = 'confirmed'"""


def changed(report: Report) -> None:
    """200 changed contacts among 10,000, with 100 ms latency, against one call each."""
    count = report.scaled(200)
    name = f"{count:,} changed contacts, base limits, 100 ms"
    with set_up(customers=50 * count) as stand:
        stand.publish(CONTACTS)
        first_load(stand)
        with _changes(stand, count):
            tajo = report.cost(name, stand.load(CONTACTS))
        with _changes(stand, count) as since:
            peer, _ = stand.python("peers.one_call_each", since)
    report.cost(f"{name}: one call each", peer)
    checks.expect("the number of writes", (tajo.writes, peer.writes), (count, count))
    speed = peer.wall / tajo.wall
    report.judge(f"{name}: speed against one call each", speed, "at least", 4, "{:.2f}x")


def paced(report: Report) -> None:
    """1,000,000 customers, against the time that Brevo's limit needs for imports and read-back."""
    size = report.scaled(LARGE)
    name = f"{size:,} customers, base limits"
    with set_up(customers=size) as stand:
        stand.publish(CONTACTS)
        with _limits(stand):
            load = report.cost(f"{name}: first load", stand.load(CONTACTS))
        sent = checks.contacts(stand.shop)
    calls = math.ceil(sent / CONTACTS_AN_IMPORT) + math.ceil(sent / CONTACTS_A_PAGE)
    least = calls / CONTACT_CALLS_A_SECOND
    report.judge(
        f"{name}: share of the allowed speed", least / load.wall, "at least", 0.9, "{:.0%}"
    )
    _judge_throttling(report, name, load)
    report.notes.append(
        f"{name}: imports of {CONTACTS_AN_IMPORT:,} and a read-back in pages of "
        f"{CONTACTS_A_PAGE:,} take {calls} calls, or {least:.1f} s at {CONTACT_CALLS_A_SECOND} a "
        "second. Tajo's time includes its start and the export."
    )


def four_syncs(report: Report) -> None:
    """Four first loads at once on one account, sized to fit one hourly allowance."""
    sizes = {"customers": 20_000, "orders": 1000, "products": 300, "collections": 50}
    syncs = (CONTACTS, ORDERS, PRODUCTS, CATEGORIES)
    name = "Four syncs at once, base limits"
    with set_up(**{kind: report.scaled(size) for kind, size in sizes.items()}) as stand:
        for sync in syncs:
            stand.publish(sync)
        with _limits(stand), stand.metered() as cost:
            loads = [stand.start_load(sync) for sync in syncs]
            while not all(load.ended.wait(0.2) for load in loads):
                if stand.sql(_IS_WAITING):
                    raise BenchmarkError("The loads spent the hourly allowance. Lower the scale.")
                for load in loads:
                    load.sample()
            for load in loads:
                load.finish(cost)
        for check in (checks.contacts, checks.orders, checks.products, checks.categories):
            check(stand.shop)
    _judge_throttling(report, name, report.cost(name, cost))


def order_history(report: Report) -> None:
    """Orders confirmed per hourly allowance. The hours are skipped, not waited for."""
    size = max(10_000, report.scaled(25_000))  # fewer would not spend one allowance
    name = f"{size:,} past orders, base limits"
    with set_up(customers=size // 4, products=100, orders=size) as stand:
        stand.publish(CONTACTS)
        stand.load(CONTACTS)
        stand.publish(ORDERS)
        hours = confirmed = 0
        with _limits(stand), stand.metered() as cost:
            while _spends_an_allowance(stand, cost):
                hours, confirmed = hours + 1, stand.sql(_CONFIRMED, ORDERS)
                if hours > MOST_HOURS:
                    raise BenchmarkError(f"The backfill has not ended after {MOST_HOURS} hours.")
                _skip_an_hour(stand)
        checks.expect("the number of writes", cost.writes, checks.orders(stand.shop))
    if not hours:
        raise BenchmarkError("The backfill never had to wait, so it shows no hourly rate.")
    calls = OTHER_CALLS_AN_HOUR * (1 - SCHEDULE_SHARE)
    allowed = calls / (1 / ORDERS_A_BATCH + 1 / ORDERS_A_PAGE)
    share = confirmed / hours / allowed
    report.judge(f"{name}: share of the allowed speed", share, "at least", 0.9, "{:.0%}")
    _judge_throttling(report, name, report.cost(f"{name}, without the waits", cost))
    report.notes.append(
        f"{name}: {confirmed / hours:,.0f} confirmed per hourly allowance, over {hours} whole "
        f"ones. The {calls:.0f} calls that scheduled runs leave allow {allowed:,.0f} with a full "
        "read-back. Whenever the run began to wait, it was stopped, the sandbox's clock and "
        "Tajo's stored allowance were moved by an hour, and it was started again."
    )


@contextmanager
def _limits(stand: Stand, latency: float = 0) -> Iterator[None]:
    stand.shop.post("settings", limits=True, latency=latency)
    yield
    stand.shop.post("settings", limits=False, latency=0)


@contextmanager
def _changes(stand: Stand, count: int) -> Iterator[str]:
    """The block has to deliver `count` changes, made after the time that it is given."""
    since = datetime.fromisoformat(stand.next_tick()) - timedelta(minutes=1)
    stand.shop.post("change-customers", count=count)
    with _limits(stand, latency=0.1):
        yield since.isoformat(timespec="seconds")
    checks.contacts(stand.shop)


def _judge_throttling(report: Report, name: str, cost: Cost) -> None:
    share = cost.throttled / cost.requests
    report.judge(f"{name}: calls throttled", share, "under", 0.01, "{:.1%}")


def _spends_an_allowance(stand: Stand, cost: Cost) -> bool:
    """Run the backfill until it ends, or until it waits for the next hour."""
    backfill = stand.start_load(ORDERS)
    while not backfill.ended.wait(0.2):
        backfill.sample()
        if stand.sql(_IS_WAITING):
            backfill.interrupt()
            backfill.finish(cost, check=False)
            return True
    backfill.finish(cost)
    return False


def _skip_an_hour(stand: Stand) -> None:
    stand.shop.post("settings", advance=HOUR)
    stand.sql(
        "UPDATE paces SET free_at = free_at - interval '1h', reset_at = reset_at - interval '1h'"
    )
