"""A sync with its connections: the thing that is previewed, digested and published."""

import hashlib
import json
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from tajo_dagster.errors import RefusedError
from tajo_dagster.rules.connections import AlertRoute, BrevoSettings, ShopifySettings
from tajo_dagster.rules.models import AnyRule, ContactRule, Policy
from tajo_dagster.rules.values import Model, Name, duration_text, slug


class Sync(Model):
    id: str
    workspace: Name
    name: Name
    shopify: ShopifySettings
    brevo: BrevoSettings
    alerts: tuple[AlertRoute, ...] = ()
    rule: AnyRule

    @property
    def policy(self) -> Policy:
        return self.rule.policy

    @property
    def slug(self) -> str:
        """A valid Dagster name that no other sync in the folder has."""
        return f"{slug(self.workspace)}__{slug(self.name)}"

    def canonical(self) -> dict[str, Any]:
        """All that decides what is written, where and how much.

        Empty values are left out, so a new option that defaults to empty changes no digest.
        """
        policy = self.policy
        return _without_empty(
            {
                "shop": self.shopify.shop,
                "shopify_url": self.shopify.url,
                "brevo_url": self.brevo.url,
                "rule": self.rule.model_dump(mode="json", exclude={"policy"}),
                "max_writes": policy.max_writes,
                "max_requests": policy.max_requests,
                "max_duration": policy.max_duration and policy.max_duration.total_seconds(),
                "max_change": policy.max_change,
            }
        )

    @property
    def digest(self) -> str:
        text = json.dumps(self.canonical(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    def snapshot(self) -> dict[str, Any]:
        """Everything, as JSON. It is stored with a publication, so later releases must read it."""
        return self.model_dump(mode="json")

    @classmethod
    def from_snapshot(cls, snapshot: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(snapshot)
        except ValidationError:
            raise RefusedError(
                f"This release cannot read the publication of {snapshot.get('id')}. "
                "Upgrade Tajo to the release that published it."
            ) from None


class Workspace(Model):
    name: Name
    path: Path
    shopify: ShopifySettings
    brevo: BrevoSettings
    alerts: tuple[AlertRoute, ...] = ()
    syncs: dict[str, Sync]
    """By the sync's short name, such as `contacts`."""

    @property
    def slug(self) -> str:
        return slug(self.name)


def differences(old: Sync, new: Sync) -> list[str]:
    """One sentence per change that the digest covers. Empty when the digests are equal."""
    before, after = dict(_described(old)), dict(_described(new))
    sentences = []
    for key in before | after:
        if key not in before:
            sentences.append(f"{key} is added: {after[key]}.")
        elif key not in after:
            sentences.append(f"{key} is removed; it was {before[key]}.")
        elif before[key] != after[key]:
            sentences.append(f"{key} changes from {before[key]} to {after[key]}.")
    return sentences


def _described(sync: Sync) -> Iterator[tuple[str, str]]:
    settings = sync.canonical()
    rule = settings.pop("rule")
    audience = {f"audience.{key}": value for key, value in rule.pop("audience", {}).items()}
    rule.pop("fields", None)
    for key, value in (settings | rule | audience).items():
        match key, value:
            case "shopify_url" | "brevo_url", _:
                yield f"The {key.removesuffix('_url').title()} address", value
            case "max_change", _:
                yield key, f"{value * 100:.15g}%"
            case "max_duration", _:
                yield key, duration_text(timedelta(seconds=value))
            case _, list():
                yield key, ", ".join(value)
            case _, bool():
                yield key, str(value).lower()
            case _:
                yield key, str(value).removesuffix(".0")
    if isinstance(sync.rule, ContactRule):
        yield from ((f"Attribute {name}", str(src)) for name, src in sync.rule.fields.items())


def _without_empty(settings: dict[str, Any]) -> dict[str, Any]:
    pruned = {k: _without_empty(v) if isinstance(v, dict) else v for k, v in settings.items()}
    return {key: value for key, value in pruned.items() if value not in (None, "", [], {})}
