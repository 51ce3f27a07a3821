"""Workspace files for tests."""

CONNECTIONS = """\
shopify:
  shop: acme.myshopify.com
  access_token_env: ACME_SHOPIFY_TOKEN
brevo:
  api_key_env: ACME_BREVO_KEY
"""
ACME = f"""{CONNECTIONS}\
syncs:
  contacts:
    source: customers
    list_id: 7
    fields:
      FIRSTNAME: first_name
"""


def edited(old, new):
    assert old in ACME
    return ACME.replace(old, new)


def with_key(line):
    """The contacts sync with one more key, on line 12."""
    return f"{ACME}    {line}\n"


def with_field(line):
    return f"{ACME}      {line}\n"
