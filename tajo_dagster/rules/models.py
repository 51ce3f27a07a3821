"""What one sync writes, and the policy it runs under."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tajo_dagster.rules.fields import Fields
from tajo_dagster.rules.values import (
    Amount,
    Count,
    Cron,
    Duration,
    MistakeError,
    Model,
    Period,
    Positive,
    Share,
    choose,
    in_order,
    listed,
    one_of,
)

OptIn = Literal["any", "confirmed"]
OnDelete = Literal["block", "delete"]
Buyers = Literal["consenting", "all"]


class Policy(Model):
    """When a sync runs, how it retries, and how much one run may do."""

    schedule: Cron = Field(default="*/15 * * * *", description="Five cron fields, in UTC.")
    retry_waits: Annotated[tuple[Duration, ...], Field(max_length=20), BeforeValidator(listed)] = (
        tuple(timedelta(seconds=seconds) for seconds in (60, 120, 240, 480))
    )
    pause_after: Positive = Field(default=5, description="Failed runs in a row.")
    lease: Period = timedelta(minutes=15)
    overlap: Duration = timedelta(minutes=15)
    silence_after: Period = timedelta(hours=24)
    empty_runs: Positive = Field(default=10, description="Empty runs in a row before a warning.")
    max_writes: Positive | None = None
    max_requests: Positive | None = None
    max_duration: Period | None = None
    max_change: Share | None = 0.25


def _tag(text: str) -> str:
    if not text.strip() or "," in text or len(text) > 255:
        raise ValueError("A tag has 1 to 255 characters and no comma. List several as [vip, b2b].")
    return text.strip().casefold()


def _country(text: str) -> str:
    code = text.strip().upper()
    if code == "UK":
        raise ValueError("The United Kingdom's ISO code is GB. Write GB.")
    if not re.fullmatch(r"[A-Z]{2}", code):
        raise ValueError("Not a two-letter ISO country code. Write a list like [FR, DE].")
    return code


def _locale(text: str) -> str:
    locale = text.strip().lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,3}", locale):
        raise ValueError("Not a locale. Write a list like [fr, pt-br].")
    return locale


_AS_SET = AfterValidator(in_order)
_AS_LIST = BeforeValidator(listed)
Tags = Annotated[tuple[Annotated[str, AfterValidator(_tag)], ...], _AS_SET, _AS_LIST]
Countries = Annotated[tuple[Annotated[str, AfterValidator(_country)], ...], _AS_SET, _AS_LIST]
Locales = Annotated[tuple[Annotated[str, AfterValidator(_locale)], ...], _AS_SET, _AS_LIST]


class Audience(Model):
    """Narrows the consenting customers. Every key must hold; within a list, any item will do."""

    tags: Tags = ()
    exclude_tags: Tags = ()
    countries: Countries = ()
    locales: Locales = ()
    min_spent: Amount | None = None
    max_spent: Amount | None = None
    min_orders: Count | None = None
    max_orders: Count | None = None

    @model_validator(mode="after")
    def _someone_can_match(self) -> Self:
        for low, high in (("min_spent", "max_spent"), ("min_orders", "max_orders")):
            bounds = getattr(self, low), getattr(self, high)
            if None not in bounds and bounds[0] > bounds[1]:
                raise MistakeError(f"Above {high}, so nobody can match. Swap the two.", low)
        if set(self.tags) & set(self.exclude_tags):
            raise MistakeError("A tag is also under tags. Keep it in one list.", "exclude_tags")
        return self


class ContactRule(Model):
    """Consenting customers become contacts on one list."""

    source: Literal["customers"] = "customers"
    list_id: Positive = Field(description="The number of the Brevo list.")
    fields: Fields = Field(default_factory=dict, description="Brevo attribute: its source.")
    opt_in: Annotated[OptIn, one_of(OptIn)] = "any"
    audience: Audience = Audience()
    on_delete: Annotated[OnDelete, one_of(OnDelete)] = "block"
    policy: Policy = Policy()


class OrderRule(Model):
    """Orders become Brevo orders."""

    source: Literal["orders"] = "orders"
    buyers: Annotated[Buyers, one_of(Buyers)] = "consenting"
    opt_in: Annotated[OptIn, one_of(OptIn)] = "any"
    test_orders: bool = False
    policy: Policy = Policy()


class ProductRule(Model):
    """Products become Brevo products."""

    source: Literal["products"] = "products"
    policy: Policy = Policy()


class CollectionRule(Model):
    """Collections become Brevo categories."""

    source: Literal["collections"] = "collections"
    policy: Policy = Policy()


Rule = ContactRule | OrderRule | ProductRule | CollectionRule
SOURCES = ("customers", "orders", "products", "collections")


def _known_source(given: Any) -> Any:
    if isinstance(given, Rule):
        return given
    if not isinstance(given, dict) or "source" not in given:
        raise ValueError(f"A sync needs the key source, set to one of: {', '.join(SOURCES)}.")
    try:
        return {**given, "source": choose(given["source"], SOURCES)}
    except ValueError as error:
        raise MistakeError(str(error), "source") from None


AnyRule = Annotated[Rule, Field(discriminator="source"), BeforeValidator(_known_source)]
