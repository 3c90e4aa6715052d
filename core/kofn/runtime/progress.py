"""Progress of long work, shown on standard error inside `show_progress()`."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_LOG_LINE_SECONDS = 5.0

_shown: ContextVar[bool] = ContextVar("kofn_progress", default=False)


@contextmanager
def show_progress(shown: bool = True) -> Iterator[None]:
    """Report on standard error every step inside this block that takes over a second.

    Args:
        shown: False hides the steps of an inner block again.

    Example:
        >>> with kofn.show_progress():
        ...     selector = kofn.SelectKofN(1).fit([[0, 1], [1, 1], [0, 0]], [0, 1, 0])
    """
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


class Progress:
    """One step's counter: redrawn in place on a terminal, an occasional line in a log."""

    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._shown = _shown.get()
        self._started = time.monotonic()
        self._due = self._started + _QUIET_SECONDS
        self._width = 0

    def update(self, done: int) -> None:
        now = time.monotonic()
        if not self._shown or now < self._due:
            return
        line = f"{self._label}: {done:,} of {self._total:,} ({now - self._started:.0f} s)"
        if sys.stderr.isatty():
            self._width = max(self._width, len(line))
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._due = now + _REDRAW_SECONDS
        else:
            print(line, file=sys.stderr, flush=True)
            self._due = now + _LOG_LINE_SECONDS

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield `items` while reporting how many are done.

    Args:
        items: The work.
        label: What `show_progress` calls it.
        total: How many there are.

    Example:
        >>> list(kofn.track("ab", "Letters", 2))
        ['a', 'b']
    """
    with Progress(label, total) as progress:
        for done, item in enumerate(items):
            progress.update(done)
            yield item
