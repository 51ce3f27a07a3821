"""Makes a few calls at once, so that latency does not keep a run below the rate limit."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

AT_ONCE = 5

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(call: Callable[[T], R], items: Sequence[T]) -> list[R | None]:
    """After an error no more calls start. It is raised once those under way have ended."""
    stopped = threading.Event()

    def unless_stopped(item: T) -> R | None:
        try:
            return None if stopped.is_set() else call(item)
        except BaseException:
            stopped.set()
            raise

    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            return list(pool.map(unless_stopped, items))
        finally:
            stopped.set()
