"""Each reason that an order's record can carry, in plain words."""

from tajo_dagster.engine.flow import GONE, Reason
from tajo_dagster.flows import consent
from tajo_dagster.flows.ecommerce import AGAIN, REJECTIONS
from tajo_dagster.flows.orders.buyers import UNLINKED
from tajo_dagster.flows.orders.sending import NOT_STORED
from tajo_dagster.flows.orders.standing import BLOCKED

LEFT = "left_to_schedule"
_WEIGHED_AGAIN = "The daily sweep weighs the order again, and so does a backfill of its day."

REASONS = consent.REASONS | REJECTIONS
REASONS |= {
    "guest": Reason(
        "The order has no customer, so there is no proof of consent.",
        "Set buyers: all to send such orders.",
    ),
    "test_order": Reason("It is a test order.", "Set test_orders: true to send such orders."),
    "other_currency": Reason(
        "It was placed when the shop had another currency, and Brevo knows only one.", "Nothing."
    ),
    "address_changed": Reason(
        "The buyer's address changed after the order was read.", _WEIGHED_AGAIN
    ),
    BLOCKED: Reason(
        "The buyer's contact is blocked, and an order could unblock it.",
        f"Run the contact sync, which lifts Tajo's own block after an opt-in. {_WEIGHED_AGAIN}",
    ),
    UNLINKED: Reason(
        "The order went without its buyer, who has no address or whose contact must stay blocked.",
        "Nothing.",
    ),
    NOT_STORED: Reason(
        "Brevo accepted the order twice but does not list it.",
        f"Check the order's values in Shopify. {AGAIN}",
    ),
    LEFT: Reason("It is new, so the schedule will send it live.", "Nothing."),
    GONE: Reason(
        "Shopify no longer shows the order. Brevo keeps whatever reached it.",
        "If it is over 60 days old, grant read_all_orders and backfill its day.",
    ),
}
