"""Tajo syncs a Shopify shop into Brevo."""
