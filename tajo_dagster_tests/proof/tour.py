"""One scenario that makes Tajo use every call it has, with failures in between."""

from tajo_dagster.operations.doctor import examine
from tajo_dagster.operations.explain import explain
from tajo_dagster.rules import read_workspace
from tajo_dagster_tests.proof.loads import CATEGORIES, CONTACTS, ORDERS, PRODUCTS, SYNCS
from tajo_dagster_tests.proof.oracle import consents


def take_tour(tajo):
    box, shop = tajo.box, tajo.box.shop
    shop.populate(customers=60, products=12, collections=2, orders=8)
    box.brevo.deactivate_ecommerce()
    tajo.edit(CONTACTS, on_delete="delete")
    tajo.edit(ORDERS, buyers="all")
    for sync in SYNCS:
        tajo.publish(sync)
    box.brevo.quirks.import_seconds = 5
    lose_a_reply(tajo, CONTACTS, "/contacts/import$")
    lose_a_reply(tajo, PRODUCTS, "/products/batch$")
    box.brevo.quirks.catalogue_batch_drops = {str(shop.collections[0].id)}
    tajo.run(CATEGORIES)
    tajo.run(ORDERS)
    tajo.run(ORDERS, "person", everything=True)

    box.clock.advance(minutes=15)
    leaver, mover, buyer, *others = filter(consents, shop.customers)
    shop.unsubscribe(leaver)
    shop.update_customer(mover, email="moved@example.com")
    shop.delete_customer(next(one for one in others if one.id not in shop.order_ids_of))
    shop.add_customer(email="not an address")
    shop.add_order(buyer, lines=2, coupons=["TEN"], discount_percent=10)
    shop.add_order(email="guest@example.com")
    shop.add_order()
    shop.update_product(shop.products[0], status="ARCHIVED")
    shop.update_variant(shop.products[1].variants[0], price=1, compare_at_price=2)
    shop.delete_collection(shop.collections[1])
    lose_a_reply(tajo, ORDERS, "/orders/status$")
    tajo.run(PRODUCTS)
    tajo.run(CONTACTS)

    box.clock.advance(minutes=15)
    shop.subscribe(leaver)
    for customer in others[-30:]:
        shop.update_customer(customer, last_name=f"{customer.last_name}Changed")
    for sync in SYNCS:
        tajo.sweep(sync)
    explain(tajo.services, CONTACTS, leaver.email)
    list(examine(tajo.services, read_workspace(tajo.folder / "acme.yaml")))


def lose_a_reply(tajo, sync, path):
    tajo.box.faults.add("brevo", method="POST", path=path, lose_reply=True, times=1)
    assert tajo.attempt(sync).outcome == "failed"
    tajo.run(sync)
