"""One run owns a sync, and proves it before every write."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from tajo_dagster.errors import LeaseLostError, StoreError
from tajo_dagster.store.database import Database, Session


class Lease:
    """Lives on a connection of its own: when the process dies, Postgres knows at once."""

    def __init__(self, database: Database, sync: str, duration: timedelta) -> None:
        self.token = str(uuid.uuid4())
        self._database = database
        self._names = {"sync": sync, "token": self.token, "duration": duration}
        self._session = database.dedicated()
        self._ended = threading.Event()
        self._renewer = threading.Thread(
            target=self._renew, args=(duration.total_seconds() / 3,), daemon=True
        )
        self._proved_until = 0.0

    def take(self, *, gives_way: bool) -> bool:
        self._session.rows("leases.mark_alive", **self._names)
        if not self._session.value("leases.take", gives_way=gives_way, **self._names):
            return False
        self._renewer.start()
        return True

    def holder_gives_way(self) -> bool:
        return bool(self._session.value("leases.holder_gives_way", **self._names))

    def _renew(self, every: float) -> None:
        with suppress(StoreError):
            while not self._ended.wait(every):
                if not self._session.value("leases.renew", **self._names):
                    break
        self._ended.set()

    def check(self) -> None:
        """Ask Postgres whether the lease still holds."""
        asked = time.monotonic()
        left = None
        if not self._ended.is_set():
            with suppress(StoreError):
                left = self._session.value("leases.seconds_left", **self._names)
        if left is None or left <= 0:
            raise LeaseLostError
        self._proved_until = asked + min(left, 1.0)

    def check_again(self) -> None:
        """Free unless the process stalled since `check`, as a frozen one does."""
        if time.monotonic() > self._proved_until:
            self.check()

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """A transaction that commits only while the lease holds."""
        self.check()
        with self._database.transaction() as session:
            yield session
            if not session.value("leases.fence", **self._names):
                raise LeaseLostError

    def close(self) -> None:
        self._ended.set()
        if self._renewer.is_alive():
            self._renewer.join()
        with suppress(StoreError):
            self._session.rows("leases.release", **self._names)
        self._session.close()
