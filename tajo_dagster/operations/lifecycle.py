"""Publishing, pausing, and releasing a hold."""

from collections.abc import Callable

import msgspec

from tajo_dagster.errors import RefusedError, UsageError
from tajo_dagster.operations import tickets
from tajo_dagster.operations.previews import Preview
from tajo_dagster.operations.services import Services, connect
from tajo_dagster.operations.state import published_ledger
from tajo_dagster.store.database import json
from tajo_dagster.store.syncs import Published, published


def publish(services: Services, sync_id: str, confirm: Callable[[Preview], bool]) -> str:
    """Bind the sync to the rule that was previewed, once `confirm` has accepted that preview."""
    sync, database = services.sync(sync_id), services.database
    with connect(services, sync) as (run, flow, _, _):
        binding = {
            "sync": sync_id,
            "digest": sync.digest,
            "shop": run.ledger.shop,
            "account": run.ledger.account,
        }
        stored = database.value("syncs.preview", **binding)
        if stored is None:
            raise RefusedError(
                f"This version of {sync_id} has not been previewed with these connections. "
                f"Run tajo preview {sync_id} first."
            )
        previewed = msgspec.convert(stored, Preview)
        missing = flow.inspect()
        if unlisted := sorted(set(missing) - set(previewed.to_create)):
            raise RefusedError(
                f"Brevo now lacks what the preview did not list: {', '.join(unlisted)}. "
                f"Run tajo preview {sync_id} again."
            )
        if not confirm(previewed):
            raise RefusedError(
                " ".join(["Not published, as it was not confirmed.", *previewed.notes])
                + " Confirm with --yes in the terminal, or confirm: true in the Launchpad."
            )
        flow.set_up(missing)
    database.rows("syncs.publish", snapshot=json(sync.snapshot()), **binding)
    # A retry that is minutes away belongs to the old publication and would hold up the schedule.
    tickets.cancel(database, sync_id, ["scheduled"], ["due"])
    created = f" Created in Brevo: {', '.join(missing)}." if missing else ""
    return f"Published {sync_id}.{created}"


def pause(services: Services, sync_id: str) -> str:
    """Stop every run, the withdrawal-only one included. It needs no readable workspace file."""
    _require_published(services, sync_id)
    services.database.rows("syncs.pause", sync=sync_id)
    return (
        f"Paused {sync_id}. Nothing reaches Brevo, unsubscribes included, "
        f"until a person runs tajo publish {sync_id}."
    )


def cancel(services: Services, sync_id: str) -> str:
    _require_published(services, sync_id)
    if not tickets.cancel(services.database, sync_id):
        return f"{sync_id} has no backfill, sweep or reconciliation under way."
    return f"Cancelled the long work on {sync_id}. Start it again to continue from its position."


def release(services: Services, sync_id: str, hold: str, by: str) -> str:
    """Let one named hold through. `by` is recorded: a login, or a Dagster run."""
    ledger = published_ledger(services.database, _require_published(services, sync_id))
    holds = {name: (kind, count) for name, kind, count, _ in ledger.rows("holds.open")}
    if (name := hold.strip().lower()) not in holds:
        known = f"Its open holds: {', '.join(holds)}." if holds else "It has no open hold."
        raise UsageError(f"{sync_id} has no open hold of that name. {known}")
    ledger.rows("holds.release", name=name, by=by)
    kind, count = holds[name]
    if kind == "read":
        return (
            f"Accepted a count that is {count:,} above what Shopify returns. The next run moves "
            "on, and the daily reconciliation reads that window again."
        )
    return f"Released {name}. The next run lets up to {count:,} contacts {kind} the list."


def _require_published(services: Services, sync_id: str) -> Published:
    if found := published(services.database, sync_id):
        return found
    raise RefusedError(f"{services.sync(sync_id).id} was never published, so it does not run.")
