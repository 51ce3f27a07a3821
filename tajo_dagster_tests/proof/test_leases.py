"""One run owns a sync: through a freeze, a blocked call, a restart of Postgres and a race."""

import shutil
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from tajo_dagster.local.postgres import Cluster
from tajo_dagster.store.migrate import open_database
from tajo_dagster_tests.harness import Tajo, wait_until
from tajo_dagster_tests.proof.loads import LOADS, every_load
from tajo_dagster_tests.proof.workers import Worker, held_call, held_statement

LOST_ITS_TURN = "lost its turn partway and stopped so as not to write twice"


def lease_ends(tajo):
    return tajo.sql("SELECT expires_at FROM leases")[0][0]


def let_the_lease_run_out(tajo):
    tajo.sql("UPDATE leases SET expires_at = now()")


def freeze_and_overtake(work, hold, prepare=None):
    """Freezes a worker at `hold`, lets another run do its work and more, and wakes it."""
    tajo, box = work.tajo, work.tajo.box
    with ExitStack() as stack:
        with hold as held:
            worker = stack.enter_context(Worker(tajo, work.ticket(), prepare))
            worker.run_into(held)
            worker.freeze()
        assert work.attempt().outcome == "collision"
        let_the_lease_run_out(tajo)
        work.run()
        work.check()
        cursors = tajo.sql("SELECT * FROM cursors ORDER BY 1, 2")
        box.requests.clear()
        worker.wake()
        summary = worker.summary()
    late = [
        f"{r.method} {r.path}" for r in box.requests if r.vendor == "brevo" and r.method != "GET"
    ]
    assert not late, "the woken worker wrote"
    assert tajo.sql("SELECT * FROM cursors ORDER BY 1, 2") == cursors
    assert summary.outcome == "failed"
    assert LOST_ITS_TURN in summary.message
    assert work.run().counts["written"] == 0
    work.check()


def while_reading(work):
    return held_call(work.tajo.box, "shopify", "after", graphql="query Page")


def about_to_write(work):
    """Its keys are reserved, and the transaction that did so is committing."""
    return held_statement(work.tajo.database, "INSERT", "deliveries", at_commit=True)


@pytest.mark.parametrize("moment", [while_reading, about_to_write])
@every_load
def test_a_worker_frozen_past_its_lease_starts_no_write_and_moves_no_cursor(tajo, load, moment):
    work = load.prepare(tajo)
    freeze_and_overtake(work, moment(work))


@contextmanager
def inside_a_transaction(tajo):
    """Postgres ends a frozen worker's transaction long before its lease runs out."""
    with held_statement(tajo.database, "UPDATE", "deliveries") as hold:
        yield hold
        tajo.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event = 'advisory'"
        )


def test_a_worker_frozen_inside_a_transaction_also_says_that_it_lost_its_turn(tajo):
    freeze_and_overtake(LOADS["contacts-import-new"].prepare(tajo), inside_a_transaction(tajo))


def test_a_woken_worker_does_not_disown_the_block_that_its_successor_set(tajo, box):
    work = LOADS["contacts-single"].prepare(tajo)
    leaver = box.shop.customers[0]
    assert leaver.email_state == "UNSUBSCRIBED"
    freeze_and_overtake(work, held_statement(tajo.database, "INSERT", "blocks", at_commit=True))
    box.clock.advance(minutes=15)
    box.shop.subscribe(leaver)
    work.run()
    assert leaver.email in box.brevo.mailable(7)


def test_a_lease_is_renewed_while_a_call_is_blocked(tajo, box):
    work = LOADS["contacts-single"].prepare(tajo)
    tajo.edit(policy={"lease": "6s"})
    with (
        held_call(box, "brevo", "before", **work.load.writes) as hold,
        Worker(tajo, work.ticket()) as worker,
    ):
        worker.run_into(hold)
        first_end = lease_ends(tajo)
        wait_until(lambda: tajo.sql("SELECT now()")[0][0] > first_end)
        assert work.attempt().outcome == "collision"
        hold.release()
        assert worker.summary().outcome == "succeeded"
    work.check()


@pytest.mark.parametrize("name", ["contacts-import-new", "orders-live"])
def test_of_eight_racing_workers_one_writes_and_seven_end(tajo, box, name):
    work = LOADS[name].prepare(tajo)
    with ExitStack() as stack:
        writing = stack.enter_context(held_call(box, "brevo", "before", **work.load.writes))
        with tajo.database.transaction() as gate:
            gate.execute("LOCK leases IN EXCLUSIVE MODE")
            workers = [stack.enter_context(Worker(tajo, work.ticket())) for _ in range(8)]
            queue = "SELECT pid FROM pg_locks WHERE relation = 'leases'::regclass AND NOT granted"
            wait_until(lambda: len(gate.execute(queue)) >= 8)
        wait_until(lambda: sum(worker.has_ended() for worker in workers) == 7)
        writing.release()
        outcomes = sorted(worker.summary().outcome for worker in workers)
    assert outcomes == ["collision"] * 7 + ["succeeded"]
    work.check()


@pytest.fixture(scope="module")
def own_cluster():
    folder = Path(tempfile.mkdtemp(prefix="tajo-test-"))
    postgres = Cluster(folder, durable=False)
    postgres.start()
    yield postgres
    postgres.stop()
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", ["contacts-import-new", "orders-live"])
def test_a_postgres_restart_during_a_write(own_cluster, box, tmp_path, monkeypatch, name):
    with closing(open_database(own_cluster.create_database(name))) as database:
        tajo = Tajo(box, database, tmp_path / "syncs", monkeypatch.setenv)
        work = LOADS[name].prepare(tajo)
        with (
            held_call(box, "brevo", "after", **work.load.writes) as hold,
            Worker(tajo, work.ticket(queued=True)) as worker,
        ):
            worker.run_into(hold)
            database.close()
            own_cluster.stop()
            own_cluster.start()
            hold.release()
            summary = worker.summary()
        assert (summary.outcome, work.watermark_now()) == ("failed", work.watermark)
        assert LOST_ITS_TURN in summary.message or "Postgres" in summary.message
        assert work.retry(summary).outcome == "succeeded"
        work.check()
