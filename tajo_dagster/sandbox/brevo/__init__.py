"""A stand-in for the Brevo v3 API."""
