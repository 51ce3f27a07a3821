PRODUCTS, CATEGORIES = "acme/products", "acme/categories"


def ids(product):
    return {str(one.id) for one in (product, *product.variants)}


def all_ids(shop):
    return {id for product in shop.products for id in ids(product)}


def on_sale(box):
    return {id for id, item in box.brevo.products.items() if not item["isDeleted"]}


def standing(tajo, item, sync=PRODUCTS):
    record = tajo.record(item, sync)
    return record.outcome, record.reason
