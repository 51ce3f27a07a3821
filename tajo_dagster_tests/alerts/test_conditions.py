"""Each alert starts once and ends once at a webhook, driven by real runs."""

from datetime import UTC, datetime, timedelta

import pytest

from tajo_dagster.alerts import conditions
from tajo_dagster.alerts.judging import is_hourly_check_due, judge
from tajo_dagster.operations import lifecycle
from tajo_dagster.operations.runs import work
from tajo_dagster.store.attempts import Attempts
from tajo_dagster_tests.alerts.watching import age
from tajo_dagster_tests.harness import CONTACTS, wait_until

pytestmark = pytest.mark.sandbox(customers=3, products=2, orders=2)
PRODUCTS, ORDERS = "acme/products", "acme/orders"


def release(tajo):
    [(name, *_)] = tajo.ledger().rows("holds.open")
    lifecycle.release(tajo.services, CONTACTS, name, "test")
    return name


def test_the_tenth_empty_run_warns_even_after_pruning(tajo, box, watch, loaded):
    for _ in range(9):
        tajo.run()
    tajo.run(kind="person")
    assert watch.news() == []
    tajo.sql("DELETE FROM attempts")
    tajo.run()
    assert watch.news() == ["+zero-records"]
    tajo.run()
    assert watch.news() == []
    box.shop.add_customer()
    tajo.run()
    assert watch.news() == ["-zero-records"]


def test_empty_orders_do_not_warn(tajo, box, watch):
    tajo.publish(ORDERS, policy={"empty_runs": 1})
    tajo.run(ORDERS)
    box.shop.add_order(box.shop.customers[0])
    assert tajo.run(ORDERS).counts["new"] == 1
    tajo.run(ORDERS)
    assert watch.news() == []


@pytest.mark.sandbox
def test_a_sync_that_never_had_records_does_not_warn(tajo, watch):
    tajo.publish(policy={"empty_runs": 1})
    tajo.run()
    tajo.run()
    assert watch.news() == []


def test_the_slices_of_a_chain_are_one_run(tajo, watch, loaded):
    tajo.edit(policy={"empty_runs": 1})
    attempts = Attempts(tajo.database)
    following = attempts.finish(tajo.ticket().id, "continues", "", counts={"new": 5})
    following = attempts.finish(following.ticket, "continues", "", counts={"new": 0})
    assert work(tajo.services, attempts.get(following.ticket)).counts["new"] == 0
    assert watch.news() == []
    tajo.run()
    assert watch.news() == ["+zero-records"]


def test_only_a_scheduled_success_ends_silence(tajo, watch, loaded):
    age(tajo, "23:50")
    assert watch.news() == []
    age(tajo, "00:20")
    assert watch.news() == ["+silence"]
    tajo.run(kind="person")
    tajo.sweep()
    tajo.publish()
    assert watch.news() == []
    lifecycle.pause(tajo.services, CONTACTS)
    assert watch.news() == ["+paused"]
    tajo.publish()
    tajo.run()
    assert watch.news() == ["-paused", "-silence"]


def test_a_healthy_sync_hides_no_silent_one_and_never_having_run_counts(tajo, watch, loaded):
    tajo.publish(PRODUCTS)
    assert watch.news() == []
    age(tajo, "01:20")
    assert watch.news() == [f"+silence {PRODUCTS}"]
    assert "has ever succeeded" in watch.last
    age(tajo, "1 day")
    assert watch.news() == ["+silence", "+workspace-silence acme"]
    assert "/assets/acme/contacts?view=checks&checkDetail=silence" in watch.last
    tajo.run()
    assert watch.news() == ["-silence", "-workspace-silence acme"]


def test_a_resumed_sync_gets_time_for_its_first_tick(tajo, watch, loaded):
    lifecycle.pause(tajo.services, CONTACTS)
    age(tajo, "5 days")
    assert watch.news() == ["+paused"]
    assert "unsubscribes included" in watch.last
    tajo.publish()
    assert watch.news() == ["-paused"]
    age(tajo, "01:20")
    assert watch.news() == ["+silence"]


@pytest.mark.parametrize(
    ("last", "now", "is_due"),
    [
        ("09:50", "10:12", False),
        ("10:12", "10:13", True),
        ("10:13", "10:59", False),
        ("10:12", "11:05", True),
    ],
)
def test_the_hourly_check_is_at_13_past_and_catches_up(last, now, is_due):
    last, now = (datetime.fromisoformat(f"2027-01-01 {time}Z") for time in (last, now))
    assert is_hourly_check_due(now, last) == is_due


