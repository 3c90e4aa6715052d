"""Every setting of a quadratic problem without k, at one addition each.

With the variables in three groups, the energy is a sum of three tables, one for each pair of groups.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from kofn.model.terms import Terms
from kofn.runtime.kernels import kernel
from kofn.solvers.tables import coupling_matrix, linear_vector

Span = tuple[int, int]
SpanSearch = Callable[[Span], Iterable[tuple[float, int]]]

_LOW, _MIDDLE = 8, 10
FEWEST_VARIABLES = _LOW + _MIDDLE
_ROWS = 128  # Settings of the high bits in one call, whose table then stays in the cache.
_MOST_SPANS = 512
_WORK_A_SETTING = 0.25


def qubo_work(n: int) -> float:
    return _WORK_A_SETTING * 2.0**n


def qubo_search(by_order: Mapping[int, Terms], n: int, stop: np.ndarray) -> tuple[SpanSearch, list[Span]]:
    """The lowest (energy, setting) in a span of the high bits' settings, and the spans that cover them."""
    linear, couplings = linear_vector(by_order, n), coupling_matrix(by_order, n)
    low, middle, high = slice(0, _LOW), slice(_LOW, FEWEST_VARIABLES), slice(FEWEST_VARIABLES, n)

    def bits_of(settings: range, group: slice) -> np.ndarray:
        return (np.array(settings)[:, None] >> np.arange(group.stop - group.start) & 1).astype(float)

    def within(bits: np.ndarray, group: slice) -> np.ndarray:
        return ((bits @ np.triu(couplings[group, group]) + linear[group]) * bits).sum(axis=1)

    lows, middles = bits_of(range(2**_LOW), low), bits_of(range(2**_MIDDLE), middle)
    middle_low = (
        middles @ couplings[middle, low] @ lows.T + within(middles, middle)[:, None] + within(lows, low)
    )

    def search(span: Span) -> list[tuple[float, int]]:
        best = (np.inf, 0)
        for first in range(*span, _ROWS):
            if stop[0]:
                break
            highs = bits_of(range(first, min(first + _ROWS, span[1])), high)
            high_low = highs @ couplings[high, low] @ lows.T + within(highs, high)[:, None]
            middle_high = middles @ (couplings[middle, high] @ highs.T)
            energy, setting = _lowest(high_low, middle_low, middle_high, best[0])
            best = min(best, (energy, setting + (first << FEWEST_VARIABLES)))
        return [best]

    settings = 2 ** (n - FEWEST_VARIABLES)
    cuts = [*range(0, settings, max(_ROWS, settings // _MOST_SPANS)), settings]
    return search, list(itertools.pairwise(cuts))


@kernel
def _lowest(
    high_low: np.ndarray, middle_low: np.ndarray, middle_high: np.ndarray, below: float
) -> tuple[float, int]:
    """The lowest sum and its setting, or infinity if none is under `below`."""
    lowest, setting = np.inf, 0
    for middle in range(len(middle_low)):
        for high in range(len(high_low)):
            room, lower = below - middle_high[middle, high], 0
            for low in range(2**_LOW):  # Counting needs no branch, so it takes several at a time.
                lower += high_low[high, low] + middle_low[middle, low] < room
            if lower:
                for low in range(2**_LOW):
                    energy = high_low[high, low] + middle_low[middle, low] + middle_high[middle, high]
                    if energy < below:
                        below = lowest = energy
                        setting = (high << _MIDDLE | middle) << _LOW | low
    return lowest, setting
