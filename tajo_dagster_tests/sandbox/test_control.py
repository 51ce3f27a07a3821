import json
import subprocess
import sys
from email.utils import parsedate_to_datetime

import requests

from tajo_dagster.sandbox import Activity
from tajo_dagster.sandbox.activity import WEIGHTS
from tajo_dagster_tests.sandbox.calls import Box


def control(box, name, body=None, **params):
    url = f"{box.shopify_url}/_sandbox/{name}"
    return requests.request("GET" if body is None else "POST", url, json=body, params=params)


def test_the_summary_matches_only_while_both_sides_agree():
    with Box(customers=20, journal=False) as box:

        def matches():
            return control(box, "summary", fields="LASTNAME:last_name").json()["match"]

        consenting = [one for one in box.shop.customers if one.email_state == "SUBSCRIBED"]
        rows = [{"email": c.email, "attributes": {"LASTNAME": c.last_name}} for c in consenting]
        box.run_import(rows[::-1])
        assert matches()
        counts = control(box, "stats").json()["counts"]
        assert counts == {"contact.import.create": 16, "automation.list_join": 16}
        assert control(box, "change-customers", {"count": 1}).json() == {"changed": 1}
        assert not matches()
        control(box, "reset-brevo", {})
        assert not box.brevo.contacts


def test_settings_and_named_faults(box):
    control(box, "settings", {"limits": True, "advance": 7200, "shopify": {"search_lag": 5}})
    assert (box.shop.limits, box.shop.quirks.search_lag) == (True, 5)
    served = parsedate_to_datetime(box.call("GET", "/account").headers["Date"])
    assert abs(served - box.clock.now()).total_seconds() < 600
    for on, status in ((True, 503), (False, 200)):
        assert control(box, "faults", {"brevo-down": on}).json()["brevo-down"] is on
        assert box.call("GET", "/account").status_code == status
    assert "brevo-down" in control(box, "faults", {"typo": True}).json()["message"]
    assert control(box, "settings", {"brevo": {"typo": 1}}).status_code == 400


def test_activity_is_seeded_and_makes_every_kind_of_change():
    def day():
        box = Box(customers=30, products=3, collections=1)
        for one in box.shop.customers:
            box.brevo.add_contact(one.email)
        activity = Activity(box, seed=3)
        return [activity.step() for _ in range(1500)], [one.email for one in box.shop.customers]

    steps, emails = day()
    assert set(steps) == set(WEIGHTS)
    assert day() == (steps, emails)


def test_a_second_shop_shares_no_id_email_or_phone(box):
    second = box.add_shop("second", customers=20)
    for name in ("id", "email", "phone"):
        own, other = ({getattr(c, name) for c in shop.customers} for shop in (box.shop, second))
        assert own & other <= {None}
    reply = requests.post(
        f"{second.url}/admin/api/2026-10/graphql.json",
        json={"query": "{ shop { myshopifyDomain } }"},
        headers={"X-Shopify-Access-Token": second.access_token},
    )
    assert reply.json()["data"]["shop"]["myshopifyDomain"] == "second.myshopify.com"


def test_it_runs_as_a_process_and_ends_on_sigterm():
    command = [sys.executable, "-m", "tajo_dagster.sandbox", "--customers", "10"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["control_url"]
            assert requests.get(f"{url}/summary").json()["shop"]["count"] == 8
        finally:
            process.terminate()
    assert process.returncode == 0
