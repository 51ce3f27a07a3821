"""What staff do to products, variants and collections."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from .records import PRODUCT_STATUSES, Collection, Product, ProductVariant, Ref, id_of, money
from .state import ShopState, require


class CatalogueEdits(ShopState):
    def add_product(
        self,
        *,
        variants: int | Sequence[Mapping[str, Any]] = 1,
        collections: Iterable[Ref] = (),
        **fields: Any,
    ) -> Product:
        """Takes `Product`'s fields and `image_url`. `variants` is a count, or their fields."""
        with self.lock:
            identity = self._identity(self.product_table, fields)
            product_id, number, _, updated = identity
            fields.setdefault("title", f"Sample product {number}")
            fields.setdefault("handle", f"sample-product-{number}")
            if isinstance(variants, int):
                variants = [
                    {"title": f"Option {n}", "sku": f"SKU-{number}-{n}"}
                    for n in range(1, variants + 1)
                ]
            fields["variants"] = tuple(self._variant(product_id, updated, one) for one in variants)
            product = self._save(self.product_table, Product(*identity, **self._values(fields)))
            for ref in collections:
                self.update_collection(ref, products=[*self.collection(ref).product_ids, product])
            return product

    def update_product(self, ref: Ref, **fields: Any) -> Product:
        with self.lock:
            return self._change(self.product_table, self.product(ref), self._values(fields))

    def delete_product(self, ref: Ref) -> None:
        """Order lines lose their product and variant, and no order's updatedAt moves."""
        with self.lock:
            product = self.product(ref)
            for collection_id in list(self.collections_of.get(product.id, ())):
                rest = [n for n in self.collection(collection_id).product_ids if n != product.id]
                self.update_collection(collection_id, products=rest, touch=False)
            self._remove(self.product_table, product)

    def find_variant(self, variant_id: int | None) -> ProductVariant | None:
        product = self.product_table.live.get(self.product_of_variant.get(variant_id or 0, 0))
        return next((v for v in product.variants if v.id == variant_id), None) if product else None

    def variant(self, ref: Ref) -> ProductVariant:
        if (variant := self.find_variant(id_of(ref))) is None:
            raise LookupError(f"The shop has no variant {id_of(ref)}.")
        return variant

    def add_variant(self, product: Ref, *, touch: bool = True, **fields: Any) -> ProductVariant:
        with self.lock:
            parent = self.product(product)
            variant = self._variant(parent.id, self.now(), fields)
            self.update_product(parent, variants=(*parent.variants, variant), touch=touch)
            return variant

    def update_variant(self, ref: Ref, *, touch: bool = True, **fields: Any) -> ProductVariant:
        with self.lock:
            new = replace(self.variant(ref), **self._values(fields), updated_at=self.now())
            variants = (new if v.id == new.id else v for v in self.product(new.product_id).variants)
            self.update_product(new.product_id, variants=tuple(variants), touch=touch)
            return new

    def delete_variant(self, ref: Ref, *, touch: bool = True) -> None:
        with self.lock:
            gone = self.variant(ref)
            rest = tuple(v for v in self.product(gone.product_id).variants if v.id != gone.id)
            if not rest:
                raise ValueError("A product keeps at least one variant: delete the product.")
            self.update_product(gone.product_id, variants=rest, touch=touch)

    def add_collection(self, *, products: Iterable[Ref] = (), **fields: Any) -> Collection:
        with self.lock:
            identity = self._identity(self.collection_table, fields)
            fields.setdefault("title", f"Sample collection {identity[1]}")
            fields.setdefault("handle", f"sample-collection-{identity[1]}")
            fields["product_ids"] = self._relink(identity[0], (), products)
            return self._save(self.collection_table, Collection(*identity, **self._values(fields)))

    def update_collection(
        self, ref: Ref, *, products: Iterable[Ref] | None = None, **fields: Any
    ) -> Collection:
        """`products` replaces the members, and moves no product's updatedAt."""
        with self.lock:
            old = self.collection(ref)
            if products is not None:
                fields["product_ids"] = self._relink(old.id, old.product_ids, products)
            return self._change(self.collection_table, old, self._values(fields))

    def delete_collection(self, ref: Ref) -> None:
        with self.lock:
            collection = self.collection(ref)
            self._relink(collection.id, collection.product_ids, ())
            self._remove(self.collection_table, collection)

    def _relink(
        self, collection_id: int, old: tuple[int, ...], products: Iterable[Ref]
    ) -> tuple[int, ...]:
        new = tuple(dict.fromkeys(self.product(ref).id for ref in products))
        for product_id in set(old) - set(new):
            self.collections_of[product_id].remove(collection_id)
        for product_id in set(new) - set(old):
            self.collections_of.setdefault(product_id, []).append(collection_id)
        return new

    def _variant(self, product_id: int, at: datetime, fields: Mapping[str, Any]) -> ProductVariant:
        variant = ProductVariant(self.new_id(), product_id, at, **self._values(dict(fields)))
        self.product_of_variant[variant.id] = product_id
        return variant

    def _values(self, fields: dict[str, Any]) -> dict[str, Any]:
        if "status" in fields:
            require("status", fields["status"], PRODUCT_STATUSES)
        if "image_url" in fields:
            fields["image"] = self._image(fields.pop("image_url"))
        if "tags" in fields:
            fields["tags"] = tuple(fields["tags"])
        for name in ("price", "compare_at_price"):
            if fields.get(name) is not None:
                fields[name] = money(fields[name])
        return fields
