"""What a run would do, found by the same steps short of writing."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from tajo_dagster.engine.diff import diff
from tajo_dagster.engine.flow import Change, Flow
from tajo_dagster.engine.reading import read
from tajo_dagster.engine.run import Run
from tajo_dagster.errors import UnreadableError
from tajo_dagster.store.cursors import Window
from tajo_dagster.store.records import CONFIRMED

SAMPLES = 5
COMPLETE = 0.95  # a count that trails deletions should not stop a preview


@dataclass
class Forecast:
    read: int = 0
    # By the action, such as `create`, or the outcome that needs none, and then by the reason.
    outcomes: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    moves: Counter[str | None] = field(default_factory=Counter)
    writes: int = 0
    samples: list[Change] = field(default_factory=list)


def forecast(run: Run, flow: Flow[Any], window: Window, *, retry_rejected: bool) -> Forecast:
    found, limit = Forecast(), run.request.limit
    size, seen = flow.source.size(window), 0
    report = run.progress("Previewing", size)
    with read(run, flow, window, window, {}, size) as batches:
        for changes, ids, _ in batches:
            run.interrupt()
            seen += len(ids)
            changed, same, _, _ = diff(run.ledger, changes, retry_rejected=retry_rejected)
            flow.plan(changed)
            writes = [change for change in changed if change.action]
            if limit:
                del writes[limit - found.writes :]
            found.read += len(changes)
            found.writes += len(writes)
            found.outcomes.update([(str(c.action), c.record.reason) for c in writes])
            same.update([(c.record.outcome, c.record.reason) for c in changed if not c.action])
            for (outcome, reason), count in same.items():
                found.outcomes["unchanged" if outcome == CONFIRMED else outcome, reason] += count
            found.moves.update([change.move for change in writes])
            found.samples += writes[: SAMPLES - len(found.samples)]
            report(found.read)
            if found.writes == limit:
                return found
    if seen < (counted := min(size, flow.source.evidence(window).total)) * COMPLETE:
        raise UnreadableError(
            f"Shopify was unreadable: it returned {seen:,} records, but its own count is "
            f"{counted:,}, so these figures would be too low. Try again in a few minutes."
        )
    return found
