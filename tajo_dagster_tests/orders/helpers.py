from tajo_dagster.sandbox.brevo.limits import family_of
from tajo_dagster_tests.harness import age_paces

ORDERS = "acme/orders"
LIVE = {"method": "POST", "path": "/orders/status$"}
BATCH = {"method": "POST", "path": "/orders/status/batch$"}


def sent(box, order):
    return box.brevo.orders.get(str(order.id))


def fired(box):
    """The ids of the orders whose automation fired, once for each time."""
    return [int(one.target) for one in box.brevo.automations if one.trigger == "order"]


def writes_of(tajo, order):
    return [write.kind for write in tajo.writes(entity="order", target=str(order.id))]


def standing(tajo, order):
    record = tajo.record(order, ORDERS)
    return record.outcome, record.reason


def unblockings(tajo):
    return [
        write
        for write in tajo.writes(entity="contact", kind="order", action="update")
        if write.before.email_blacklisted and not write.after.email_blacklisted
    ]


def consented(shop):
    buyers = {c.id for c in shop.customers if c.email_state == "SUBSCRIBED"}
    return {str(order.id) for order in shop.orders if order.customer_id in buyers}


def hourly_calls(box):
    return [
        request
        for request in box.requests
        if request.vendor == "brevo"
        and family_of(request.method, request.path.removeprefix("/v3")) == "other"
    ]


def limit_brevo(tajo):
    """Switch Brevo's limits on, with waits that pass on Postgres's record of them as well."""

    def sleep(seconds):
        tajo.box.clock.advance(seconds)
        age_paces(tajo.database, seconds)

    tajo.box.brevo.limits = True
    tajo.services.sleep = sleep
