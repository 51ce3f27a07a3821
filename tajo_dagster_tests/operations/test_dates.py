from datetime import UTC, datetime

import pytest

from tajo_dagster.errors import UsageError
from tajo_dagster.operations.dates import asked_range
from tajo_dagster.store.attempts import Request

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def asked(**request):
    return asked_range(Request("person", **request), "America/New_York", NOW)


@pytest.mark.parametrize(
    ("typed", "utc"),
    [
        *(
            (day, "2026-01-31T05:00")
            for day in (
                "2026-01-31",
                " 2026/01/31 ",
                "20260131",
                "2026-1-31",
                "31.01.2026",
                "1/31/2026",
                "31 Jan 2026",
                "JANUARY 31, 2026",
            )
        ),
        ("2026-02-03", "2026-02-03T05:00"),
        ("3 Feb 2026", "2026-02-03T05:00"),
        ("03/03/2026", "2026-03-03T05:00"),
        ("2026-07-01 14:30", "2026-07-01T18:30"),
        ("2026-07-01t14:30:00z", "2026-07-01T14:30"),
        ("2026-07-01 14:30 UTC", "2026-07-01T14:30"),
        ("2026-07-01T14:30+02:00", "2026-07-01T12:30"),
        ("2026-07-01 14:30 GMT+2", "2026-07-01T12:30"),
    ],
)
def test_dates_as_people_type_them(typed, utc):
    assert asked(since=typed).since == datetime.fromisoformat(f"{utc}Z")


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ({"since": "02/03/2026"}, "Write 2026-02-03 or 2026-03-02"),
        *(
            ({"since": typed}, "Write it as 2026-01-31")
            for typed in (
                "yesterday",
                "2026",
                "2026-03",
                "31/01/26",
                "2026-02-30",
                "2026-31-01",
                "2026-01-31 10:00 CST",
                "0001-01-01",
                "9" * 5000,
            )
        ),
        ({"since": "2026-11-01 01:30"}, "clocks change"),
        ({"since": "2026-03-08 02:30"}, "clocks change"),
        ({"since": "2026-01-31", "until": "2026-01-31"}, "give the next day"),
        ({"since": "2027-06-01"}, "in the future"),
        ({"since": "2026-01-31", "everything": True}, "one or the other"),
        ({"limit": 0}, "1 or more"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_fix(request_, says):
    with pytest.raises(UsageError, match=says):
        asked(**request_)
