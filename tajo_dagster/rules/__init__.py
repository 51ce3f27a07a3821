"""The workspace file: its models, its digest and its loader."""

from tajo_dagster.rules.catalog import Catalog, load_sync, load_workspaces, syncs_folder
from tajo_dagster.rules.connections import AlertRoute, BrevoSettings, ShopifySettings, secret
from tajo_dagster.rules.fields import CUSTOMER_FIELDS, AttributeType, FieldSource
from tajo_dagster.rules.models import (
    Audience,
    CollectionRule,
    ContactRule,
    OrderRule,
    Policy,
    ProductRule,
    Rule,
)
from tajo_dagster.rules.sync import Sync, Workspace, differences
from tajo_dagster.rules.values import duration_text
from tajo_dagster.rules.workspace_file import json_schema, read_workspace

__all__ = [
    "CUSTOMER_FIELDS",
    "AlertRoute",
    "AttributeType",
    "Audience",
    "BrevoSettings",
    "Catalog",
    "CollectionRule",
    "ContactRule",
    "FieldSource",
    "OrderRule",
    "Policy",
    "ProductRule",
    "Rule",
    "ShopifySettings",
    "Sync",
    "Workspace",
    "differences",
    "duration_text",
    "json_schema",
    "load_sync",
    "load_workspaces",
    "read_workspace",
    "secret",
    "syncs_folder",
]
