"""Pieces of the sentences in notes and errors."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Spelling = Callable[[str, Any], str]


def few(names: Iterable[Any], most: int = 3) -> str:
    """The first few names, quoted, and how many more there are."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: Any, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def as_keyword(name: str, value: Any) -> str:
    """An option as a Python caller gives it."""
    return f"{name}=" if value is None else f"{name}={value!r}"


_spelling: ContextVar[Spelling] = ContextVar("kofn_spelling", default=as_keyword)


def option(name: str, value: Any = None) -> str:
    """An option in a message, as the interface in use spells it: `counts='no'`, or `--counts no`.

    `name` is the Python keyword. No message of the library names a flag in any other way.
    """
    return _spelling.get()(name, value)


@contextmanager
def options_spelt_by(spelling: Spelling) -> Iterator[None]:
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


@contextmanager
def options_renamed(**names: str) -> Iterator[None]:
    """Inside this block, messages name other options, as `external_labels` for a second cohort's `labels`."""
    spelling = _spelling.get()
    with options_spelt_by(lambda name, value: spelling(names.get(name, name), value)):
        yield
