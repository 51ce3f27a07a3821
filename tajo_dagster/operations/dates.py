"""A backfill's range, from dates as people type them."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from tajo_dagster.errors import UsageError
from tajo_dagster.store.attempts import Request
from tajo_dagster.store.cursors import Window

_SPELLING = "Write it as 2026-01-31, 2026-01-31 14:30 or 2026-01-31T14:30:00+01:00."
# Two defaults that differ in every part of the date show which parts were left out.
_DEFAULTS = [datetime.fromisoformat(day) for day in ("2001-01-01", "2002-03-03")]


def asked_range(request: Request, zone: str, now: datetime) -> Window:
    """From `since` up to, but not including, `until`."""
    since, until = (
        moment(name, text, ZoneInfo(zone)) if text and text.strip() else None
        for name, text in (("since", request.since), ("until", request.until))
    )
    if request.limit is not None and request.limit < 1:
        raise UsageError("limit must be 1 or more. Leave it out to send the whole range.")
    if request.everything and (since or until):
        raise UsageError("Both all and a date are given. Give one or the other.")
    if since and until and since >= until:
        raise UsageError(
            "The range is empty: it runs from since up to, but not including, until. "
            "For one day, give the next day as until."
        )
    if since and since > now:
        raise UsageError(f"since is in the future: the shop's clock says {now:%Y-%m-%d %H:%M} UTC.")
    return Window(since, until)


def describe(window: Window, zone: str) -> str:
    since, until = (
        time and f"{time.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S}"
        for time in (window.since, window.until)
    )
    end = f"up to, but not including, {until}" if until else "up to now"
    return f"Range: from {since or 'the beginning'} {end} ({zone})."


def moment(name: str, typed: str, zone: tzinfo) -> datetime:
    text = typed.strip()
    readings = _readings(text) if len(text) <= 60 and re.search(r"\d{4}", text) else []
    if not readings or not 1970 <= readings[0].year < 9000:
        raise UsageError(f"{name} is not a whole date with a four-digit year. {_SPELLING}")
    if len(readings) > 1:
        days = " or ".join(f"{reading:%Y-%m-%d}" for reading in readings)
        raise UsageError(f"{name} is ambiguous, as day and month can be swapped. Write {days}.")
    [time] = readings
    if time.tzinfo is None:
        time = time.replace(tzinfo=zone)
        is_midnight = not (time.hour or time.minute)
        if not is_midnight and time.utcoffset() != time.replace(fold=1).utcoffset():
            raise UsageError(
                f"{name} falls in the hour when the shop's clocks change. "
                f"Give its offset, as in {time.isoformat()}."
            )
    return time.astimezone(UTC)


def _readings(text: str) -> list[datetime]:
    # dateutil reads UTC+1 as an hour behind UTC.
    text = re.sub(r"(?i)\s*(UTC|GMT)(?=[+-])", "", text)
    orders = [False] if re.match(r"\d{4}", text) else [False, True]
    try:
        parsed = [
            [parser.parse(text, default=day, dayfirst=first, tzinfos=_zone) for day in _DEFAULTS]
            for first in orders
        ]
        return sorted({one for one, other in parsed if one == other})
    except (ValueError, OverflowError):
        return []


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise ValueError("an abbreviation such as CST names several zones")
    return None if offset is None else tz.tzoffset(None, offset)
