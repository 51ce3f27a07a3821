"""Finds orders in Brevo's list, which has no lookup by id and costs a call per hundred.

Its filters may go by Brevo's clock or by the orders' own times. An order reaches Brevo after
its own times, so filtering by those misses nothing either way.
"""

from collections import Counter, deque
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from tajo_dagster.brevo.commerce import OrderQuery, Orders
from tajo_dagster.engine.flow import Change
from tajo_dagster.flows.orders.sales import echoes
from tajo_dagster.store.accounts import Account

SKEW = timedelta(seconds=5)  # by which Brevo's clock may trail Shopify's
# How many pages without a wanted order end a search.
GLANCE, THOROUGH = 3, 12


class ReadBack:
    def __init__(self, api: Orders, account: Account) -> None:
        self._api, self._account = api, account

    def landed(
        self, changes: Sequence[Change], patience: int, sent_at: datetime | None = None
    ) -> list[Change]:
        shown = self.search(changes, patience, sent_at)
        return [change for change in changes if shown.get(change.record.id) == change.record.echo]

    def search(
        self, changes: Sequence[Change], patience: int, sent_at: datetime | None = None
    ) -> dict[str, int]:
        """The echo of each order that was found. It stays with one view while that finds some."""
        wanted = {change.record.id: change for change in changes}
        found: dict[str, int] = {}
        # New orders lead the list. Updated ones lie where they were, near its filtered start.
        views = deque([_covering("desc", changes), _covering("asc", changes)])
        if sent_at:
            views.insert(1, OrderQuery("desc", modified_since=sent_at))
        offsets = Counter[OrderQuery]()
        while wanted and patience:
            query = views[0]
            page = self._api.page(query, offsets[query])
            shown = echoes(self._account, page.orders)
            hits = {id: echo for id, echo in shown.items() if wanted.pop(id, None)}
            found |= hits
            offsets[query] += len(shown)
            if not shown or offsets[query] >= page.count:
                if query.created_since:
                    break  # this view held all that could match
                views.popleft()
            elif not hits:
                patience -= 1
                views.rotate(-1)
            if not hits and views[0].sort == "asc":
                views[0] = _covering("asc", list(wanted.values()))
        return found


def _covering(sort: Literal["asc", "desc"], changes: Sequence[Change]) -> OrderQuery:
    orders = [change.payload.order for change in changes]
    modified = min(order.updated_at for order in orders)
    return OrderQuery(sort, modified - SKEW, min(order.created_at for order in orders) - SKEW)
