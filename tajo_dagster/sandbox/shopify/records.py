"""What a shop holds. Records are frozen: a change stores a new one, so search can trail."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct

ZERO = Decimal("0.00")
EMAIL_STATES = ("SUBSCRIBED", "PENDING", "NOT_SUBSCRIBED", "UNSUBSCRIBED", "INVALID")
SMS_STATES = ("SUBSCRIBED", "PENDING", "NEVER_SUBSCRIBED", "UNSUBSCRIBED", "REDACTED")
PRODUCT_STATUSES = ("ACTIVE", "DRAFT", "ARCHIVED", "UNLISTED")

Amount = Decimal | str | int | float


def money(amount: Amount) -> Decimal:
    return Decimal(str(amount)).quantize(ZERO)


class Node(Struct, frozen=True, gc=False):
    id: int

    @property
    def gid(self) -> str:
        return f"gid://shopify/{type(self).__name__}/{self.id}"


Ref = Node | int | str


def id_of(ref: Ref) -> int:
    """The numeric id of a record, an id or a GID."""
    return ref.id if isinstance(ref, Node) else int(str(ref).rpartition("/")[2])


class Record(Node, frozen=True):
    number: int  # its place in creation order, from 1
    created_at: datetime
    updated_at: datetime


class Address(Struct, frozen=True, gc=False):
    first_name: str | None = None
    last_name: str | None = None
    company: str | None = None
    address1: str | None = None
    address2: str | None = None
    city: str | None = None
    province: str | None = None
    province_code: str | None = None
    zip: str | None = None
    country: str | None = None
    country_code: str | None = None
    phone: str | None = None


class Metafield(Node, frozen=True):
    namespace: str
    key: str
    value: str
    type: str


class Customer(Record, frozen=True):
    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    email_state: str = "NOT_SUBSCRIBED"
    email_level: str | None = None
    email_consent_at: datetime | None = None
    phone: str | None = None
    sms_state: str = "NEVER_SUBSCRIBED"
    sms_level: str | None = None
    sms_consent_at: datetime | None = None
    address: Address | None = None
    amount_spent: Decimal = ZERO
    order_count: int = 0
    tags: tuple[str, ...] = ()
    locale: str = "en"
    valid_format: bool = True
    data_sale_opt_out: bool = False
    state: str = "ENABLED"
    metafields: tuple[Metafield, ...] = ()

    def metafield(self, namespace: str | None, key: str) -> Metafield | None:
        return next((m for m in self.metafields if (m.namespace, m.key) == (namespace, key)), None)


class MediaImage(Node, frozen=True):
    url: str


class ProductVariant(Node, frozen=True):
    product_id: int
    updated_at: datetime
    title: str = "Default Title"
    sku: str | None = None
    price: Decimal = Decimal("10.00")
    compare_at_price: Decimal | None = None
    inventory_quantity: int | None = 10
    image: MediaImage | None = None


class Product(Record, frozen=True):
    title: str
    handle: str
    variants: tuple[ProductVariant, ...] = ()
    status: str = "ACTIVE"
    published: bool = True
    description: str = ""
    vendor: str = "Sample Vendor"
    product_type: str = "Sample"
    tags: tuple[str, ...] = ()
    image: MediaImage | None = None


class Collection(Record, frozen=True):
    title: str
    handle: str
    product_ids: tuple[int, ...] = ()
    description: str = ""
    image: MediaImage | None = None


class Presentment(Struct, frozen=True, gc=False):
    """The currency that the buyer saw, and its units per unit of the shop's."""

    currency: str
    rate: Decimal


class LineItem(Node, frozen=True):
    title: str
    quantity: int
    current_quantity: int
    price: Decimal
    paid_price: Decimal  # after the order's discounts
    product_id: int | None = None
    variant_id: int | None = None
    sku: str | None = None
    presentment: Presentment | None = None


class Order(Record, frozen=True):
    processed_at: datetime
    lines: tuple[LineItem, ...]
    total: Decimal  # before returns
    current_total: Decimal
    customer_id: int | None = None
    email: str | None = None
    phone: str | None = None
    accepts_marketing: bool = False
    billing_address: Address | None = None
    financial_status: str | None = "PAID"
    refunded: Decimal = ZERO
    cancelled_at: datetime | None = None
    test: bool = False
    taxes_included: bool = False
    coupons: tuple[str, ...] = ()
    gateways: tuple[str, ...] = ("manual",)
    presentment: Presentment | None = None

    @property
    def status(self) -> str:
        return "cancelled" if self.cancelled_at else "open"
