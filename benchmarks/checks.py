"""Whether Brevo holds what the shop says it should. Nothing here asks Tajo."""

from collections.abc import Iterator
from itertools import count

from benchmarks.measuring import BenchmarkError
from benchmarks.peers.vendors import Json, consents
from benchmarks.shop import Shop

_ORDERS = """{orders{edges{node{id currentTotalPriceSet{shopMoney{amount}}
customer{defaultEmailAddress{emailAddress marketingState}}}}}}"""
_PRODUCTS = "{products{edges{node{id title variants{edges{node{id sku price}}}}}}}"
_COLLECTIONS = "{collections{edges{node{id title}}}}"


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchmarkError(f"Wrong end state: {what} is {found}, not {wanted}.")


def contacts(shop: Shop) -> int:
    """Exactly the consenting customers, mailable, with all six attributes. Returns how many."""
    summary = shop.get("summary")
    expect("the summary of Brevo's contacts", summary["brevo"], summary["shop"])
    return int(summary["shop"]["count"])


def orders(shop: Shop) -> int:
    """Exactly the consenting buyers' orders, with their amounts, and no automation fired."""
    wanted = {
        (_tail(order), float(order["currentTotalPriceSet"]["shopMoney"]["amount"]))
        for order in shop.vendors.export(_ORDERS)
        if consents(order["customer"])
    }
    found = {(str(order["id"]), order["amount"]) for order in _listed(shop, "orders", 100)}
    expect("the number of differing orders", len(found ^ wanted), 0)
    fired = shop.get("stats")["counts"].get("automation.order", 0)
    expect("the number of order automations fired", fired, 0)
    return len(found)


def products(shop: Shop) -> int:
    """Exactly the shop's products and variants, the latter with their prices."""
    lines = list(shop.vendors.export(_PRODUCTS))
    found = {str(item["id"]): item for item in _listed(shop, "products", 1000)}
    expect("the number of differing products", len(found.keys() ^ set(map(_tail, lines))), 0)
    priced = (line for line in lines if "price" in line)
    wrong = sum(found[_tail(line)].get("price") != float(line["price"]) for line in priced)
    expect("the number of wrong prices", wrong, 0)
    return len(found)


def categories(shop: Shop) -> int:
    wanted = {(_tail(line), line["title"]) for line in shop.vendors.export(_COLLECTIONS)}
    found = {(str(item["id"]), item["name"]) for item in _listed(shop, "categories", 100)}
    expect("the number of differing categories", len(found ^ wanted), 0)
    return len(found)


def _tail(node: Json) -> str:
    return str(node["id"]).rpartition("/")[2]


def _listed(shop: Shop, name: str, limit: int) -> Iterator[Json]:
    for offset in count(0, limit):
        page = shop.vendors.brevo("GET", f"/{name}?limit={limit}&offset={offset}").get(name, [])
        yield from page
        if len(page) < limit:
            return
