"""Who gets the lease, and when its holder has to stop."""

import time

from tajo_dagster.errors import CancelledError, CollisionError, RefusedError, WaitError
from tajo_dagster.operations.services import Services
from tajo_dagster.store.attempts import Attempt, Attempts
from tajo_dagster.store.leases import Lease
from tajo_dagster.store.syncs import Published, published

# How long the schedule's run waits for long work to reach a clean position.
GIVE_WAY_POLLS, POLL_SECONDS = 80, 0.25
ASK_EVERY_SECONDS = 0.25


def take_turn(services: Services, lease: Lease, attempt: Attempt) -> None:
    request = attempt.request
    for _ in range(GIVE_WAY_POLLS):
        if lease.take(gives_way=request.gives_way):
            return
        if request.gives_way or not lease.holder_gives_way():
            break
        services.database.rows("attempts.want", id=attempt.id)
        services.sleep(POLL_SECONDS)
    if lease.take(gives_way=request.gives_way):
        return
    # Tajo's own long work is launched again later; only a second starter collides.
    if request.kind == "scheduled":
        comes_back = attempt.queued and lease.holder_gives_way()
    else:
        comes_back = attempt.follows or (attempt.queued and request.kind != "person")
    if comes_back:
        raise WaitError("Another run holds the sync, so this one goes on after it.")
    raise CollisionError(attempt.sync)


class Interruptions:
    """Raises once a run is cancelled, paused, superseded, or in the schedule's way."""

    def __init__(
        self, services: Services, lease: Lease, attempt: Attempt, under: Published
    ) -> None:
        self._database, self._lease = services.database, lease
        self._attempt, self._under = attempt, under
        self._asked = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._asked < ASK_EVERY_SECONDS:
            return
        self._asked = time.monotonic()
        database, attempt = self._database, self._attempt
        self._lease.check()
        current = Attempts(database).get(attempt.id)
        if current is None or current.state != "running":
            raise CancelledError
        now = published(database, attempt.sync)
        if now is None or (now.paused_by == "person" and now.changed_at != self._under.changed_at):
            raise CancelledError
        if now.digest != self._under.digest:
            raise RefusedError("A new rule was published, so this run stopped at a clean position.")
        if attempt.request.gives_way and database.value(
            "attempts.schedule_is_waiting", sync=attempt.sync
        ):
            raise WaitError("Gave way to the schedule. The work goes on after that run.")
