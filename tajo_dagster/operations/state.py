"""Whether a sync may run, judged from its file and its publication without a network call."""

from typing import Literal

from tajo_dagster.rules import Sync
from tajo_dagster.store.database import Database
from tajo_dagster.store.records import Ledger
from tajo_dagster.store.syncs import Published

State = Literal["draft", "published", "paused"]


def state_of(sync: Sync, published: Published | None) -> State:
    if published and published.paused_by:
        return "paused"
    is_current = published and published.digest == sync.digest and not published.invalid
    return "published" if is_current else "draft"


def refusal(sync: Sync, published: Published | None) -> str | None:
    """Why a run would be refused. One whose connections did not match may look at them again."""
    both = f"Run tajo preview {sync.id}, then tajo publish {sync.id}."
    if published is None:
        return f"{sync.id} is a draft that was never published. {both}"
    if published.paused_by == "person":
        return f"A person paused {sync.id}. Resume it with tajo publish {sync.id}."
    if published.paused_by:
        return (
            f"{sync.id} paused itself after {published.failures} failed runs. Last error: "
            f"{published.last_error} Once that is fixed, resume with tajo publish {sync.id}."
        )
    if published.digest != sync.digest:
        return f"{sync.id} was edited after it was published, so it is a draft again. {both}"
    return None


def needs_withdrawals(sync: Sync | None, published: Published, *, is_waiting: bool = False) -> bool:
    """Whether unsubscribes would go unheard. `sync` is None if its file is broken or gone."""
    if published.snapshot["rule"]["source"] != "customers" or published.paused_by == "person":
        return False
    is_stopped = sync is None or state_of(sync, published) != "published"
    return is_stopped or is_waiting or bool(published.last_error)


def published_ledger(database: Database, published: Published) -> Ledger:
    source = published.snapshot["rule"]["source"]
    return Ledger.open(database, published.sync, source, published.shop, published.account)
