"""The proof can fail: without any one guard, a scenario that passes elsewhere breaks a promise."""

import pytest

from tajo_dagster.engine.witness import Witness
from tajo_dagster.flows import consent
from tajo_dagster.rules import Sync
from tajo_dagster.store.leases import Lease
from tajo_dagster.store.records import Ledger
from tajo_dagster_tests.proof.loads import CONTACTS, LOADS
from tajo_dagster_tests.proof.oracle import BrokenPromiseError
from tajo_dagster_tests.proof.simulation import Simulation
from tajo_dagster_tests.proof.test_contract import edit_and_run
from tajo_dagster_tests.proof.test_crashes import (
    BOUNDARIES,
    crash_and_recover,
    crash_before_brevo_lists_the_order,
)
from tajo_dagster_tests.proof.test_leases import about_to_write, freeze_and_overtake
from tajo_dagster_tests.proof.test_witness import read_short, with_new_records


def remove_lease_check():
    Lease.check = lambda lease: None


def test_without_the_lease_check_a_woken_worker_writes(tajo):
    work = LOADS["products-single"].prepare(tajo)
    with pytest.raises(AssertionError, match=r"^the woken worker wrote"):
        freeze_and_overtake(work, about_to_write(work), remove_lease_check)


def test_without_reserved_keys_a_crash_writes_twice(tajo, monkeypatch):
    monkeypatch.setattr(Ledger, "doubt_open_reservations", lambda ledger, session: None)
    with pytest.raises(BrokenPromiseError, match=r"^written twice"):
        crash_and_recover(LOADS["products-batch"].prepare(tajo), BOUNDARIES["after-send"])


def test_without_the_mark_of_a_live_order_its_automation_fires_twice(tajo):
    tajo.sql(
        """
        CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN DELETE FROM live_orders; RETURN NULL; END $$;
        CREATE TRIGGER forget AFTER INSERT ON live_orders EXECUTE FUNCTION forget();
        """
    )
    with pytest.raises(BrokenPromiseError, match=r"^order automation fired twice"):
        crash_before_brevo_lists_the_order(tajo)


def test_without_the_witness_a_withheld_record_is_lost(tajo, monkeypatch):
    monkeypatch.setattr(Witness, "check", lambda *_: True)
    work, added = with_new_records(tajo, CONTACTS, 5)
    with pytest.raises(BrokenPromiseError, match=r"^lost"):
        read_short(work, withhold=[added[0].id])


def test_without_the_consent_filter_the_simulation_finds_someone_mailable(tajo, monkeypatch):
    monkeypatch.setattr(consent, "refusal", lambda email, opt_in: None if email else "no_email")
    with pytest.raises(BrokenPromiseError, match=r"^mailable without consent"):
        Simulation(tajo, seed=0).judge()


def test_without_the_digest_check_an_unpublished_rule_writes(tajo, monkeypatch):
    monkeypatch.setattr(Sync, "digest", "the same for every rule")
    with pytest.raises(AssertionError, match=r"^an unpublished rule wrote"):
        edit_and_run(LOADS["contacts-import-new"].prepare(tajo))
