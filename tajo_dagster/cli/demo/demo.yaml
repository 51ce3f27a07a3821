# The demo's workspace. Its times are short, so that a fault shows within minutes.
shopify:
  shop: $shop
  access_token_env: DEMO_SHOPIFY_TOKEN
  base_url: $shopify_url
brevo:
  api_key_env: DEMO_BREVO_KEY
  base_url: $brevo_url
alerts:
  - url_env: DEMO_ONCALL_URL
syncs:
  contacts:
    source: customers
    list_id: 7
    fields:
      FIRSTNAME: first_name
      LASTNAME: last_name
      SMS: phone
      CITY: city
      TOTAL_SPENT: amount_spent
      ORDER_COUNT: order_count
    policy: &quick
      schedule: "* * * * *"
      retry_waits: [5s, 10s]
      pause_after: 2
      lease: 1m
      overlap: 1m
      silence_after: 5m
  orders: {source: orders, policy: *quick}
  products: {source: products, policy: *quick}
  categories:
    source: collections
    policy: {<<: *quick, empty_runs: 120}
