"""Pieces of the sentences in notes and errors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Spelling = Callable[[str, Any], str]


def few(names: Iterable[Any], most: int = 3) -> str:
    """The first few names, quoted, and how many more there are."""
    return listed([repr(str(name)[:60]) for name in names], most)


def counted(count: Any, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few of `names`, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def joined(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a name from a file cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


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
