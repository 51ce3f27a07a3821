"""What all of Shopify's records have in common, and how to ask for one kind of them."""

import builtins
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

import msgspec


class Shape(msgspec.Struct, rename="camel", gc=False):
    """Part of a reply."""


class Identified(Shape, kw_only=True):
    id: str  # the last part of the GID: opaque, and in no order

    def __post_init__(self) -> None:
        self.id = self.id.rpartition("/")[2]


class Node(Identified, kw_only=True):
    updated_at: datetime
    created_at: datetime


class Money(Shape):
    amount: str
    currency_code: str = ""


N = TypeVar("N", bound=Node)


@dataclass(frozen=True)
class Nested:
    """A connection within a record. It is read to its end, into the list `attribute`."""

    field: str  # such as `lineItems`
    attribute: str
    type: str  # in its members' GIDs; empty for an interface, whose members vary
    shape: "builtins.type[Identified]"
    selection: str = ""  # besides the id
    first: int = 20  # read with the parent; the rest take requests of their own
    nested: "tuple[Nested, ...]" = ()


@dataclass(frozen=True)
class Resource(Generic[N]):
    root: str  # the connection, such as `customers`
    type: str  # the GraphQL type, such as `Customer`
    scope: str
    shape: "builtins.type[N]"
    selection: str  # besides the fields of `Node`
    batch_size: int = 1000
    bulk_batch_size: int = 1000
    nested: tuple[Nested, ...] = ()
    other_scopes: tuple[str, ...] = ()  # for the records that the selection reaches into
    search: str = ""  # terms that every search needs
    has_created_at: bool = True  # if not, updatedAt stands in for it
    bulk_above: int = 5000  # a larger window is always exported

    def gid(self, tail: str) -> str:
        return f"gid://shopify/{self.type}/{tail}"
