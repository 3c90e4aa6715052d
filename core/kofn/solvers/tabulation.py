"""Every selection of a few variables, in NumPy alone, so that the commonest problems compile nothing.

Each term is a product over the first half of the variables times one over the second. So the energies
of all settings are three matrices multiplied: first-half products, coefficients, second-half products.
"""

import functools
import math

import numpy as np

from kofn.model.centring import active_terms
from kofn.model.problem import Problem
from kofn.model.scales import is_negligible
from kofn.solvers.tables import lowest_energy

MAX_VARIABLES = 22
_LAST_DIGITS = 2 * float(np.finfo(float).eps)


def tabulation_work(problem: Problem) -> int:
    return 2**problem.n if problem.k is None else math.comb(problem.n, problem.k)


def best_of_all(problem: Problem) -> list[int] | None:
    """The optimum; among equals, the one that a fixed order meets first. None if rounding hides it."""
    n, k, by_order = problem.n, problem.k, active_terms(problem)
    half = n // 2
    masks = np.concatenate([[0], *((1 << terms.indices).sum(axis=1) for terms in by_order.values())])
    lows, columns = np.unique(masks & (2**half - 1), return_inverse=True)
    highs, rows = np.unique(masks >> half, return_inverse=True)
    coefficients = np.zeros((len(highs), len(lows)))
    coefficients[rows, columns] = np.concatenate([[0], *(terms.coefficients for terms in by_order.values())])

    (low_settings, low_starts), (high_settings, high_starts) = _by_count(half), _by_count(n - half)
    by_low, of_high = coefficients @ _products(low_settings, lows).T, _products(high_settings, highs)
    blocks = []
    for count in range(n - half + 1):
        if k is None or 0 <= k - count <= half:
            here = slice(*high_starts[count : count + 2])
            there = slice(None) if k is None else slice(*low_starts[k - count : k - count + 2])
            blocks.append((high_settings[here], low_settings[there], of_high[here] @ by_low[:, there]))

    lowest = min(float(energies.min()) for _, _, energies in blocks)
    # Ties go to the first, whatever a BLAS's rounding makes of them.
    rounding = _LAST_DIGITS * (abs(lowest) - lowest_energy(by_order, k))
    equal = lowest + rounding
    near = sum(np.count_nonzero(energies <= lowest + 8 * rounding) for _, _, energies in blocks)
    if near > 1 and not is_negligible(rounding, problem.hamiltonian):  # As under a huge penalty.
        return None
    own, partners, energies = next(block for block in blocks if block[2].min() <= equal)
    row, column = np.argwhere(energies <= equal)[0]
    setting = int(own[row]) << half | int(partners[column])
    return [variable for variable in range(n) if setting >> variable & 1]


@functools.cache
def _by_count(n: int) -> tuple[np.ndarray, list[int]]:
    """Every setting of n bits, sorted by its ones, and where each count of ones starts."""
    settings = np.argsort(np.bitwise_count(np.arange(2**n)), kind="stable").astype(np.uint16)
    return settings, np.cumsum([0, *(math.comb(n, ones) for ones in range(n + 1))]).tolist()


def _products(settings: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """1 where a setting has every bit of a mask."""
    masks = masks.astype(settings.dtype)
    return (settings[:, None] & masks == masks).astype(float)
