"""After a full scenario, nothing that Tajo keeps or sends to on-call holds what it must not."""

import logging
import re
import zlib
from contextlib import suppress

import pytest

from tajo_dagster.alerts.watch import watch_once
from tajo_dagster.defs import jobs
from tajo_dagster.defs.instance import open_instance
from tajo_dagster.defs.resources import resources
from tajo_dagster.defs.terminal import run_in_terminal
from tajo_dagster_tests.proof.loads import CONTACTS, ORDERS
from tajo_dagster_tests.proof.tour import take_tour

QUOTING = "VendorSaid: cannot handle acme-1@example.com, First1 Last1"
VENDOR_ERRORS = [
    {"vendor": "brevo", "method": "POST", "status": 400, "body": {"code": code, "message": QUOTING}}
    for code in (QUOTING, "invalid_parameter")
] + [
    {"vendor": "brevo", "status": 401, "body": {"code": "unauthorized", "message": QUOTING}},
    {"vendor": "brevo", "body": {"contacts": [{"id": QUOTING}]}},
    {"vendor": "shopify", "body": {"errors": [{"message": QUOTING}]}},
    {"vendor": "shopify", "status": 403, "body": QUOTING.encode()},
    {"vendor": "shopify", "path": "^/bulk/", "drop": True},
    {"vendor": "shopify", "path": "^/bulk/", "status": 403, "body": QUOTING.encode()},
]
FORBIDDEN = {
    "email": r"[\w.-]+(@|%40)example\.com|not an address",
    "name": r"\b(First|Last)\d+",
    "street": r"Sample Street",
    "secret": r"sandbox-(key|token|secret|issued)|secret-hook",
    "vendor's text": r"VendorSaid",
    "signed URL": r"Signature=",
}


def leaks(text, phones):
    patterns = FORBIDDEN | {"phone": rf"\b1?({'|'.join(phones)})\b"}
    found = {kind: re.search(pattern, text) for kind, pattern in patterns.items()}
    return {kind: text[max(0, at.start() - 80) : at.end()] for kind, at in found.items() if at}


def dump(tajo):
    """Every value in every table, Dagster's included."""
    tables = tajo.sql(
        "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables "
        "WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
    )
    rows = (row for (table,) in tables for row in tajo.sql(f"SELECT * FROM {table}"))
    return "\n".join(_as_text(value) for row in rows for value in row)


def _as_text(value):
    if isinstance(value, memoryview):
        value = bytes(value)
        with suppress(zlib.error):
            value = zlib.decompress(value)
    return str(value)


def run_job(job, **config):
    with open_instance() as instance:
        ops = {job.name: {"config": config}}
        job.execute_in_process({"ops": ops}, instance, resources=resources(None))


@pytest.mark.sandbox(keep_bodies=True)
@pytest.mark.usefixtures("small_scale")
def test_a_dump_the_logs_and_the_alerts_hold_nothing_personal_or_secret(
    tajo, box, cluster, on_call, caplog, capfd
):
    caplog.set_level(logging.INFO)
    tajo.attempt = lambda *run, **request: run_in_terminal(
        tajo.services, tajo.ticket(*run, **request)
    )
    take_tour(tajo)
    tajo.edit(CONTACTS, policy={"pause_after": len(VENDOR_ERRORS) + 1})
    for job, config in (
        (jobs.tajo_explain, {"sync": CONTACTS, "record": str(box.shop.customers[2].id)}),
        (jobs.tajo_explain, {"sync": ORDERS, "record": str(box.shop.orders[0].id)}),
    ):
        run_job(job, **config)
    for fault in VENDOR_ERRORS:
        box.shop.add_order(box.shop.add_customer(phone=box.shop.phone_number(len(box.requests))))
        failing = box.faults.add(**fault)
        tajo.attempt(CONTACTS, "person", everything=True)
        assert failing.hits
        box.faults.clear()
        watch_once()
    box.shop.add_order(box.shop.add_customer(phone=box.shop.phone_number(len(box.requests))))
    for sync in (CONTACTS, ORDERS):
        run_job(jobs.tajo_preview, sync=sync)

    home = tajo.folder.with_name("home")
    kept = {
        "dump": dump(tajo),
        "logs": caplog.text + "".join(capfd.readouterr()),
        "Postgres's log": (cluster.folder / "postgres.log").read_text(),
        "files": "".join(p.read_text("latin-1") for p in home.rglob("*") if p.is_file()),
        "alerts": str(on_call),
    }
    phones = [customer.phone[2:] for customer in box.shop.customers if customer.phone]
    assert {place: found for place, text in kept.items() if (found := leaks(text, phones))} == {}
    assert on_call
    assert "STEP_FAILURE" in kept["dump"]
    traffic = str([(r.headers, r.body, r.reply_body) for r in box.requests])
    assert leaks(traffic, phones).keys() == {*FORBIDDEN, "phone"}
