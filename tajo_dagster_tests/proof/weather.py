"""What goes wrong in a simulation. Each entry makes the arguments of a sandbox fault."""


def _is_write(request):
    return request.method != "GET"


def passing_faults(tajo):
    shop = tajo.box.shop
    write = {"vendor": "brevo", "when": _is_write}
    return {
        "Brevo 429": {"vendor": "brevo", "status": 429},
        "Brevo 503": {"vendor": "brevo", "status": 503, "times": 3},
        "write refused": write | {"status": 500},
        "write applied, then 502": write | {"status": 502, "applied": True},
        "write applied, reply lost": write | {"lose_reply": True},
        "lease lost after a write": write
        | {"after": lambda _: tajo.sql("UPDATE leases SET expires_at = now()")},
        "Shopify 502": {"vendor": "shopify", "status": 502, "times": 3},
        "Shopify throttled": {"vendor": "shopify", "graphql_error": "THROTTLED"},
        "errors in a 200": {"vendor": "shopify", "graphql_error": "INTERNAL_SERVER_ERROR"},
        "token expired": {"vendor": "shopify", "before": lambda _: shop.issued_tokens.clear()},
        "empty 200": {"vendor": "shopify", "empty": True, "times": 4},
        "records withheld": {"vendor": "shopify", "one_in": 7, "times": 4},
        "paging ends early": {"vendor": "shopify", "end_after": 2, "times": 4},
        "download cut": {"vendor": "shopify", "path": "^/bulk/", "cut_after": 900, "skip": 0},
    }


# Shopify's or Brevo's quirks, each in force for one attempt.
FAILED_JOBS = {
    "import fails": ("brevo", "import_fails_after", 9),
    "import is slow": ("brevo", "import_seconds", 45),
    "order batch is slow": ("brevo", "order_batch_seconds", 45),
    "export fails": ("shop", "bulk_failure", "INTERNAL_SERVER_ERROR"),
}
LASTING = ("brevo-down", "bad-key", "shopify-down", "shopify-empty")
