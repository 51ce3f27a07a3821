"""The Shopify Admin GraphQL client: errors, limits, paging and bulk exports."""
