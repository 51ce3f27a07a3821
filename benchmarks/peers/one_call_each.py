"""Pages the customers changed since the given time, and updates each with a call of its own."""

import sys
import time

from benchmarks.peers.vendors import CUSTOMER, LIST_ID, Vendors, consents, contact

SPACING = 1 / 10  # Brevo's base limit for contacts
_PAGE = (
    "query($search:String,$after:String){customers(first:250,query:$search,after:$after)"
    "{nodes{" + CUSTOMER + "}pageInfo{hasNextPage endCursor}}}"
)


def main(since: str) -> None:
    vendors, after, free_at = Vendors.from_environment(), None, 0.0
    while True:
        page = vendors.query(_PAGE, search=f"updated_at:>='{since}'", after=after)["customers"]
        for customer in filter(consents, page["nodes"]):
            time.sleep(max(0, free_at - time.monotonic()))
            free_at = time.monotonic() + SPACING
            body = contact(customer) | {"listIds": [LIST_ID], "updateEnabled": True}
            vendors.brevo("POST", "/contacts", body)
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


if __name__ == "__main__":
    main(*sys.argv[1:])
