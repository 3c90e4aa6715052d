"""The mixers, each with the state that it starts from."""

from typing import Literal, get_args

import numpy as np

from kofn.errors import InputError
from kofn.model.terms import all_subsets
from kofn.runtime.checks import whole_number

Mixer = Literal["x", "xy-ring", "xy-complete"]

MIXERS: tuple[Mixer, ...] = get_args(Mixer)


def checked_count(mixer: str, n: int, k: int | None) -> int | None:
    """The number of set bits that the mixer keeps, or None if it keeps none."""
    if mixer not in MIXERS:
        raise InputError(f"mixer must be one of {', '.join(MIXERS)}; got {mixer!r}.")
    if mixer == "x":
        return None
    if k is None:
        raise InputError(f"The mixer {mixer} keeps the number of set bits, so it needs a k. Use the mixer x.")
    return whole_number("k", k, 0, n)


def xy_pairs(mixer: Mixer, n: int) -> np.ndarray:
    """The pairs of qubits that a layer rotates, one a row. They do not commute, so the order matters."""
    if mixer == "x" or n < 2:
        return np.empty((0, 2), np.int32)
    if mixer == "xy-complete":
        return all_subsets(n, 2)
    firsts = [*range(0, n - 1, 2), *range(1, n - 1, 2)]
    return np.array([*((first, first + 1) for first in firsts), (0, n - 1)], np.int32)
