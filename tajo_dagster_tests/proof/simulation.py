"""Seeded weeks in the life of a shop with all four syncs, on the sandbox's clock."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from random import Random

from tajo_dagster.alerts.watch import watch_once
from tajo_dagster.operations.runs import work
from tajo_dagster.sandbox import Activity
from tajo_dagster_tests.harness import age_paces
from tajo_dagster_tests.proof import weather
from tajo_dagster_tests.proof.loads import (
    CONTACTS,
    ORDERS,
    PRODUCTS,
    SYNCS,
    retry,
    rule_of,
)
from tajo_dagster_tests.proof.oracle import Oracle, consents

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
POLICY = {"retry_waits": ["60s", "120s"], "pause_after": 2}
MAX_BUDGETED_RUNS = 30
MINUTE, HOUR, DAY = 60, 3600, 86400
# Rare changes are made common, so that a small shop meets them together.
WEIGHTS = {
    "change_email": 8,
    "unsubscribe": 12,
    "resubscribe": 12,
    "erase_customer": 2,
    "refund": 6,
    "rename_collection": 4,
}
EDITS = [
    (CONTACTS, {"audience": {"exclude_tags": ["vip"]}}),
    (CONTACTS, {"audience": {}}),
    (CONTACTS, {"policy": POLICY | {"max_writes": 20}}),
    (ORDERS, {"test_orders": True}),
    (ORDERS, {"buyers": "all"}),
    (PRODUCTS, {"policy": POLICY | {"max_writes": 10}}),
]


class Simulation:
    """Prints what it does, which pytest shows when a seed fails."""

    def __init__(self, tajo, seed):
        self.tajo, self.box, self.random = tajo, tajo.box, Random(seed)
        box, random, shop = self.box, self.random, tajo.box.shop
        box.clock.stop_at(START)
        shop.populate(customers=random.choice((15, 40, 60)), products=4, collections=2, seed=seed)
        shop.quirks.search_lag = random.choice((0, 5, 60, 600))
        shop.quirks.count_lag = random.choice((0, 0, 30))
        shop.quirks.customer_day_precision = random.random() < 0.3
        shop.quirks.lagging_rows_are_fresh = random.random() < 0.5
        box.brevo.quirks.order_filter_clock = random.choice(("order", "brevo"))
        box.brevo.quirks.read_lag = random.choice((0, 0, 2))
        print(shop.quirks, box.brevo.quirks, sep="\n")
        self.oracle, self.runs = Oracle(box), 0
        self._people = Activity(box, seed, WEIGHTS | {"opt_out_in_brevo": 4})
        # An opt-out in Brevo between Tajo's last look and its write is a race that it cannot win.
        self._shoppers = Activity(box, seed + 1, WEIGHTS | {"opt_out_in_brevo": 0})
        self._bustle = 0.0
        box.faults.add("shopify", before=self._during_a_call)
        box.faults.add("brevo", before=lambda _: box.clock.advance(0.01))
        tajo.services.sleep = tajo.sleep = self.wait
        self._use_client_credentials()
        for sync in SYNCS:
            tajo.publish(sync, policy=POLICY)
        self.tick()
        self.began = shop.now() + timedelta(seconds=1)
        self.wait(1)

    def _use_client_credentials(self):
        shop, settings = self.box.shop, self.tajo.documents["acme"]["shopify"]
        del settings["access_token_env"]
        for name in ("client_id", "client_secret"):
            settings[f"{name}_env"] = name.upper()
            self.tajo.setenv(name.upper(), getattr(shop, name))

    def _during_a_call(self, request):
        self.box.clock.advance(0.2)
        if self.random.random() < self._bustle:
            self._change(self._shoppers)

    def _change(self, activity):
        activity.step()
        self.oracle.observe()

    def wait(self, seconds):
        self.box.clock.advance(seconds)
        if seconds:
            age_paces(self.tajo.database, seconds)

    def trade(self, seconds, changes):
        """Many changes share a second, and the last come too late for search to have them."""
        ages = [self.random.choice((0, 3, 50, 400, seconds / 2, seconds)) for _ in range(changes)]
        end = self.box.clock.time() + seconds
        for age in sorted(ages, reverse=True):
            self.box.clock.advance(max(0, end - age - self.box.clock.time()))
            self._change(self._people)
        self.wait(max(0, end - self.box.clock.time()))
        self._bustle = 0.3 if changes else 0

    def burst(self):
        """An app touches or adds many records in one second."""
        shop, mark = self.box.shop, self.random.randrange(10**6)
        for customer in shop.customers[:55]:
            if customer.email:
                shop.update_customer(customer, last_name=f"Burst{mark}")
        for _ in range(self.random.choice((0, 28))):
            shop.add_customer()
        self.oracle.observe()

    def change_silently(self):
        """Only a sweep can see these."""
        shop, random = self.box.shop, self.random
        if spare := [one for one in shop.customers if not shop.order_ids_of.get(one.id)]:
            shop.delete_customer(random.choice([*spare[-3:], random.choice(spare)]))
        if len(shop.products) > 2:
            shop.delete_product(random.choice(shop.products))
        if subscribers := list(filter(consents, shop.customers)):
            shop.unsubscribe(random.choice(subscribers), touch=False)
        self.oracle.observe()

    @contextmanager
    def trouble(self, chance):
        box, random, added, undo = self.box, self.random, [], []
        while random.random() < chance:
            name, fault = random.choice([*weather.passing_faults(self.tajo).items()])
            added.append(box.faults.add(**{"times": 1, "skip": random.randrange(4)} | fault))
            print(f"  {name}, after {added[-1].skip} calls")
        if random.random() < chance / 2:
            name, (side, quirk, value) = random.choice([*weather.FAILED_JOBS.items()])
            quirks = getattr(box, side).quirks
            undo.append((quirks, quirk, getattr(quirks, quirk)))
            setattr(quirks, quirk, value)
            print(f"  {name}")
        yield
        for fault in added:
            box.faults.clear(fault)
        for setting in undo:
            setattr(*setting)

    def chain(self, sync, kind="scheduled", trouble=0.0, **request):
        """A queued run with its retries and later slices, as the daemon would make them."""
        tajo, summary = self.tajo, None
        while summary is None or summary.next:
            with self.trouble(trouble):
                if summary is None:
                    summary = work(tajo.services, tajo.ticket(sync, kind, queued=True, **request))
                else:
                    summary = retry(tajo, summary)
            self.runs += 1
            written = f"{summary.counts['written']} written, journal at {tajo.mark()}"
            print(f"{self.box.clock.now():%d %H:%M:%S} {sync} {kind}: {written}. {summary.message}")
            assert "unforeseen" not in summary.message
            self.oracle.note_watermark(sync, tajo.cursor(sync).watermark)
        return summary

    def tick(self, trouble=0.0):
        summaries = []
        for sync in self.random.sample(SYNCS, len(SYNCS)):
            summaries.append(self.chain(sync, trouble=trouble))
            if sync == CONTACTS and summaries[-1].outcome != "succeeded":
                self.chain(sync, "withdrawals", trouble)
        return summaries

    def lasting_fault(self, on_call):
        """It stays until the sync has paused itself, by when on-call must have heard."""
        tajo, shop = self.tajo, self.box.shop
        sync, name = self.random.choice(SYNCS), self.random.choice(weather.LASTING)
        print(f"  {name}, lasting")
        buyer = shop.add_customer()
        shop.add_order(buyer)
        shop.add_product(collections=[shop.add_collection()])
        self.oracle.observe()
        self.trade(15 * MINUTE, 0)
        self.box.faults.switch(name)
        for _ in range(POLICY["pause_after"]):
            self.chain(sync)
            self.wait(15 * MINUTE)
        watch_once(tajo.folder)
        self.oracle.check_alerted(sync, [message["title"] for message in on_call])
        assert tajo.published(sync).paused_by == "failures"
        self.box.faults.switch(name, on=False)
        tajo.publish(sync)

    def calm(self, kind="scheduled"):
        """A person resumes what has stopped, and one clean run of each sync must leave no gap."""
        tajo = self.tajo
        self.trade(15 * MINUTE, 0)
        for sync in SYNCS:
            published = tajo.published(sync)
            if published.paused_by or published.digest != tajo.services.sync(sync).digest:
                tajo.publish(sync)
            self._run_out(sync, "scheduled")
            if kind == "sweep":
                if tajo.cursor(sync, kind).open_pass:  # begun before search showed every change
                    self._run_out(sync, kind)
                self._run_out(sync, kind)
        self.judge()

    def _run_out(self, sync, kind):
        for _ in range(MAX_BUDGETED_RUNS):
            summary = self.chain(sync, kind)
            assert summary.outcome == "succeeded", summary.message
            if "budget" not in summary.message:
                return
        raise AssertionError(f"{sync} never gets to the end of its work")

    def edit_a_rule(self):
        """The sync is a draft for an hour, and then the new rule may meet trouble at once."""
        sync, keys = self.random.choice(EDITS)
        print(f"  {sync} edited: {keys}")
        self.tajo.edit(sync, **keys)
        self.trade(HOUR, 10)
        self.chain(CONTACTS, "withdrawals", trouble=0.3)
        self.chain(sync)
        self.tajo.publish(sync)
        self.chain(sync, trouble=0.6)

    def judge(self):
        self.oracle.check_journal()
        for sync in SYNCS:
            self.oracle.check_delivered(rule_of(self.tajo, sync), self.began)

    def live(self, on_call):
        """Three spells of troubled runs, with quiet days between. Only the last has a sweep."""
        random = self.random
        self.box.limits = random.random() < 0.3
        self._troubled_runs()
        self.calm()
        self.lasting_fault(on_call)
        self._troubled_runs()
        self.calm()
        self._troubled_runs()
        self.change_silently()
        self.chain(random.choice(SYNCS), "sweep", trouble=0.6)
        self.calm("sweep")

    def _troubled_runs(self):
        random = self.random
        self.wait(5 * DAY)
        for _ in range(2):
            if random.random() < 0.25:
                self.burst()
            self.trade(random.choice((15 * MINUTE, 15 * MINUTE, 6 * HOUR, 2 * DAY)), 25)
            self.tick(trouble=0.55)
            if random.random() < 0.35:
                self.edit_a_rule()
        if random.random() < 0.4:
            self.chain(random.choice(SYNCS), "person", trouble=0.4, everything=True)
