import pytest

from tajo_dagster_tests.catalogue.helpers import CATEGORIES, PRODUCTS, ids, on_sale, standing

pytestmark = pytest.mark.usefixtures("published")
IMAGE = "https://cdn.example.com/{}.jpg"


def test_a_product_arrives_with_its_variants(tajo, box):
    collection = box.shop.add_collection()
    small = {"title": "S", "sku": "T-S", "price": "9.50", "compare_at_price": 12}
    large = {"title": "L", "price": 11, "inventory_quantity": -2, "image_url": IMAGE.format("l")}
    product = box.shop.add_product(
        title="Tee",
        handle="tee",
        description="Soft.",
        image_url=IMAGE.format("tee"),
        variants=[large, small],
        collections=[collection],
    )
    tajo.run(PRODUCTS)
    parent, large, small = (box.brevo.products[str(i.id)] for i in (product, *product.variants))
    assert parent["url"].endswith("/products/tee")
    shared = {"categories": [str(collection.id)], "brand": "Sample Vendor", "isDeleted": False}
    offer = {"price": 9.5, "alternativePrice": 12, "stock": 10, "imageUrl": IMAGE.format("tee")}
    own = {"id": str(product.id), "name": "Tee", "description": "Soft.", "url": parent["url"]}
    assert parent == shared | offer | own
    assert small == shared | offer | {
        "id": str(product.variants[1].id),
        "parentId": str(product.id),
        "name": "Tee - S",
        "sku": "T-S",
        "url": f"{parent['url']}?variant={product.variants[1].id}",
    }
    assert (large["price"], large["stock"], large["imageUrl"]) == (11, 0, IMAGE.format("l"))


def test_only_what_changed_is_written_and_a_removed_value_is_emptied(tajo, box):
    product = box.shop.add_product(variants=[{"price": 5}, {"price": 6, "compare_at_price": 9}])
    tajo.run(PRODUCTS)
    mark = tajo.mark()
    box.shop.update_variant(product.variants[1], compare_at_price=None)
    tajo.run(PRODUCTS)
    [write] = tajo.writes(mark)
    assert (write.target, write.after["alternativePrice"]) == (str(product.variants[1].id), 0)
    box.shop.update_product(product, published=False)
    tajo.run(PRODUCTS)
    assert {item["url"] for item in box.brevo.products.values()} == {""}
    assert tajo.sweep(PRODUCTS).counts["differences"] == 0


def test_nested_lists_are_read_to_their_end(tajo, box):
    collections = [box.shop.add_collection() for _ in range(30)]
    product = box.shop.add_product(variants=300, collections=collections)
    tajo.run(PRODUCTS)
    assert on_sale(box) == ids(product)
    assert len(box.brevo.products[str(product.id)]["categories"]) == 30


@pytest.mark.parametrize("status", ["ARCHIVED", "DRAFT"])
def test_a_product_off_sale_is_marked_deleted_until_it_returns(tajo, box, status):
    product = box.shop.add_product(variants=2)
    never_sold, unlisted = (box.shop.add_product(status=s) for s in (status, "UNLISTED"))
    tajo.run(PRODUCTS)
    box.shop.update_product(product, status=status)
    tajo.run(PRODUCTS)
    assert (on_sale(box), set(box.brevo.products)) == (ids(unlisted), ids(unlisted) | ids(product))
    assert box.brevo.products[str(product.id)]["name"] == product.title
    assert standing(tajo, never_sold) == ("refused", status.lower())
    box.shop.update_product(product, status="ACTIVE")
    tajo.run(PRODUCTS)
    assert on_sale(box) == ids(unlisted) | ids(product)


def test_removed_variants_and_deleted_products_are_marked_once(tajo, box):
    kept, deleted, archived = (box.shop.add_product(variants=2) for _ in range(3))
    tajo.run(PRODUCTS)
    mark = tajo.mark()
    box.shop.delete_variant(kept.variants[0])
    box.shop.update_product(archived, status="ARCHIVED")
    tajo.run(PRODUCTS)
    assert on_sale(box) == ids(box.shop.product(kept)) | ids(deleted)
    box.shop.delete_product(deleted)
    box.shop.delete_product(archived)
    for _ in range(2):
        assert tajo.sweep(PRODUCTS).counts["differences"] == 0
    assert on_sale(box) == ids(box.shop.product(kept))
    assert len([write for write in tajo.writes(mark) if write.after["isDeleted"]]) == 7
    assert standing(tajo, deleted) == ("confirmed", "deleted_in_shopify")


def test_the_sweep_finds_changes_that_moved_no_timestamp(tajo, box):
    product = box.shop.add_product()
    collection = box.shop.add_collection(products=[product])
    tajo.run(PRODUCTS)
    box.shop.update_collection(collection, products=[])
    box.shop.update_variant(product.variants[0], price=3, touch=False)
    tajo.sweep(PRODUCTS)
    assert [(i["categories"], i["price"]) for i in box.brevo.products.values()] == [([], 3)] * 2


def test_collections_become_categories(tajo, box):
    renamed, deleted = box.shop.add_collection(handle="hats"), box.shop.add_collection()
    tajo.run(CATEGORIES)
    box.shop.update_collection(renamed, title="Hats")
    box.shop.delete_collection(deleted)
    assert tajo.sweep(CATEGORIES).counts["differences"] == 0
    assert box.brevo.categories[str(deleted.id)]["isDeleted"]
    assert box.brevo.categories[str(renamed.id)] == {
        "id": str(renamed.id),
        "name": "Hats",
        "url": "https://acme.myshopify.com/collections/hats",
        "isDeleted": False,
    }


def test_a_control_character_in_a_name_is_not_spelt_out_on_removal(tajo, box):
    product = box.shop.add_product(title='Red\t"mug" \\')
    tajo.run(PRODUCTS)
    box.clock.advance(minutes=1)
    box.shop.update_product(product, status="ARCHIVED")
    tajo.run(PRODUCTS)
    assert box.brevo.products[str(product.id)]["name"] == 'Red "mug" \\'
