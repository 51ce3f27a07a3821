"""For each source: what to read, who consents, how to map it and how to confirm it."""

from collections.abc import Callable
from typing import Any

from tajo_dagster.brevo.client import Brevo
from tajo_dagster.engine.flow import Flow
from tajo_dagster.engine.run import Run
from tajo_dagster.flows.catalogue.flow import CategoryFlow, ProductFlow
from tajo_dagster.flows.contacts.flow import ContactFlow
from tajo_dagster.flows.orders.flow import OrderFlow
from tajo_dagster.shopify.client import Shopify

FLOWS: dict[str, type[Flow[Any]]] = {
    "customers": ContactFlow,
    "orders": OrderFlow,
    "products": ProductFlow,
    "collections": CategoryFlow,
}


def flow_for(run: Run, shopify: Shopify, brevo: Brevo) -> Flow[Any]:
    make: Callable[..., Flow[Any]] = FLOWS[run.sync.rule.source]
    return make(run, shopify, brevo)
