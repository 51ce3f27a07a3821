"""Brevo's switchable behaviour. Where Brevo does not say, the default is the harsher answer."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(slots=True)
class BrevoQuirks:
    # Access
    ip_blocked: bool = False
    limit_factor: int = 1  # 2 is the Advanced tier
    reset_in_milliseconds: bool = False

    # Contacts
    email_change_beats_block: bool = True  # resubscribes despite emailBlacklisted: true beside it
    blank_clears: bool = True  # "" on POST and PUT
    unchanged_write_moves_modified_at: bool = False
    text_limit: int | None = None  # longer text is dropped
    read_lag: float = 0.0  # seconds before a write shows in list reads
    max_offset: int | None = None

    # Imports
    import_seconds: float = 0.05
    parallel_imports_stick: bool = True
    import_fails_after: int | None = None  # new imports apply this many rows, then fail
    import_drops: set[str] = field(default_factory=set)  # emails skipped without a report
    import_loses_false: bool = True
    import_false_flag_resubscribes: bool = True  # an explicit emailBlacklist: false
    import_email_change_resubscribes: bool = True

    # E-commerce
    activation_seconds: float = 300.0
    order_batch_seconds: float = 0.05
    order_batch_drops: set[str] = field(default_factory=set)  # order ids that never land
    order_resubscribes: bool = True  # an order unblocks its buyer's existing contact
    order_needs_identifier: bool = True
    order_resend_fires_again: bool = True
    older_order_overwrites: bool = True
    order_filter_clock: Literal["order", "brevo"] = "order"  # for GET /orders
    batch_id_key: Literal["batchId", "batch_id"] = "batchId"
    catalogue_batch_drops: set[str] = field(default_factory=set)  # ids skipped, and not counted
