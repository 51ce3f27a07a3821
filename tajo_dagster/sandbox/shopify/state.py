"""A shop's settings, credentials and tables."""

import secrets
import threading
import zlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from ..clock import Clock
from .quirks import ShopifyQuirks
from .records import Address, Collection, Customer, MediaImage, Order, Product, Record, Ref
from .table import Table

R = TypeVar("R", bound=Record)
SCOPES = frozenset({"read_customers", "read_orders", "read_all_orders", "read_products"})
PROTECTED_DATA = frozenset({"customer", "name", "email", "phone", "address"})


def whole_second(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(microsecond=0)


def as_address(value: Address | Mapping[str, str | None] | None) -> Address | None:
    return Address(**value) if isinstance(value, Mapping) else value


def require(name: str, value: object, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{name} cannot be {value!r}: use one of {', '.join(allowed)}.")


class ShopState:
    def __init__(self, name: str, clock: Clock, quirks: ShopifyQuirks | None = None) -> None:
        self.name, self.clock = name, clock
        self.domain = f"{name}.myshopify.com"
        self.id = zlib.crc32(name.encode())
        self.url = ""  # set once it is served
        self.timezone = "America/New_York"
        self.currency = "USD"
        self.quirks = quirks or ShopifyQuirks()
        self.limits = False
        self.scopes = set(SCOPES)
        self.protected_data = set(PROTECTED_DATA)  # what the app is approved to read
        self.access_token = f"sandbox-token-{name}"
        self.client_id = f"sandbox-client-{name}"
        self.client_secret = f"sandbox-secret-{name}"
        self.issued_tokens: dict[str, float] = {}  # to their expiry
        self.downloads: list[dict[str, Any]] = []  # of exports: token_sent, range
        self.lock = threading.RLock()
        self.version = 0
        self.customer_table: Table[Customer] = Table("customer")
        self.order_table: Table[Order] = Table("order")
        self.product_table: Table[Product] = Table("product")
        self.collection_table: Table[Collection] = Table("collection")
        self.collections_of: dict[int, list[int]] = {}
        self.order_ids_of: dict[int, list[int]] = {}
        self.product_of_variant: dict[int, int] = {}
        self._ids_given = 0

    @property
    def customers(self) -> list[Customer]:
        return self._all(self.customer_table)

    @property
    def orders(self) -> list[Order]:
        return self._all(self.order_table)

    @property
    def products(self) -> list[Product]:
        return self._all(self.product_table)

    @property
    def collections(self) -> list[Collection]:
        return self._all(self.collection_table)

    @property
    def granted(self) -> frozenset[str]:
        return frozenset(self.scopes | self.protected_data)

    def customer(self, ref: Ref) -> Customer:
        return self.customer_table.get(ref)

    def order(self, ref: Ref) -> Order:
        return self.order_table.get(ref)

    def product(self, ref: Ref) -> Product:
        return self.product_table.get(ref)

    def collection(self, ref: Ref) -> Collection:
        return self.collection_table.get(ref)

    def rotate_token(self) -> str:
        self.access_token = f"sandbox-token-{secrets.token_hex(8)}"
        return self.access_token

    @property
    def tables(self) -> list[Table[Any]]:
        return [self.customer_table, self.order_table, self.product_table, self.collection_table]

    def refresh_search(self) -> None:
        """Let lists and counts see the writes that are older than their lag."""
        until = self.clock.time() - self.quirks.search_lag
        for table in self.tables:
            table.lists.catch_up(until)
            table.counts.catch_up(until - self.quirks.count_lag)

    def now(self) -> datetime:
        return whole_second(self.clock.now())

    def new_id(self) -> int:
        """Odd, so never a seeded customer's, and in no order: an odd factor permutes the range."""
        self._ids_given += 1
        return 10**12 + 1 + 2 * ((self.id * 977 + self._ids_given * 0x9E3779B97F5) % 2**44)

    def _all(self, table: Table[R]) -> list[R]:
        with self.lock:
            return list(table.live.values())

    def _image(self, url: str | None) -> MediaImage | None:
        return MediaImage(self.new_id(), url) if url else None

    def _identity(
        self, table: Table[R], fields: dict[str, Any]
    ) -> tuple[int, int, datetime, datetime]:
        """A new record's id, number and times, using up what `fields` says of them."""
        created = whole_second(fields.pop("created_at", None) or self.now())
        updated = whole_second(fields.pop("updated_at", None) or created)
        return fields.pop("id", None) or self.new_id(), len(table.ids) + 1, created, updated

    def _save(self, table: Table[R], record: R) -> R:
        self.version += 1
        table.write(self.clock.time(), record.id, record)
        return record

    def _change(self, table: Table[R], record: R, fields: dict[str, Any]) -> R:
        touch = fields.pop("touch", True)
        moved = fields.pop("updated_at", None) or (self.now() if touch else record.updated_at)
        return self._save(table, replace(record, **fields, updated_at=whole_second(moved)))

    def _remove(self, table: Table[R], record: R) -> None:
        self.version += 1
        table.write(self.clock.time(), record.id, None)
