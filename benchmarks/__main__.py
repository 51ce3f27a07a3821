"""Runs scenarios and prints their figures as Markdown. Progress goes to standard error."""

import argparse
import inspect
import signal
import sys
from collections.abc import Callable

from benchmarks.measuring import BenchmarkError
from benchmarks.report import Report
from benchmarks.scenarios import commerce, contacts, limited, orchestration

SCENARIOS: dict[str, Callable[[Report], None]] = {
    "contacts": contacts.usual,
    "million": contacts.large,
    "changed": limited.changed,
    "paced": limited.paced,
    "four-syncs": limited.four_syncs,
    "order-history": limited.order_history,
    "orders": commerce.orders,
    "products": commerce.products,
    "idle": orchestration.idle,
    "many-syncs": orchestration.many_syncs,
    "memory": contacts.memory,
    "floor": contacts.floor,
}
ON_REQUEST = ("idle", "memory", "floor")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time Tajo and its peers against the sandbox, on a quiet machine.\n"
        "A failed command or a wrong end state exits with 1. A missed target is only reported.",
        epilog="\n".join(f"{name:14}{inspect.getdoc(run)}" for name, run in SCENARIOS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "scenarios",
        nargs="*",
        metavar="scenario",
        help=f"default: all but {', '.join(ON_REQUEST)}",
    )
    add("--scale", type=float, default=1.0, metavar="F", help="multiply every size by this")
    add("--repeat", type=int, default=1, metavar="N", help="report the median of N runs")
    options = parser.parse_args()
    if unknown := [name for name in options.scenarios if name not in SCENARIOS]:
        parser.error(f"no scenario is called {unknown[0]}: use {', '.join(SCENARIOS)}")
    if not 0 < options.scale <= 10 or options.repeat < 1:
        parser.error("give a --scale above 0 and up to 10, and a --repeat of 1 or more")
    return options


def main() -> int:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A shell starts background jobs with SIGINT ignored, and Tajo's runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    report, exit_code = Report(options.scale), 0
    try:
        for name in options.scenarios or [name for name in SCENARIOS if name not in ON_REQUEST]:
            try:
                for _ in range(options.repeat):
                    with report.all_or_nothing():
                        SCENARIOS[name](report)
            except BenchmarkError as error:
                print(f"{name} failed. {error}", file=sys.stderr)
                report.notes.append(f"**The scenario {name} failed.**")
                exit_code = 1
    except KeyboardInterrupt:
        exit_code = 130
    print(report.markdown())
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
