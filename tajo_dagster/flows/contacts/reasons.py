"""Each reason that a contact's record can carry, in plain words."""

from tajo_dagster.engine.flow import GONE, Reason
from tajo_dagster.flows import consent

BLOCK_REJECTED = "block_rejected"
_AGAIN = "It is tried again when the customer changes, or when a person starts a run."
_NOTHING = "Nothing."

REASONS = consent.REASONS | {
    "outside_audience": Reason(
        "The customer consents but is outside the rule's audience.", "Widen audience in the rule."
    ),
    GONE: Reason("The customer was deleted or merged in Shopify.", _NOTHING),
    "invalid_email": Reason(
        "Brevo does not accept the address.", f"Correct it in Shopify. {_AGAIN}"
    ),
    "value_not_stored": Reason(
        "Brevo accepted the write but dropped a value, perhaps for its length.",
        f"Compare the contact with the customer. {_AGAIN}",
    ),
    BLOCK_REJECTED: Reason(
        "Brevo would not block the contact, so it may still be mailable.",
        "Block it in Brevo by hand, and start a run.",
    ),
    "invalid_phone": Reason(
        "The contact went without its phone, which Brevo does not accept.",
        "Correct the number in Shopify.",
    ),
    "phone_taken": Reason(
        "The contact went without its phone, which another Brevo contact holds.",
        "Remove the number from that contact. The daily sweep then adds it here.",
    ),
    "phone_opted_out": Reason(
        "The contact went without its phone, as text messages were refused for it.", _NOTHING
    ),
    "unreadable_metafield": Reason(
        "The contact went without a metafield whose value does not fit the rule's type.",
        "Correct the value in Shopify, or the type in the rule.",
    ),
    "join": Reason("Joining the list is held by max_change.", "Release the hold: tajo status."),
    "leave": Reason("Leaving the list is held by max_change.", "Release the hold: tajo status."),
}
