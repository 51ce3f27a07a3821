"""Stand-in Shopify and Brevo servers on loopback, with the vendors' traps built in.

    with Sandbox(customers=20, products=5, collections=2, orders=10) as box:
        box.shopify_url, box.shopify_token   # or box.shop.client_id and .client_secret
        box.brevo_url, box.brevo_key

        one = box.shop.add_customer(email="a@example.com", phone="+12015550100", city="Testville")
        box.shop.unsubscribe(one, touch=False)          # updatedAt stays
        box.shop.add_order(one, lines=300, coupons=["TEN"], discount_percent=10)
        box.shop.scopes.discard("read_all_orders")      # likewise .protected_data
        box.shop.quirks.search_lag = 60                 # see ShopifyQuirks and BrevoQuirks
        box.clock.advance(minutes=15)
        Activity(box, seed=1).step()                    # one random change

        box.brevo.add_contact("b@example.com", list_ids=[7])
        box.brevo.opt_out("b@example.com")
        box.brevo.mailable(7), box.brevo.contact("b@example.com"), box.brevo.orders
        box.brevo.journal.writes(actor="api"), box.brevo.automations, box.requests

        box.faults.add("brevo", method="POST", path="/contacts$", skip=2, times=1, lose_reply=True)
        box.faults.add("shopify", graphql="customers(", one_in=10)   # see Fault
        box.faults.clear()

        box.add_shop("second", customers=5), box.add_brevo_account(), box.brevo.rotate_key()

Records that you read are snapshots: ask again after a change. Imports, order batches and exports
take 0.05 s on the sandbox's clock; `box.brevo.finish_pending()` lands Brevo's at once.

`python -m tajo_dagster.sandbox --customers 1000 --busy` runs it as a process, which prints one
JSON line with addresses, credentials and a `control_url`. Under that address:

    GET  /stats             CPU seconds, requests, throttled calls and writes, all cumulative
    GET  /summary           counts and hashes of both sides; ?list_id=7&fields=CITY:city,SMS:phone
    POST /reset-brevo       empty the account and its write counts; lists and attributes stay
    POST /change-customers  {"count": 200}
    POST /activity          {"count": 10}
    POST /settings          {"limits": true, "latency": 0.1, "advance": 60,
                             "attributes": {"CITY": "text"}, "shopify": {...}, "brevo": {...}}
    POST /faults            {"brevo-down": true}; GET lists the names
"""

from .activity import Activity
from .brevo.account import Brevo
from .brevo.journal import Automation, Write
from .brevo.quirks import BrevoQuirks
from .brevo.records import Contact
from .faults import Fault
from .sandbox import Sandbox
from .shopify.quirks import ShopifyQuirks
from .shopify.records import Address, Customer, Order, Product
from .shopify.shop import Shop
from .summary import summarise

__all__ = [
    "Activity",
    "Address",
    "Automation",
    "Brevo",
    "BrevoQuirks",
    "Contact",
    "Customer",
    "Fault",
    "Order",
    "Product",
    "Sandbox",
    "Shop",
    "ShopifyQuirks",
    "Write",
    "summarise",
]
