"""Progress of long work, shown on standard error inside `show_progress()`."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Self, TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_LOG_LINE_SECONDS = 5.0

_display: ContextVar["_Display | None"] = ContextVar("kofn_progress", default=None)


@contextmanager
def show_progress(shown: bool = True) -> Iterator[None]:
    """Report on standard error every step inside this block that takes over a second.

    Args:
        shown: False hides the steps of an inner block again.

    Example:
        >>> with kofn.show_progress():
        ...     selector = kofn.SelectKofN(1).fit([[0, 1], [1, 1], [0, 0]], [0, 1, 0])
    """
    own = _Display() if shown and _display.get() is None else None
    token = _display.set((own or _display.get()) if shown else None)
    try:
        with own or nullcontext():
            yield
    finally:
        _display.reset(token)


class Progress:
    """One step's counter and clock. Without a `total` there is only the clock."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self.started = time.monotonic()
        self._label = label
        self._total = total
        self._done = 0
        display = _display.get()
        # A forked process has no display thread, and its copy of the lock may be held.
        self._display = display if display and display.process == os.getpid() else None

    def update(self, done: int) -> None:
        self._done = done

    def line(self, now: float) -> str:
        count = "" if self._total is None else f": {self._done:,} of {self._total:,}"
        return f"{self._label}{count} ({now - self.started:.0f} s)"

    def __enter__(self) -> Self:
        if self._display:
            self._display.add(self)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._display:
            self._display.remove(self)


class _Display:
    """The innermost long step: redrawn in place on a terminal, an occasional line in a log.

    It has a thread of its own, so that the clock runs on while one task takes long.
    """

    def __init__(self) -> None:
        self.process = os.getpid()
        self._steps: list[Progress] = []
        self._lock = threading.RLock()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kofn-progress", daemon=True)
        self._drawn: Progress | None = None
        self._width = 0
        self._next_log_line = 0.0

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._thread.join()
        self._erase()

    def add(self, step: Progress) -> None:
        with self._lock:
            self._steps.append(step)

    def remove(self, step: Progress) -> None:
        with self._lock:
            self._steps.remove(step)
            if step is self._drawn:
                self._erase()

    def _run(self) -> None:
        while not self._ended.wait(_REDRAW_SECONDS):
            with self._lock:
                now = time.monotonic()
                if long := [step for step in self._steps if now - step.started > _QUIET_SECONDS]:
                    self._draw(long[-1], now)

    def _draw(self, step: Progress, now: float) -> None:
        line = step.line(now)
        if sys.stderr.isatty():
            self._drawn = step
            self._width = max(self._width, len(line))
            # The cursor goes back, so that a message is written over the line and not after it.
            print(line.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        elif now >= self._next_log_line:
            self._next_log_line = now + _LOG_LINE_SECONDS
            print(line, file=sys.stderr, flush=True)

    def _erase(self) -> None:
        if self._width:
            print(" " * self._width, end="\r", file=sys.stderr, flush=True)
            self._width = 0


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
