"""Checks a workspace's keys, scopes, lists and attributes. It writes to neither vendor."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from typing import Any

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.flows.contacts.fields import resource_for
from tajo_dagster.operations.findings import Checked, Finding, check
from tajo_dagster.operations.probes import probe_brevo, probe_shopify
from tajo_dagster.operations.services import Services, connect
from tajo_dagster.operations.state import refusal
from tajo_dagster.rules import ContactRule, Sync, Workspace, secret
from tajo_dagster.shopify.catalogue import COLLECTIONS, PRODUCTS
from tajo_dagster.shopify.client import API_RETIRES, API_VERSION, Shopify
from tajo_dagster.shopify.nodes import Resource
from tajo_dagster.shopify.orders import ORDERS
from tajo_dagster.shopify.source import ShopifySource
from tajo_dagster.store.cursors import Window
from tajo_dagster.store.syncs import published

RETIREMENT_NOTICE = timedelta(days=90)
_SAMPLE = 10
_RESOURCES: dict[str, Resource[Any]] = {it.root: it for it in (ORDERS, PRODUCTS, COLLECTIONS)}


def examine(services: Services | None, workspace: Workspace) -> Iterator[Checked]:
    """`services` is None without a database, which the clients need for their rate limits."""
    shopify, brevo = workspace.shopify, workspace.brevo
    names = (shopify.access_token_env, shopify.client_id_env, shopify.client_secret_env)
    shopify_keys = [check(name, _is_set, name) for name in names if name]
    brevo_key = check(brevo.api_key_env, _is_set, brevo.api_key_env)
    yield from (*shopify_keys, brevo_key)
    if services is None:
        yield Checked("Shopify and Brevo", Finding("skipped", "They need the database."))
        return
    has_shop = not any(key.failed for key in shopify_keys) and (
        yield from _examine_shopify(services, workspace)
    )
    has_account = not brevo_key.failed and (yield from _examine_brevo(services, workspace))
    for sync in workspace.syncs.values():
        if has_shop and has_account:
            yield check(f"{sync.id} in Brevo", _destination, services, sync)
        else:
            yield Checked(f"{sync.id} in Brevo", Finding("skipped", "It needs both connections."))


def _is_set(name: str) -> Finding:
    secret(name)
    return Finding("ok", "Set.")


def _examine_shopify(services: Services, workspace: Workspace) -> Generator[Checked, None, bool]:
    with closing(services.shopify(workspace.shopify, services.database, services.sleep)) as shopify:
        yield (access := check("Shopify access", _shop, shopify, workspace))
        if access.failed:
            return False
        yield check("Shopify's API version", _api_version, shopify)
        yield check("Shopify's scopes", _scopes, shopify)
        probed = set()
        for sync in workspace.syncs.values():
            source = ShopifySource(shopify, replace(_resource(sync), batch_size=_SAMPLE))
            yield (readable := check(f"{sync.id} in Shopify", _readable, source))
            if not readable.failed and sync.rule.source not in probed:
                probed.add(sync.rule.source)
                yield probe_shopify(source)
        if "orders" in probed:
            yield check("Order history", _history, shopify)
    return True


def _resource(sync: Sync) -> Resource[Any]:
    rule = sync.rule
    return resource_for(rule) if isinstance(rule, ContactRule) else _RESOURCES[rule.source]


def _shop(shopify: Shopify, workspace: Workspace) -> Finding:
    shop = shopify.shop
    text = f"{shop.domain}, in {shop.timezone} and {shop.currency}."
    if shop.domain != workspace.shopify.shop:
        return Finding("warning", f"{text} The file names {workspace.shopify.shop}: check which.")
    return Finding("ok", text)


def _api_version(shopify: Shopify) -> Finding:
    text = f"{API_VERSION}, served until {API_RETIRES:%Y-%m-%d}."
    if shopify.now() > API_RETIRES - RETIREMENT_NOTICE:
        return Finding("warning", f"{text} Upgrade Tajo before then.")
    return Finding("ok", text)


def _scopes(shopify: Shopify) -> Finding:
    scopes = sorted(shopify.shop.scopes)
    if writing := [scope for scope in scopes if "write_" in scope]:
        return Finding(
            "warning",
            f"The app can write to the shop ({', '.join(writing)}), which Tajo never does. "
            "Give it read scopes only.",
        )
    return Finding("ok", f"Read only: {', '.join(scopes) or 'none'}.")


def _readable(source: ShopifySource[Any]) -> Finding:
    """Only a real query shows whether the app may see protected customer data."""
    noun = source.resource.root
    is_personal = noun in ("customers", "orders")
    if size := source.size(Window()):
        protected = ", protected customer data included" if is_personal else ""
        return Finding("ok", f"Its fields can be read{protected}. The shop shows {size:,} {noun}.")
    if is_personal:
        return Finding(
            "warning",
            f"The shop shows no {noun}, so access to protected customer data is untested. "
            "Run this again once it has one.",
        )
    return Finding("ok", f"The shop has no {noun} yet.")


def _history(shopify: Shopify) -> Finding:
    if "read_all_orders" in shopify.shop.scopes:
        return Finding("ok", "The app has read_all_orders.")
    return Finding(
        "warning",
        "Shopify hides orders over 60 days old from this app. "
        "To send those, add the scope read_all_orders.",
    )


def _examine_brevo(services: Services, workspace: Workspace) -> Generator[Checked, None, bool]:
    with closing(services.brevo(workspace.brevo, services.database, services.sleep)) as brevo:
        yield (access := check("Brevo access", _account, brevo))
        if not access.failed:
            yield from probe_brevo(brevo)
    return not access.failed


def _account(brevo: Brevo) -> Finding:
    # A key that was seen before is identified without a call, so ask in any case.
    _ = brevo.account
    brevo.organisation()
    return Finding(
        "ok",
        "The key works from this address. Brevo starts to block new addresses after 30 days, "
        "so authorise every worker's under Security > Authorised IPs.",
    )


def _destination(services: Services, sync: Sync) -> Finding:
    with connect(services, sync) as (run, flow, _, _):
        missing = flow.inspect()
    under, both = published(services.database, sync.id), f"tajo preview {sync.id}, then publish"
    if under and (under.shop, under.account) != (run.ledger.shop, run.ledger.account):
        return Finding(
            "failed",
            "The secrets lead to another shop or Brevo account than the published one. "
            f"Restore them, or run {both}.",
        )
    if missing and under and under.digest == sync.digest:
        return Finding("failed", f"Brevo lacks: {', '.join(missing)}. Run {both}.")
    creates = f" Publishing will create: {', '.join(missing)}." if missing else ""
    stopped = refusal(sync, under)
    text = f"Ready.{creates} {stopped or ''}".strip()
    return Finding("warning" if under and stopped else "ok", text)
