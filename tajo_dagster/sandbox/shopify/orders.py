"""What shoppers and staff do to orders."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from .catalogue import CatalogueEdits
from .customers import CustomerEdits
from .records import (
    ZERO,
    Amount,
    LineItem,
    Order,
    Presentment,
    Product,
    ProductVariant,
    Ref,
    money,
)
from .state import as_address, whole_second

# A product, a variant, or a mapping of product or variant, quantity, price, title and sku.
Line = Product | ProductVariant | Mapping[str, Any]


def _worth(lines: Iterable[LineItem]) -> Decimal:
    return sum((line.paid_price * line.current_quantity for line in lines), ZERO)


class OrderEdits(CustomerEdits, CatalogueEdits):
    def add_order(
        self,
        customer: Ref | None = None,
        *,
        lines: int | Sequence[Line] = 1,
        discount_percent: int = 0,
        shipping: Amount = 0,
        tax: Amount = 0,
        presentment_currency: str | None = None,
        presentment_rate: Amount = "1.5",
        update_customer: bool = True,
        **fields: Any,
    ) -> Order:
        """Takes `Order`'s fields. No customer makes a guest order, which may have an `email`.

        A count for `lines` takes the shop's products in turn, or custom items if it has none.
        """
        with self.lock:
            identity = self._identity(self.order_table, fields)
            buyer = None if customer is None else self.customer(customer)
            if buyer:
                fields = {
                    "customer_id": buyer.id,
                    "email": buyer.email,
                    "billing_address": buyer.address,
                    "accepts_marketing": buyer.email_state == "SUBSCRIBED",
                } | fields
            if presentment_currency:
                rate = Decimal(str(presentment_rate))
                fields["presentment"] = Presentment(presentment_currency, rate)
            items = self._lines(lines, discount_percent, fields.get("presentment"))
            total = money(fields.pop("total", _worth(items) + money(shipping) + money(tax)))
            processed = whole_second(fields.pop("processed_at", identity[2]))
            order = Order(*identity, processed, items, total, total, **self._order_values(fields))
            if buyer:
                self.order_ids_of.setdefault(buyer.id, []).append(order.id)
            if buyer and update_customer:
                spent, count = buyer.amount_spent + total, buyer.order_count + 1
                self.update_customer(buyer, amount_spent=spent, order_count=count)
            return self._save(self.order_table, order)

    def update_order(self, ref: Ref, **fields: Any) -> Order:
        with self.lock:
            return self._change(self.order_table, self.order(ref), self._order_values(fields))

    def cancel_order(self, ref: Ref, *, refund: bool = False, **fields: Any) -> Order:
        """Without a refund, only cancelledAt tells: the financial status stays."""
        with self.lock:
            if refund:
                self.refund_order(ref, touch=False)
            return self.update_order(ref, cancelled_at=self.now(), **fields)

    def refund_order(
        self,
        ref: Ref,
        amount: Amount | None = None,
        *,
        quantities: Mapping[int, int] | None = None,
        **fields: Any,
    ) -> Order:
        """Refund an amount, or `quantities` (line position to units returned), or everything."""
        with self.lock:
            order = self.order(ref)
            whole = amount is None and quantities is None
            lines = [replace(one, current_quantity=0) if whole else one for one in order.lines]
            for position, units in (quantities or {}).items():
                left = max(0, lines[position].current_quantity - units)
                lines[position] = replace(lines[position], current_quantity=left)
            returned = _worth(order.lines) - _worth(lines) if amount is None else money(amount)
            rest = ZERO if whole else max(ZERO, order.current_total - returned)
            return self.update_order(
                order,
                lines=tuple(lines),
                current_total=rest,
                refunded=order.refunded + order.current_total - rest,
                financial_status="PARTIALLY_REFUNDED" if rest else "REFUNDED",
                **fields,
            )

    def edit_order(
        self,
        ref: Ref,
        *,
        add: int | Sequence[Line] = (),
        quantities: Mapping[int, int] | None = None,
        **fields: Any,
    ) -> Order:
        """Add lines, or set `quantities` (line position to units). A removed line stays listed."""
        with self.lock:
            order = self.order(ref)
            lines = [*order.lines, *self._lines(add, 0, order.presentment)]
            for position, units in (quantities or {}).items():
                line = lines[position]
                ever = line.quantity + max(0, units - line.current_quantity)
                lines[position] = replace(line, quantity=ever, current_quantity=units)
            change = _worth(lines) - _worth(order.lines)
            return self.update_order(
                order,
                lines=tuple(lines),
                total=order.total + max(ZERO, change),
                current_total=max(ZERO, order.current_total + change),
                **fields,
            )

    def delete_order(self, ref: Ref) -> None:
        with self.lock:
            order = self.order(ref)
            if order.customer_id:
                self.order_ids_of[order.customer_id].remove(order.id)
            self._remove(self.order_table, order)

    def _order_values(self, fields: dict[str, Any]) -> dict[str, Any]:
        if "billing_address" in fields:
            fields["billing_address"] = as_address(fields["billing_address"])
        return fields | {n: tuple(fields[n]) for n in ("coupons", "gateways") if n in fields}

    def _lines(
        self, lines: int | Sequence[Line], discount: int, presentment: Presentment | None
    ) -> tuple[LineItem, ...]:
        if isinstance(lines, int):
            ids, live = self.product_table.ids or [0], self.product_table.live
            start = len(self.order_table.ids)
            lines = [live.get(ids[(start + n) % len(ids)]) or {} for n in range(lines)]
        return tuple(self._line(line, discount, presentment) for line in lines)

    def _line(self, line: Line, discount: int, presentment: Presentment | None) -> LineItem:
        if not isinstance(line, Mapping):
            line = {"product" if isinstance(line, Product) else "variant": line}
        fields: dict[str, Any] = {"title": "Custom item", "price": 10, "quantity": 1}
        given = dict(line)
        if "product" in given:
            given["variant"] = self.product(given.pop("product")).variants[0]
        if "variant" in given:
            variant = self.variant(given.pop("variant"))
            fields |= {
                "title": self.product(variant.product_id).title,
                "price": variant.price,
                "sku": variant.sku,
                "product_id": variant.product_id,
                "variant_id": variant.id,
            }
        fields |= given
        price = money(fields.pop("price"))
        return LineItem(
            self.new_id(),
            current_quantity=fields["quantity"],
            price=price,
            paid_price=money(price * (100 - discount) / 100),
            presentment=presentment,
            **fields,
        )
