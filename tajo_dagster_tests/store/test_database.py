from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from threading import Thread

import pytest

from tajo_dagster.errors import LeaseLostError, StopError, StoreError
from tajo_dagster.store.accounts import identify
from tajo_dagster.store.database import POOL_SIZE
from tajo_dagster.store.leases import Lease
from tajo_dagster.store.migrate import open_database
from tajo_dagster.store.records import Ledger, Record


def test_migrations_are_safe_when_many_start_at_once(cluster):
    url = cluster.create_database("unmigrated")
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(open_database, [url] * 6)
    assert first.rows("syncs.load", sync=None) == []
    for database in (first, *others):
        database.close()


def test_a_database_from_a_newer_release_is_left_alone(database):
    database.rows("migrations.record", version=999)
    with pytest.raises(StopError, match="Upgrade Tajo"):
        open_database(database.url)


def test_an_unreachable_database_names_the_fix(tmp_path):
    with pytest.raises(StoreError, match="TAJO_DATABASE_URL"):
        open_database(f"postgresql://tajo:secret@/tajo?host={tmp_path}")


@pytest.mark.parametrize("text", ['a"b', "a\\b", "a,b", "][", "null", "{é}", ""])
def test_any_id_is_stored_and_found_as_it_is(database, text):
    account = identify(database, "url", "key", lambda: "organisation")
    ledger = Ledger.open(database, "sync", "customers", "shop", account.id)
    record = Record(text, datetime(2026, 1, 1, tzinfo=UTC), -(2**63), "refused", ledger=ledger.id)
    with database.transaction() as session:
        ledger.save(session, [record], [])
    assert ledger.load([text]) == {text: record}


def test_an_expired_lease_commits_nothing(database):
    with closing(Lease(database, "sync", timedelta(minutes=15))) as lease:
        assert lease.take(gives_way=False)
        with pytest.raises(LeaseLostError), lease.transaction() as session:  # noqa: PT012
            session.rows("migrations.record", version=999)
            with database.session() as other:
                other.execute("UPDATE leases SET expires_at = now()")
    assert (999,) not in database.rows("migrations.applied")


def test_threads_that_wait_for_a_connection_outlive_the_loss_of_the_others(database):
    def lose_a_connection():
        with suppress(StoreError), database.session() as session:
            session.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    for _ in range(30):
        threads = [Thread(target=lose_a_connection, daemon=True) for _ in range(POOL_SIZE + 2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(60)
            assert not thread.is_alive()
