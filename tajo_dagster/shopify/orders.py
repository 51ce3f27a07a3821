"""Orders, with their buyer's consent and all of their lines. Amounts are in the shop's currency."""

from datetime import datetime

import msgspec

from tajo_dagster.shopify.customers import EMAIL, Address, Email
from tajo_dagster.shopify.nodes import Identified, Money, Nested, Node, Resource, Shape

_MONEY = "{shopMoney{amount currencyCode}}"


class MoneyBag(Shape):
    shop_money: Money


class Buyer(Identified):
    default_email_address: Email | None


class LineItem(Identified):
    product: Identified | None  # None for a custom item or a deleted product
    variant: Identified | None
    quantity: int  # as ordered, with what was later refunded or removed
    current_quantity: int
    discounted_unit_price_after_all_discounts_set: MoneyBag


class Order(Node, kw_only=True):
    name: str
    processed_at: datetime
    cancelled_at: datetime | None
    test: bool
    email: str | None
    customer: Buyer | None  # None for a guest
    billing_address: Address | None
    discount_codes: list[str]
    payment_gateway_names: list[str]
    display_financial_status: str | None
    current_total_price_set: MoneyBag
    total_refunded_set: MoneyBag
    line_items: list[LineItem] = msgspec.field(default_factory=list)


_LINES = Nested(
    "lineItems",
    "line_items",
    "LineItem",
    LineItem,
    "product{id} variant{id} quantity currentQuantity "
    f"discountedUnitPriceAfterAllDiscountsSet{_MONEY}",
)
ORDERS = Resource(
    "orders",
    "Order",
    "read_orders",
    Order,
    f"name processedAt cancelledAt test email customer{{id {EMAIL}}} "
    "billingAddress{address1 address2 city province zip country countryCodeV2} "
    "discountCodes paymentGatewayNames displayFinancialStatus "
    f"currentTotalPriceSet{_MONEY} totalRefundedSet{_MONEY}",
    bulk_batch_size=5000,  # so that refused orders leave few of Brevo's batches part empty
    nested=(_LINES,),
    other_scopes=("read_customers", "read_products"),
)
