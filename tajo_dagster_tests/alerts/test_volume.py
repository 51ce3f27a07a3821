"""Volume is judged against the sync's own history, and a healthy shop raises no alarm."""

import random
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tajo_dagster.alerts import conditions
from tajo_dagster.alerts.facts import Day, Tally
from tajo_dagster.sandbox import Activity
from tajo_dagster_tests.alerts.watching import age


def remember(tajo, records, days=range(2, 30)):
    tajo.sql(
        "INSERT INTO volumes SELECT %(ledger)s, current_date - ago, %(records)s, '1 day' "
        "FROM unnest(%(days)s) AS ago",
        ledger=tajo.ledger().id,
        records=records,
        days=list(days),
    )


def test_a_surge_alerts_until_it_has_passed(tajo, box, watch):
    tajo.publish(policy={"max_change": None})
    tajo.run()
    remember(tajo, 50)
    for _ in range(1100):
        box.shop.add_customer()
    tajo.run()
    assert watch.news() == ["+volume-surge"]
    assert "1,100 records changed in a day. The most before that was 50." in watch.last
    age(tajo, "2 days")
    tajo.run()
    tajo.sweep()
    assert watch.news() == ["-volume-surge"]


@pytest.mark.sandbox(customers=1500)
def test_loads_and_rule_changes_are_no_surge_even_when_a_budget_spreads_them(tajo, watch):
    for fields in ({"FIRSTNAME": "first_name"}, {"LASTNAME": "last_name"}):
        tajo.publish(fields=fields, policy={"max_writes": 700})
        assert "budget" in tajo.run().message
        assert "budget" not in tajo.run().message
    tajo.run()
    assert tajo.sql("SELECT records FROM volumes") == [(0,)]
    remember(tajo, 5)
    assert watch.news() == []


def test_a_drop_alerts_until_records_come_again(tajo, box, watch, loaded):
    remember(tajo, 250)
    remember(tajo, 3, days=[1])
    assert watch.news() == ["+volume-drop"]
    for _ in range(30):
        box.shop.add_customer()
    tajo.run()
    assert watch.news() == ["-volume-drop"]


def verdicts(days):
    facts = SimpleNamespace(active=True, days=days, now=datetime.now(UTC), tally=Tally)
    return bool(conditions.volume_surge(facts)), bool(conditions.volume_drop(facts))


def test_a_thousand_healthy_histories_raise_no_alarm_and_each_would_show_a_fault():
    draw = random.Random(5)
    for _ in range(1000):
        size, weekend = 10 ** draw.uniform(0, 5), draw.choice([0, 0.3, 1, 2])
        saturday, known = draw.randrange(7), draw.randrange(1, 30)
        days = [
            Day(
                ago,
                round(
                    size
                    * (weekend if (ago - saturday) % 7 < 2 else 1)
                    * draw.uniform(0.6, 1.5)
                    * draw.choice([1] * 9 + [3])  # a sale
                    * (covered := draw.random() if ago in (0, known) else 1)
                ),
                covered,
            )
            for ago in range(known + 1)
        ]
        assert verdicts(days) == (False, False), days
        if known > 15 and size > 2000 and weekend:
            assert verdicts([Day(0, round(size * 100), 0.5), *days[1:]])[0]
            assert verdicts([Day(0, 0, 0.5), Day(1, 0, 1), *days[2:]])[1]


def test_catching_up_after_a_gap_is_no_surge_and_half_a_day_is_no_drop():
    history = [Day(ago, 500, 1) for ago in range(14, 30)]
    assert verdicts([Day(0, 7000, 14), *history]) == (False, False)
    assert verdicts([Day(1, 5, 0.3), *history]) == (False, False)


@pytest.mark.sandbox(customers=20, products=5, collections=2, orders=5)
def test_a_busy_shop_with_lag_and_lulls_raises_no_alarm(tajo, box, watch):
    box.shop.quirks.search_lag = 60
    box.clock.advance(minutes=5)
    tajo.publish()
    activity = Activity(box, seed=3)
    for changes in (8, 0, 0, 0, 20, 1, 0, 5):
        for _ in range(changes):
            activity.step()
        box.clock.advance(seconds=30)
        tajo.run()
        assert watch.once().open == []
        age(tajo, "00:15")
        box.clock.advance(minutes=15)
