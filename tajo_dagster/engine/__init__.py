"""The six rules, once for all sources. Knows neither Shopify nor Brevo."""
