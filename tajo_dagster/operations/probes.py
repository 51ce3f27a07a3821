"""Read-only probes of vendor behaviour that Tajo relies on, and that is not documented well."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.brevo.contacts import Contacts
from tajo_dagster.errors import StopError
from tajo_dagster.operations.findings import Checked, Finding, check
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.cursors import Window

# Past any rounding of a filter to whole days.
_AHEAD = timedelta(days=3)
_REPORT = "Check for a proxy that alters requests, or else report it."


def probe_shopify(source: ShopifySource[Any]) -> Checked:
    return check(f"Shopify's {source.resource.root} search", _search, source)


def probe_brevo(brevo: Brevo) -> Iterator[Checked]:
    yield check("Brevo's clock", _clock, brevo)
    yield check("Brevo's limits", _limits, brevo)
    yield check("Brevo's contact list", _contact_list, brevo)


def _search(source: ShopifySource[Any]) -> Finding:
    total, newest = source.evidence(Window())
    if not newest:
        return Finding("skipped", "The shop has none to probe with.")
    if source.size(Window(since=source.now() + _AHEAD)):
        return Finding("failed", f"It ignores the time filter, so runs would read all. {_REPORT}")
    times = [item.updated_at for item in newest]
    if times != sorted(times, reverse=True):
        return Finding("warning", "It is out of order, perhaps for a recent edit. Try again.")
    if total > 1 and source.count_among([newest[-1].id], Window()) > 1:
        return Finding("warning", "Its count ignores ids, which makes the witness less exact.")
    if not source.fetch([item.id for item in newest[:3]]):
        return Finding("failed", f"Its records are not found by id, as if deleted. {_REPORT}")
    return Finding("ok", f"Counts exactly ({total:,}), filters by time, sorts, and finds by id.")


def _clock(brevo: Brevo) -> Finding:
    return Finding("ok", f"Its Date header says {brevo.http.now():%Y-%m-%d %H:%M:%S} UTC.")


def _limits(brevo: Brevo) -> Finding:
    if (spare := brevo.limits.spare()) is None:
        return Finding(
            "warning",
            "Its reply had no x-sib-ratelimit headers, so Tajo cannot keep a share of the hourly "
            "allowance for the schedule. Check for a proxy that strips them.",
        )
    return Finding("ok", f"Its headers leave {spare:,} calls of the hourly allowance.")


def _contact_list(brevo: Brevo) -> Finding:
    api = Contacts(brevo)
    first = api.page(limit=2)
    if len(first.contacts) < 2:
        return Finding("skipped", "It has too few contacts to probe with. Try again once loaded.")
    second = first.contacts[1].id
    if [contact.id for contact in api.by_ids([second])] != [second]:
        return Finding("failed", f"It ignores ids, by which Tajo confirms writes. {_REPORT}")
    if api.count(brevo.http.now() + _AHEAD):
        return Finding("failed", f"It ignores modifiedSince, so runs would read all. {_REPORT}")
    if not _reaches(api, first.count - 2):
        return Finding(
            "failed",
            f"Its pages end before row {first.count:,}, so Tajo cannot see every opt-out. "
            "Ask Brevo's support about the account's paging limit.",
        )
    return Finding("ok", f"Honours ids and modifiedSince, and pages to row {first.count:,}.")


def _reaches(api: Contacts, offset: int) -> bool:
    try:
        return bool(api.page(offset=offset, limit=2).contacts)
    except StopError:
        return False
