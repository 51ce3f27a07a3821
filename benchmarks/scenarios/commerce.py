"""Orders and products without rate limits, at the usual size and ten times it."""

from benchmarks import checks
from benchmarks.report import Report
from benchmarks.stand import CONTACTS, ORDERS, PRODUCTS, set_up

USUAL_ORDERS, USUAL_PRODUCTS = 10_000, 1000


def orders(report: Report) -> None:
    """A history of 10,000 and of 100,000 orders, whose buyers are in Brevo already."""
    for size in (report.scaled(USUAL_ORDERS), report.scaled(10 * USUAL_ORDERS)):
        with set_up(customers=size // 4 + 1, products=100, orders=size) as stand:
            stand.publish(CONTACTS)
            stand.load(CONTACTS)
            report.cost(f"{size:,} orders: preview", stand.publish(ORDERS)[0])
            load = report.cost(f"{size:,} orders: load", stand.load(ORDERS))
            checks.expect("the number of writes", load.writes, checks.orders(stand.shop))
            checks.contacts(stand.shop)


def products(report: Report) -> None:
    """1,000 and 10,000 products, with two variants each on average."""
    for size in (report.scaled(USUAL_PRODUCTS), report.scaled(10 * USUAL_PRODUCTS)):
        with set_up(products=size, collections=20) as stand:
            report.cost(f"{size:,} products: preview", stand.publish(PRODUCTS)[0])
            load = report.cost(f"{size:,} products: load", stand.load(PRODUCTS))
            checks.expect("the number of writes", load.writes, checks.products(stand.shop))
