from tajo_dagster_tests.sandbox.calls import order

BUYER = "buyer@example.com"


def test_activation_takes_minutes(box):
    box.brevo.deactivate_ecommerce()
    box.call("POST", "/ecommerce/activate")
    assert box.call("POST", "/orders/status", order()).status_code == 403
    box.clock.advance(minutes=5)
    path = "/ecommerce/config/displayCurrency"
    assert box.call("POST", path, {"code": "euro"}).status_code == 422
    box.call("POST", path, {"code": "EUR"})
    assert box.get(path) == {"code": "EUR"}


def test_a_live_order_creates_a_blocked_buyer_and_a_resend_fires_and_unblocks(box):
    assert box.call("POST", "/orders/status", order()).status_code == 204
    assert box.brevo.contact(BUYER).email_blacklisted
    box.call("POST", "/orders/status", order())
    assert [one.target for one in box.brevo.automations] == ["1001", "1001"]
    assert box.brevo.mailable() == {BUYER}


def test_a_batch_is_late_muted_and_silently_short(box):
    box.brevo.quirks.order_batch_seconds = 60
    box.brevo.quirks.order_batch_drops = {"2"}
    rows = [order("1"), order("2"), order("3", email="nope")]
    assert box.call("POST", "/orders/status/batch", {"orders": rows}).json()["count"] == 3
    assert box.get("/orders")["count"] == 0
    box.clock.advance(60)
    [landed] = box.get("/orders")["orders"]
    assert (landed["id"], landed["products"][0]["productId"]) == (1, 55)
    assert not box.brevo.automations


def test_order_filters_go_by_either_clock(box):
    box.call("POST", "/orders/status", order())
    assert box.get("/orders", modifiedSince="2024-01-02T00:00:00Z")["count"] == 1
    assert box.get("/orders", modifiedSince="2024-06-01T00:00:00Z")["count"] == 0
    box.brevo.quirks.order_filter_clock = "brevo"
    assert box.get("/orders", modifiedSince="2024-06-01T00:00:00Z")["count"] == 1


def test_catalogue_upserts(box):
    def batch(*rows, **options):
        return box.call("POST", "/products/batch", {"products": rows} | options)

    one, two = {"id": "1", "name": "One"}, {"id": "2", "name": "Two"}
    assert box.call("POST", "/products", one | {"isDeleted": True}).status_code == 201
    refused = [batch(one, two), batch(two, two), batch({"id": "3"}), batch(two | {"price": "1"})]
    assert [reply.status_code for reply in refused] == [400] * 4
    assert batch(one, two, updateEnabled=True).json() == {"createdCount": 1, "updatedCount": 1}
    assert [row["isDeleted"] for row in box.get("/products", ids=["1"])["products"]] == [True]
