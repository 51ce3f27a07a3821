import pytest

from tajo_dagster.cli.demo import pager

pytestmark = pytest.mark.sandbox(customers=8, products=2, collections=2, orders=3, limits=True)


def lines(result, verdict):
    return [line for line in result.out.splitlines() if line.startswith(verdict)]


@pytest.fixture(autouse=True)
def contacts(box):
    box.brevo.quirks.limit_factor = 10
    for number in range(6):
        box.brevo.add_contact(f"c{number}@example.com")


def ignoring(parameter):
    def sabotage(box):
        box.faults.add("brevo", before=lambda request: request.params.pop(parameter, None))

    return sabotage


def test_a_healthy_workspace_passes_and_nothing_is_written(cli, tajo, box):
    result = cli("doctor")
    assert [line.split()[1] for line in lines(result, "warning")] == ["Alerts:"]
    assert not lines(result, "skipped")
    assert {request.method for request in box.requests if request.vendor == "brevo"} == {"GET"}
    assert box.brevo_key not in result.out


@pytest.mark.parametrize(
    ("sabotage", "fix"),
    [
        (lambda box: box.shop.scopes.discard("read_products"), "lacks the read_products scope"),
        (lambda box: box.shop.protected_data.clear(), "protected customer data"),
        (lambda box: setattr(box.shop.quirks, "oldest_version", "2027-01"), "Upgrade Tajo"),
        (lambda box: setattr(box.brevo.quirks, "ip_blocked", True), "Authorised IPs"),
        (lambda box: setattr(box.brevo.quirks, "max_offset", 2), "paging limit"),
        (lambda box: box.brevo.delete_list(7), "no list 7"),
        (lambda box: box.brevo.add_attribute("CITY", "float"), "CITY"),
        (lambda box: setattr(box.brevo, "currency", "JPY"), "Set USD"),
        (ignoring("ids"), "ignores ids"),
        (ignoring("modifiedSince"), "ignores modifiedSince"),
    ],
)
def test_each_fault_fails_with_its_fix(cli, box, sabotage, fix):
    sabotage(box)
    assert any(fix in line for line in lines(cli("doctor", code=1), "failed"))


def test_warnings_do_not_fail(cli, box):
    box.shop.scopes.discard("read_all_orders")
    box.shop.scopes.add("write_customers")
    box.brevo.deactivate_ecommerce()
    result = cli("doctor acme")
    warned = " ".join(lines(result, "warning"))
    assert "read_all_orders" in warned
    assert "write_customers" in warned
    assert "Publishing will create" in result.out


def test_it_goes_on_after_a_failure(cli, tajo, box, monkeypatch):
    (tajo.folder / "aaa.yaml").write_text("shopify: [")
    monkeypatch.delenv("ACME_SHOPIFY_TOKEN")
    box.brevo.rotate_key()
    failed = lines(cli("doctor", code=1), "failed")
    assert [line.split()[1] for line in failed] == ["Workspace", "ACME_SHOPIFY_TOKEN:", "Brevo"]
    monkeypatch.setenv("TAJO_DATABASE_URL", "nonsense")
    assert len(lines(cli("doctor", code=1), "failed")) == 3


def test_a_test_alert_arrives(cli, monkeypatch):
    monkeypatch.setenv("TAJO_ALERT_URL", "not a URL")
    assert "not an Apprise URL" in cli("doctor", code=1).out
    with pager.listening() as url:
        monkeypatch.setenv("TAJO_ALERT_URL", url)
        assert "TEST: alerts for acme arrive here" in cli("doctor --test-alert").out
