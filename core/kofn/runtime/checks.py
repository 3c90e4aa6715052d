"""Checks on plain arguments, with the wording that all of kofn uses."""

import difflib
import numbers
import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.runtime.wording import option


def whole_number(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an int, or say what `name` must be."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_whole or value < minimum or (maximum is not None and value > maximum):
        allowed = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
        raise InputError(f"{name} must be a whole number {allowed}; got {value!r}.")
    return int(value)


def checked_share(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{option(name)} must lie between 0 and 1, such as 0.05 for 5%; got {value!r}.")
    return float(value)


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to `wanted`, or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wanted.casefold(), by_folded)
    return f" Did you mean {' or '.join(repr(by_folded[name]) for name in nearest)}?" if nearest else ""


def checked_seed(seed: Any) -> int:
    """A seed that every backend accepts. None draws a fresh one, and so does a NumPy generator."""
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes(seed.bytes(4)) >> 1
    if seed is None:
        return secrets.randbits(31)
    return whole_number("The seed", seed, 0, 2**32 - 1)


def as_list(given: Any) -> list[Any]:
    """None, one thing or several, as a list."""
    if given is None:
        return []
    is_table = len(getattr(given, "shape", [0])) != 1
    is_several = isinstance(given, Iterable) and not isinstance(given, str) and not is_table
    return list(given) if is_several else [given]