def test_the_sensor_starts_silence_hourly_and_ends_it_at_once(tajo, watch, loaded):
    age(tajo, "25:00")
    tajo.sql("UPDATE watches SET at = now() + interval '1 hour'")
    assert not judge(tajo.database, tajo.folder, ["silence"], hourly=True).started
    age(tajo, "01:00")
    assert judge(tajo.database, tajo.folder, ["silence"], hourly=True).started
    tajo.run()
    assert judge(tajo.database, tajo.folder, ["silence"], hourly=True).ended


def test_a_lasting_fault_is_told_before_the_pause_and_a_person_resumes(tajo, box, watch, loaded):
    tajo.edit(policy={"pause_after": 2, "retry_waits": ["1s"]})
    box.faults.switch("bad-key")
    first = work(tajo.services, tajo.ticket(queued=True), "run-1")
    assert watch.news() == []
    work(tajo.services, Attempts(tajo.database).get(first.next.ticket), "run-2")
    assert watch.news() == ["+run-failed"]
    assert "Run: http://127.0.0.1:3000/runs/run-2" in watch.last
    tajo.attempt()
    assert watch.news() == ["+self-paused"]
    assert "Severity: critical" in watch.last

    box.faults.clear()
    age(tajo, "00:20")
    tajo.sql("UPDATE probes SET at = now()")
    box.requests.clear()
    assert watch.news() == []
    assert not box.requests
    age(tajo, "00:20")
    mark = tajo.mark()
    assert watch.news() == ["+ready-to-resume"]
    assert (tajo.published().paused_by, tajo.writes(mark)) == ("failures", [])
    tajo.publish()
    assert watch.news() == ["-ready-to-resume", "-self-paused"]
    tajo.run()
    assert watch.news() == ["-run-failed"]


@pytest.mark.parametrize(
    ("sync", "fault"), [(ORDERS, "bad-key"), (PRODUCTS, "bad-key"), (PRODUCTS, "shopify-empty")]
)
def test_a_sync_is_not_called_ready_while_its_fault_lasts(tajo, box, watch, sync, fault):
    tajo.publish(sync, policy={"pause_after": 1})
    Attempts(tajo.database).finish(tajo.ticket(sync).id, "failed", "It failed.")
    box.faults.switch(fault)
    assert watch.news() == [f"+run-failed {sync}", f"+self-paused {sync}"]
    box.faults.clear()
    age(tajo, "00:20")
    assert watch.news() == [f"+ready-to-resume {sync}"]


def test_a_vendor_that_hangs_is_probed_after_the_alerts_are_out(tajo, box, watch, hook, loaded):
    tajo.edit(policy={"pause_after": 1})
    box.faults.switch("shopify-down")
    tajo.attempt()
    told = []
    box.faults.add("shopify", before=lambda _: told.append(hook.told()))
    watch.once()
    assert told == [[f"+run-failed {CONTACTS}", f"+self-paused {CONTACTS}"]]


@pytest.mark.parametrize(
    ("kind", "name", "ended_by"),
    [
        ("person", "run-failed", "scheduled"),
        ("withdrawals", "withdrawals-failed", "withdrawals"),
        ("withdrawals", "withdrawals-failed", "scheduled"),
        ("sweep", "sweep-failed", "sweep"),
        ("reconcile", "sweep-failed", "sweep"),
    ],
)
def test_every_kind_of_run_alerts_when_it_fails(tajo, box, watch, loaded, kind, name, ended_by):
    box.faults.switch("shopify-down")
    tajo.attempt(kind=kind)
    assert watch.news() == [f"+{name}"]
    box.faults.clear()
    tajo.run(kind=ended_by)
    assert watch.news() == [f"-{name}"]


def test_a_killed_worker_is_noticed_without_a_daemon(tajo, box, watch, loaded):
    stall = box.faults.add("shopify", before=lambda _: worker.kill(), times=1)
    with tajo.spawn() as worker:
        worker.wait()
    assert stall.hits
    wait_until(lambda: not tajo.database.value("leases.is_held", sync=CONTACTS))
    assert watch.news() == ["+run-failed"]
    assert "worker died" in watch.last


@pytest.mark.parametrize("is_released", [False, True])
def test_a_short_read_alerts_once_with_its_hold(tajo, box, watch, loaded, is_released):
    box.faults.add("shopify", count_off_by=2)
    work(tajo.services, tajo.ticket(queued=True))
    assert watch.news() == ["+unreadable-read"]
    assert tajo.ledger().rows("holds.open")[0][0] in watch.last
    tajo.attempt()
    assert watch.news() == []
    if is_released:
        release(tajo)
    else:
        box.faults.clear()
        tajo.run()
    assert watch.news() == ["-unreadable-read"]


