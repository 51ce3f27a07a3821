"""What all of Shopify's records have in common, and how to ask for one kind of them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

import msgspec


class Shape(msgspec.Struct, rename="camel", gc=False):
    """Part of a reply."""


class Node(Shape, kw_only=True):
    id: str  # the last part of the GID: opaque, and in no order
    updated_at: datetime
    created_at: datetime

    def __post_init__(self) -> None:
        self.id = self.id.rpartition("/")[2]


class Money(Shape):
    amount: str
    currency_code: str = ""


N = TypeVar("N", bound=Node)


@dataclass(frozen=True)
class Resource(Generic[N]):
    root: str  # the connection, such as `customers`
    type: str  # the GraphQL type, such as `Customer`
    scope: str
    shape: "type[N]"
    selection: str  # besides the fields of `Node`
    batch_size: int = 1000
    bulk_batch_size: int = 1000
