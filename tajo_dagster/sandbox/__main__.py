"""Runs the sandbox as its own process, until SIGINT or SIGTERM."""

import argparse
import gc
import json
import signal
import time
from contextlib import suppress
from datetime import timedelta

from . import Activity, Sandbox

KEPT_REQUESTS = 10_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tajo_dagster.sandbox",
        description="Serve a stand-in shop and Brevo account on loopback. "
        "Prints one JSON line with the addresses and credentials when ready.",
    )
    add = parser.add_argument
    for name in ("customers", "products", "collections", "orders"):
        add(f"--{name}", type=int, default=0, metavar="N", help=f"how many {name} to start with")
    add("--order-days", type=float, default=30, help="the span that those orders cover")
    add("--seed", type=int, default=0)
    add("--shop", default="acme", help="the shop's handle")
    add("--limits", action="store_true", help="enforce the vendors' base rate limits")
    add("--latency", type=float, default=0.0, help="seconds added to each request")
    add("--shopify-port", type=int, default=0, help="default: any free port")
    add("--brevo-port", type=int, default=0, help="default: any free port")
    add(
        "--busy",
        type=float,
        nargs="?",
        const=2.0,
        metavar="SECONDS",
        help="make a random change this often (default: 2)",
    )
    return parser.parse_args()


def main() -> None:
    options = vars(parse_arguments())
    busy, span = options.pop("busy"), timedelta(days=options.pop("order_days"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.disable()
    sandbox = Sandbox(**options, order_span=span, journal=False)
    # Collect rarely, and never walk the seeded records.
    gc.freeze()
    gc.set_threshold(1_000_000)
    gc.enable()
    activity = Activity(sandbox, sandbox.seed)
    try:
        with suppress(KeyboardInterrupt), sandbox:
            print(json.dumps(sandbox.connection_details()), flush=True)
            while True:
                time.sleep(busy or 60)
                del sandbox.requests[:-KEPT_REQUESTS]
                if busy:
                    activity.step()
    except OSError as error:
        raise SystemExit(f"The sandbox cannot listen: {error}. Choose other ports.") from None


if __name__ == "__main__":
    main()
