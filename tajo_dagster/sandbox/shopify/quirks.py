"""Shopify's switchable behaviour. Where Shopify does not say, the default is the harsher answer."""

from dataclasses import dataclass


@dataclass(slots=True)
class ShopifyQuirks:
    # Search
    search_lag: float = 0.0  # seconds by which lists and exports trail writes
    count_lag: float = 0.0  # further seconds by which counts trail
    lagging_rows_are_fresh: bool = False  # found under the old time, shown with the new values
    customer_day_precision: bool = True  # updated_at bounds widen to whole UTC days
    loose_upper_bounds: bool = True  # <T includes second T on orders; <=T misses it elsewhere
    products_default_to_active: bool = True

    # Access and cost
    oldest_version: str = "2026-01"  # answers for every version before it
    token_lifetime: int = 86399
    denial_has_code: bool = False  # whether a protected field's error carries ACCESS_DENIED
    restore_rate: float = 100.0  # with limits on; the bucket holds 20 times this
    max_query_cost: int = 1000
    nodes_cost_per_id: bool = True

    # Bulk operations
    bulk_seconds: float = 0.05
    bulk_list_newest_first: bool = False  # bulkOperations without reverse
    bulk_denied: bool = False
    bulk_failure: str | None = None  # the errorCode with which new operations fail
    bulk_sort_drops_one_in: int | None = 10  # under sortKey: UPDATED_AT
    bulk_children_first: bool = False  # ungrouped children come before the parents, not after
    bulk_honours_range: bool = False
