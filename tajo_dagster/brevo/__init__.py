"""The Brevo client: errors, limits and the calls that Tajo makes."""
