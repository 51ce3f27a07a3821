"""The oracle against a client that misbehaves on purpose."""

import ast
from pathlib import Path

import pytest
import requests

from tajo_dagster_tests.proof import oracle as module
from tajo_dagster_tests.proof.oracle import BrokenPromiseError, Oracle


@pytest.fixture
def oracle(box):
    """Of one customer, whose contact has the second of their two last names."""
    customer = box.shop.add_customer()
    judge = Oracle(box)
    box.shop.update_customer(customer, last_name="Newer")
    box.brevo.add_attribute("ORDER_COUNT", "float")
    values = {"FIRSTNAME": "First1", "LASTNAME": "Newer", "ORDER_COUNT": 0}
    box.brevo.add_contact(customer.email, attributes=values, list_ids=[7])
    judge.check_journal()
    return judge


@pytest.mark.parametrize(
    ("edit", "promise"),
    [
        ({"attributes": {"LASTNAME": "Last1"}}, "stale overwrite"),
        ({"attributes": {"LASTNAME": "Newer"}}, "written twice"),
        ({"emailBlacklisted": False}, "opt-out undone"),
        ({"attributes": {"EMAIL": "other@example.com"}}, "opt-out undone"),
    ],
)
def test_it_names_a_bad_write(box, oracle, edit, promise):
    box.brevo.opt_out(1)
    headers = {"api-key": box.brevo_key}
    assert requests.put(f"{box.brevo_url}/contacts/1", json=edit, headers=headers, timeout=60).ok
    with pytest.raises(BrokenPromiseError, match=f"^{promise}"):
        oracle.check_journal()


def test_it_sees_a_cursor_move_back(oracle):
    oracle.note_watermark("acme/orders", 2)
    with pytest.raises(BrokenPromiseError, match=r"^cursor moved back"):
        oracle.note_watermark("acme/orders", 1)


def test_an_alert_that_has_ended_or_is_about_another_sync_does_not_count(oracle):
    titles = ["WARNING: a/x is failing", "RESOLVED: a/x is failing", "WARNING: a/y is failing"]
    oracle.check_alerted("a/y", titles)
    with pytest.raises(BrokenPromiseError, match=r"^lasting fault not alerted"):
        oracle.check_alerted("a/x", titles)


def test_it_imports_nothing_of_tajos():
    nodes = ast.walk(ast.parse(Path(module.__file__).read_text()))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports
    assert not [line for line in imports if "tajo" in line]
