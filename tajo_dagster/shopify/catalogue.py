"""Products, with all of their variants and collections, and the collections themselves."""

import msgspec

from tajo_dagster.shopify.nodes import Identified, Nested, Node, Resource, Shape

_PREVIEW = "preview{image{url}}"


class Image(Shape):
    url: str


class Preview(Shape):
    image: Image | None


class Media(Identified):
    preview: Preview | None

    @property
    def url(self) -> str | None:
        return self.preview.image.url if self.preview and self.preview.image else None


class Variant(Identified):
    title: str
    sku: str | None
    price: str
    compare_at_price: str | None
    inventory_quantity: int | None
    media: list[Media] = msgspec.field(default_factory=list)

    @property
    def image_url(self) -> str | None:
        return self.media[0].url if self.media else None


class Product(Node, kw_only=True):
    title: str
    description: str
    vendor: str
    status: str
    online_store_url: str | None  # None while it is not published
    has_only_default_variant: bool
    featured_media: Media | None
    variants: list[Variant] = msgspec.field(default_factory=list)
    collections: list[Identified] = msgspec.field(default_factory=list)

    @property
    def image_url(self) -> str | None:
        return self.featured_media.url if self.featured_media else None


class Collection(Node, kw_only=True):
    title: str
    handle: str


_VARIANTS = Nested(
    "variants",
    "variants",
    "ProductVariant",
    Variant,
    "title sku price compareAtPrice inventoryQuantity",
    nested=(Nested("media", "media", "", Media, _PREVIEW, first=1),),
)
PRODUCTS = Resource(
    "products",
    "Product",
    "read_products",
    Product,
    "title description vendor status onlineStoreUrl hasOnlyDefaultVariant "
    f"featuredMedia{{id {_PREVIEW}}}",
    nested=(_VARIANTS, Nested("collections", "collections", "Collection", Identified)),
    search="status:active,archived,draft,unlisted",
)
COLLECTIONS = Resource(
    "collections", "Collection", "read_products", Collection, "title handle", has_created_at=False
)
