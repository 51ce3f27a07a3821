"""Who may be mailed. Every flow that can make a contact asks here."""

from collections.abc import Iterable
from datetime import datetime
from typing import Final

from tajo_dagster.engine.flow import Reason
from tajo_dagster.shopify.customers import Email
from tajo_dagster.store.contacts import OptOut

SUBSCRIBED: Final = "SUBSCRIBED"
UNSUBSCRIBED: Final = "UNSUBSCRIBED"
OPTED_OUT: Final = "opted_out_in_brevo"
WITHDRAWN: Final = "withdrawn"
DELETED: Final = "deleted_in_brevo"
_STATES = {UNSUBSCRIBED: "unsubscribed", "PENDING": "pending", "INVALID": "invalid_in_shopify"}
_OPT_IN = "Nothing, until the customer subscribes in Shopify."

REASONS = {
    "no_email": Reason("The customer has no email address in Shopify.", "Add one in Shopify."),
    "not_subscribed": Reason("The customer has not agreed to marketing email.", _OPT_IN),
    "unsubscribed": Reason("The customer unsubscribed in Shopify.", _OPT_IN),
    "pending": Reason("The customer has not confirmed the subscription yet.", _OPT_IN),
    "invalid_in_shopify": Reason("Shopify marks the address as invalid.", "Correct it in Shopify."),
    "opt_in_not_confirmed": Reason(
        "The rule takes only confirmed opt-ins, and this one is not.",
        "Ask the customer to confirm, or set opt_in: any.",
    ),
    OPTED_OUT: Reason(
        "This address, or the customer's earlier one, was blocked in Brevo and not by Tajo.",
        "Tajo never lifts that. The person can subscribe again through a Brevo form.",
    ),
    WITHDRAWN: Reason(
        "This address was unsubscribed, and this customer's opt-in is not newer than that.",
        "Nothing, until the customer subscribes again in Shopify.",
    ),
    DELETED: Reason(
        "Someone deleted the contact in Brevo, and the opt-in is not newer than that.",
        "A new opt-in brings it back, and so does tajo reconcile --repair --revive-deleted.",
    ),
}


def refusal(email: Email | None, opt_in: str) -> str | None:
    """Why Shopify's record is no proof of consent, or None if it is."""
    if email is None or not email.email_address:
        return "no_email"
    if email.marketing_state != SUBSCRIBED:
        return _STATES.get(email.marketing_state, "not_subscribed")
    if opt_in == "confirmed" and email.marketing_opt_in_level != "CONFIRMED_OPT_IN":
        return "opt_in_not_confirmed"
    return None


def barrier(
    opt_out: OptOut | None, opt_ins: Iterable[datetime | None], *, would_create: bool
) -> str | None:
    """What stands against an address or number, despite these opt-ins."""
    if opt_out is None:
        return None
    if opt_out.in_brevo:
        return OPTED_OUT
    newest = max(filter(None, opt_ins), default=None)
    if opt_out.withdrawn_at and not (newest and newest > opt_out.withdrawn_at):
        return WITHDRAWN
    if would_create and opt_out.deleted_at and not (newest and newest > opt_out.deleted_at):
        return DELETED
    return None