def test_one_fault_after_another_is_no_recovery(tajo, box, watch, loaded):
    box.faults.switch("shopify-down")
    tajo.attempt()
    assert watch.news() == ["+run-failed"]
    box.faults.clear()
    box.faults.switch("shopify-empty")
    box.shop.add_customer()
    tajo.attempt()
    assert watch.news() == ["+unreadable-read"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda tajo: tajo.edit(list_id=8), "was edited"),
        (lambda tajo: (tajo.folder / "acme.yaml").write_text("a@example.com: ["), "has a fault"),
        (lambda tajo: (tajo.folder / "acme.yaml").unlink(), "is gone"),
    ],
    ids=["edited", "broken", "gone"],
)
def test_an_invalid_publication_reaches_the_published_routes(tajo, watch, loaded, change, said):
    change(tajo)
    assert watch.news() == ["+invalid-publication"]
    assert said in watch.last
    assert "example.com" not in watch.last
    tajo.edit(list_id=7)
    assert watch.news() == ["-invalid-publication"]


def test_a_key_for_another_account_alerts(tajo, box, watch, loaded):
    tajo.setenv("ACME_BREVO_KEY", box.add_brevo_account().api_key)
    tajo.attempt()
    assert watch.news() == ["+invalid-publication"]
    assert "another Brevo account" in watch.last
    tajo.setenv("ACME_BREVO_KEY", box.brevo_key)
    tajo.run()
    assert watch.news() == ["-invalid-publication"]


def test_retiring_a_sync_ends_its_alerts(tajo, watch, loaded):
    (tajo.folder / "acme.yaml").unlink()
    assert watch.news() == ["+invalid-publication"]
    lifecycle.pause(tajo.services, CONTACTS)
    assert watch.news() == ["-invalid-publication"]
    assert "retired" in watch.last


def test_a_hold_alerts_until_it_is_released(tajo, box, watch, loaded):
    for _ in range(510):
        box.shop.add_customer()
    tajo.run()
    assert watch.news() == ["+held-changes"]
    assert f"tajo release {CONTACTS} {release(tajo)}" in watch.last
    assert watch.news() == ["-held-changes"]


@pytest.mark.parametrize(
    ("good", "bad", "news"), [(0, 9, []), (120, 10, []), (5, 10, ["+rejections"])]
)
def test_rejections_alert_by_count_and_share(tajo, box, watch, loaded, good, bad, news):
    for _ in range(good):
        box.shop.add_customer()
    wrong = [box.shop.add_customer(email=f"nobody{n}@nowhere") for n in range(bad)]
    assert tajo.run().counts["rejected"] == bad
    assert watch.news() == news
    tajo.run()
    assert watch.news() == []
    for customer in wrong:
        box.shop.update_customer(customer, email=f"{customer.id}@example.com")
    tajo.run()
    assert watch.news() == [told.replace("+", "-") for told in news]


def test_differences_alert_until_they_are_repaired(tajo, box, watch, loaded):
    first = box.shop.customers[0]
    box.shop.update_customer(first, last_name="Changed", touch=False)
    box.shop.unsubscribe(box.shop.customers[1], touch=False)
    tajo.run(kind="reconcile")
    assert watch.news() == ["+differences", "+mailable-without-consent"]
    tajo.run()
    assert watch.news() == []
    tajo.run(kind="reconcile", repair=True)
    assert watch.news() == ["-differences", "-mailable-without-consent"]


def test_a_sweep_is_overdue_after_two_days(tajo, watch, loaded):
    for interval, news in (("47:00", []), ("02:00", ["+sweep-overdue"])):
        age(tajo, interval)
        tajo.run()
        assert watch.news() == news
    Attempts(tajo.database).finish(tajo.ticket(kind="sweep").id, "succeeded", "", counts={})
    assert watch.news() == []  # it stopped at a budget
    tajo.sweep()
    assert watch.news() == ["-sweep-overdue"]


def test_an_api_version_near_its_end_alerts(watch, loaded, monkeypatch):
    for days, news in ((91, []), (89, ["+api-retirement acme"]), (400, ["-api-retirement acme"])):
        monkeypatch.setattr(conditions, "API_RETIRES", datetime.now(UTC) + timedelta(days=days))
        assert watch.news() == news
