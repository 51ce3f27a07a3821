"""The `tajo` command. Each command imports what it needs when it runs, so all start quickly."""

import atexit
import gc
import signal
import sys

from tajo_dagster.cli import output
from tajo_dagster.cli.app import app
from tajo_dagster.errors import TajoError, UsageError


def main() -> None:
    # Either signal then ends a run at a clean position, with its outcome recorded.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Searching Dagster's modules for cycles, as they load and at the exit, is a third of a run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    sys.exit(invoke(sys.argv[1:]))


def invoke(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        if any("\ud800" <= char <= "\udfff" for argument in arguments for char in argument):
            raise UsageError("An argument is not UTF-8 text. Type it again.")
        app(arguments, prog_name="tajo")
    except TajoError as error:
        output.complain(str(error))
        if "There is no sync 'demo/" in str(error) and "--demo" not in arguments:
            output.note("For the demo's syncs, put --demo first: tajo --demo status")
        return error.exit_code
    except SystemExit as end:
        return int(end.code or 0)
    return 0
