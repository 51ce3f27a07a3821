"""The sandbox's GraphQL schema, and how each field is read from a record."""

import re
from functools import cache
from importlib.resources import files

from graphql import GraphQLSchema, build_schema

# Python expressions: `$` is the parent, `c` the Context, `@` the field's arguments.
# A field that is not listed reads the attribute of the same name in snake case.
EXPRESSIONS = {
    "QueryRoot": {
        "shop": "c.shop",
        "currentAppInstallation": "c.shop",
        **{
            field: expression
            for kind in ("customer", "order", "product", "collection")
            for field, expression in (
                (f"{kind}s", f"c.search(c.shop.{kind}_table, @)"),
                (f"{kind}sCount", f"c.count(c.shop.{kind}_table, @)"),
                (kind, f"c.node(@['id'], '{kind.title()}')"),
            )
        },
        "productVariant": "c.node(@['id'], 'ProductVariant')",
        "node": "c.node(@['id'])",
        "nodes": "c.nodes(@['ids'])",
        "bulkOperation": "c.node(@['id'], 'BulkOperation')",
        "bulkOperations": "c.page(c.bulk.listing(@), @)",
    },
    "Mutation": {
        "bulkOperationRunQuery": "c.bulk.run(@['query'], @['groupObjects'], c.fault)",
        "bulkOperationCancel": "c.bulk.cancel(@['id'])",
    },
    "Shop": {
        "myshopifyDomain": "$.domain",
        "ianaTimezone": "$.timezone",
        "currencyCode": "$.currency",
    },
    "AppInstallation": {"accessScopes": "sorted($.scopes)"},
    "AccessScope": {"handle": "$"},
    "Count": {"count": "$[0]", "precision": "$[1]"},
    "MoneyV2": {"amount": "$[0]", "currencyCode": "$[1]"},
    "MoneyBag": {"shopMoney": "$[0]", "presentmentMoney": "$[1]"},
    "Customer": {
        "amountSpent": "($.amount_spent, c.currency)",
        "numberOfOrders": "f'{$.order_count}'",
        "defaultAddress": "$.address",
        "defaultEmailAddress": "$ if $.email else None",
        "defaultPhoneNumber": "$ if $.phone else None",
        "metafield": "$.metafield(@.get('namespace'), @['key']) if $.metafields else None",
        "metafields": "c.page($.metafields, @)",
    },
    "CustomerEmailAddress": {
        "emailAddress": "$.email",
        "marketingState": "$.email_state",
        "marketingOptInLevel": "$.email_level",
        "marketingUpdatedAt": "$.email_consent_at",
    },
    "CustomerPhoneNumber": {"phoneNumber": "$.phone", "smsMarketingConsent": "$"},
    "CustomerSmsMarketingConsent": {
        "state": "$.sms_state",
        "optInLevel": "$.sms_level",
        "updatedAt": "$.sms_consent_at",
    },
    "MailingAddress": {"countryCodeV2": "$.country_code"},
    "Order": {
        "name": "f'#{1000 + $.number}'",
        "customer": "c.shop.customer_table.live.get($.customer_id)",
        "customerAcceptsMarketing": "$.accepts_marketing",
        "discountCodes": "$.coupons",
        "paymentGatewayNames": "$.gateways",
        "currencyCode": "c.currency",
        "presentmentCurrencyCode": "$.presentment.currency if $.presentment else c.currency",
        "totalPriceSet": "c.bag($.total, $.presentment)",
        "currentTotalPriceSet": "c.bag($.current_total, $.presentment)",
        "totalRefundedSet": "c.bag($.refunded, $.presentment)",
        "displayFinancialStatus": "$.financial_status",
        "lineItems": "c.page($.lines, @)",
    },
    "LineItem": {
        "name": "$.title",
        "product": "c.shop.product_table.live.get($.product_id)",
        "variant": "c.shop.find_variant($.variant_id)",
        "originalUnitPriceSet": "c.bag($.price, $.presentment)",
        "discountedUnitPriceSet": "c.bag($.price, $.presentment)",
        "discountedUnitPriceAfterAllDiscountsSet": "c.bag($.paid_price, $.presentment)",
    },
    "Product": {
        "description": "$.description[:@.get('truncateAt')]",
        "onlineStoreUrl": "c.store_url($)",
        "featuredMedia": "$.image",
        "priceRangeV2": "[variant.price for variant in $.variants]",
        "totalInventory": "sum(variant.inventory_quantity or 0 for variant in $.variants)",
        "hasOnlyDefaultVariant": "[variant.title for variant in $.variants] == ['Default Title']",
        "variants": "c.page($.variants, @)",
        "collections": "c.linked(c.shop.collection_table, c.shop.collections_of.get($.id, ()), @)",
    },
    "ProductPriceRangeV2": {
        "minVariantPrice": "(min($), c.currency)",
        "maxVariantPrice": "(max($), c.currency)",
    },
    "ProductVariant": {
        "availableForSale": "$.inventory_quantity is None or $.inventory_quantity > 0",
        "product": "c.shop.product_table.live.get($.product_id)",
        "media": "c.page([$.image] if $.image else [], @)",
    },
    "MediaImage": {"preview": "$", "image": "$"},
    "MediaPreviewImage": {"image": "$"},
    "Collection": {"products": "c.linked(c.shop.product_table, $.product_ids, @)"},
}

# What the app needs to read a type at all, and to read single fields: scopes and protected data.
TYPE_NEEDS = {
    "Customer": ("read_customers", "customer"),
    "Order": ("read_orders", "customer"),
    "Product": ("read_products",),
    "ProductVariant": ("read_products",),
    "Collection": ("read_products",),
}
FIELD_NEEDS = {
    "QueryRoot.customersCount": ("read_customers",),
    "QueryRoot.ordersCount": ("read_orders",),
    "QueryRoot.productsCount": ("read_products",),
    "QueryRoot.collectionsCount": ("read_products",),
    "Customer.firstName": ("name",),
    "Customer.lastName": ("name",),
    "Customer.defaultEmailAddress": ("email",),
    "Customer.defaultPhoneNumber": ("phone",),
    "Customer.defaultAddress": ("address",),
    "Order.email": ("email",),
    "Order.phone": ("phone",),
    "Order.billingAddress": ("address",),
}

CONNECTION = """
type {0}Connection {{ nodes: [{0}!]! edges: [{0}Edge!]! pageInfo: PageInfo! }}
type {0}Edge {{ cursor: String! node: {0}! }}
"""


@cache
def schema() -> GraphQLSchema:
    text = files(__package__).joinpath("schema.graphql").read_text(encoding="utf-8")
    paged = sorted(set(re.findall(r"(\w+)Connection!", text)))
    return build_schema(text + "".join(map(CONNECTION.format, paged)), assume_valid=True)


def expression(type_name: str, field: str) -> str:
    if field == "__typename":
        return repr(type_name)
    if field == "id":
        return f"f'gid://shopify/{type_name}/{{$.id}}'"
    if field == "legacyResourceId":
        return "f'{$.id}'"
    attribute = re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", field)
    return EXPRESSIONS.get(type_name, {}).get(field, f"$.{attribute}")
