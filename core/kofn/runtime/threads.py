"""A thread pool for kernels that stops promptly at a time limit or on Ctrl-C."""

import numbers
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numba
import numpy as np

from kofn.errors import InputError
from kofn.runtime.progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.05

_threads: ContextVar[int | None] = ContextVar("kofn_threads", default=None)


def thread_count() -> int:
    # Numba's default follows the CPU affinity, and joblib lowers it inside its workers.
    """The threads that kofn may use here, which a plugin should keep to as well.

    Example:
        >>> kofn.thread_count() >= 1
        True
    """
    return _threads.get() or numba.config.NUMBA_NUM_THREADS


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Run kofn on `n_jobs` threads inside this block. None changes nothing; -1 is every core.

    Args:
        n_jobs: The number of threads. No result depends on it.

    Raises:
        InputError: `n_jobs` is 0, or no whole number.

    Example:
        >>> with kofn.use_threads(1):
        ...     kofn.thread_count()
        1
    """
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}.")
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(1, numba.config.NUMBA_NUM_THREADS + 1 + n_jobs)
    token = _threads.set(n_jobs or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


class Deadline:
    """A time limit. `reached` turns true only when work was really told to stop for it.

    Args:
        seconds: From now; None is no limit.

    Example:
        >>> kofn.Deadline(0).check(), kofn.Deadline(None).check()
        (True, False)
    """

    def __init__(self, seconds: float | None) -> None:
        self._at = None if seconds is None else time.monotonic() + seconds
        self.reached = False

    def check(self) -> bool:
        self.reached = self._at is not None and time.monotonic() >= self._at
        return self.reached


class Workers:
    """Threads with a shared `stop` flag, which is raised at the deadline and on leaving the block.

    Long kernels poll the flag with `is_set`. The calling thread only waits, so it sees Ctrl-C at once.
    """

    def __init__(self, deadline: Deadline | None = None) -> None:
        self.stop = np.zeros(1, np.uint8)
        self._deadline = deadline or Deadline(None)
        self._pool = ThreadPoolExecutor(thread_count(), thread_name_prefix="kofn")

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop[0] = 1
        self._pool.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[Item], Outcome], items: Iterable[Item], label: str
    ) -> Iterator[Outcome]:
        """Yield `function(item)` in the order of `items`, whichever finishes first."""
        pending = deque(self._pool.submit(function, item) for item in items)
        total = len(pending)
        with Progress(label, total) as progress:
            while pending:
                progress.update(total - len(pending))
                self.stop[0] = self._deadline.check()
                if wait([pending[0]], _POLL_SECONDS).done:
                    yield pending.popleft().result()


def parallel_map(function: Callable[[Item], Outcome], items: Iterable[Item], label: str) -> list[Outcome]:
    """Apply `function` to every item on kofn's threads. Keep each call well under a second."""
    with Workers() as workers:
        return list(workers.map(function, items, label))
