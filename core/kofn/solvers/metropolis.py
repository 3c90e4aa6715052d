"""One Metropolis walk on terms of any order, in double precision: swaps that keep k, or flips.

The walk keeps `slopes[j]`, which is what setting j adds to the energy, so a move that is turned down costs
almost nothing.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kofn.errors import LimitError
from kofn.model.terms import Terms
from kofn.runtime.kernels import is_set, kernel
from kofn.solvers.replicas import LANES, TABLE_SIZE
from kofn.solvers.tables import MAX_SEARCH_VARIABLES, coupling_matrix

MAX_LINKS = 40_000_000
_DENSE = 1 / 8
_QUENCH_SWEEPS = 4
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's.
_24_BITS = np.uint64(0xFFFFFF)
_TO_THRESHOLD = np.uint64(65 - TABLE_SIZE.bit_length())
_BLOCK = np.uint64(LANES)


class Links(NamedTuple):
    """Each term of order 2 and above, under every ordered pair of its variables.

    Attributes:
        matrix: The terms of order 2 if they are dense, and otherwise empty.
        starts: The other terms of variable v are the rows from starts[v] up to starts[v + 1].
        partners: The pair's second variable, ascending within a variable's rows.
        rest: The term's other variables, padded with n, which stands for a bit that is always set.
    """

    matrix: np.ndarray
    starts: np.ndarray
    partners: np.ndarray
    rest: np.ndarray
    weights: np.ndarray


def _listed(by_order: Mapping[int, Terms], n: int) -> dict[int, Terms]:
    is_dense = 2 in by_order and 2 * len(by_order[2].indices) >= _DENSE * n * n and n <= MAX_SEARCH_VARIABLES
    return {order: terms for order, terms in by_order.items() if order > (2 if is_dense else 1)}


def count_links(by_order: Mapping[int, Terms], n: int) -> int:
    """Every link is as wide as the longest term, so beyond order 4 each counts as several."""
    listed = _listed(by_order, n)
    return _rows_of(listed) * math.ceil(max(listed, default=2) / 4)


def _rows_of(listed: Mapping[int, Terms]) -> int:
    return sum(order * (order - 1) * len(terms.indices) for order, terms in listed.items())


def links_of(by_order: Mapping[int, Terms], n: int) -> Links:
    listed = _listed(by_order, n)
    if (size := count_links(by_order, n)) > MAX_LINKS:
        raise LimitError(
            f"anneal lists each term under every ordered pair of its variables, up to {MAX_LINKS:,} entries; "
            f"this problem has {size:,}. Sparsify it, or use tabu."
        )
    size = _rows_of(listed)
    table, weights, filled = np.full((size, max(listed, default=2)), n, np.uint32), np.empty(size), 0
    for order, (indices, coefficients) in listed.items():
        for pair in itertools.permutations(range(order), 2):
            rows = slice(filled, filled := filled + len(indices))
            table[rows, :order] = indices[:, [*pair, *(place for place in range(order) if place not in pair)]]
            weights[rows] = coefficients
    by_pair = np.argsort(table[:, 0].astype(np.int64) * n + table[:, 1], kind="stable")
    return Links(
        coupling_matrix(by_order, n) if 2 in by_order and 2 not in listed else np.empty((0, 0)),
        np.r_[0, np.cumsum(np.bincount(table[:, 0], minlength=n))].astype(np.uint64),
        table[by_pair, 1],
        np.ascontiguousarray(table[by_pair, 2:]),
        weights[by_pair],
    )


@kernel
def _flip(variable: np.int64, bits: np.ndarray, slopes: np.ndarray, links: Links) -> float:
    """Flip one bit, update the slopes, and return the change in energy."""
    matrix, starts, partners, rest, weights = links
    sign = 1.0 - 2.0 * bits[variable]
    bits[variable] = 1 - bits[variable]
    for other in range(len(matrix)):
        slopes[other] += sign * matrix[variable, other]
    for row in range(starts[variable], starts[variable + 1]):
        weight = sign * weights[row]
        for place in range(rest.shape[1]):
            weight *= bits[rest[row, place]]
        slopes[partners[row]] += weight
    return sign * slopes[variable]


@kernel
def _listed_coupling(first: np.int64, second: np.int64, bits: np.ndarray, links: Links) -> float:
    """What setting `first` adds to the slope of `second`, apart from the matrix."""
    _, starts, partners, rest, weights = links
    row, end = np.int64(starts[first]), np.int64(starts[first + 1])
    above = end
    while row < above:
        middle = (row + above) // 2
        row, above = (middle + 1, above) if partners[middle] < second else (row, middle)
    total = 0.0
    while row < end and partners[row] == second:
        weight = weights[row]
        for place in range(rest.shape[1]):
            weight *= bits[rest[row, place]]
        total += weight
        row += 1
    return total


@kernel
def _flip_sweep(
    bits: np.ndarray,
    slopes: np.ndarray,
    links: Links,
    temperature: float,
    thresholds: np.ndarray,
    state: np.uint64,
) -> tuple[float, np.uint64]:
    """Offer each variable a flip. Returns the change in energy, and the generator's state."""
    n, change = np.uint64(len(slopes)), 0.0
    for first in range(np.uint64(0), n, _BLOCK):
        state = state * _MULTIPLIER + _INCREMENT
        offset, size, takers = state >> _TO_THRESHOLD, min(_BLOCK, n - first), 0
        # When it is cold most blocks have no taker, and counting them needs no branch.
        for i in range(size):
            cost = -slopes[first + i] if bits[first + i] else slopes[first + i]
            takers += cost < temperature * thresholds[offset + i]
        if takers:
            for i in range(size):
                cost = -slopes[first + i] if bits[first + i] else slopes[first + i]
                if cost < temperature * thresholds[offset + i]:
                    change += _flip(np.int64(first + i), bits, slopes, links)
    return change, state


@kernel
def _swap_sweep(
    bits: np.ndarray,
    slopes: np.ndarray,
    links: Links,
    temperature: float,
    thresholds: np.ndarray,
    state: np.uint64,
    members: np.ndarray,
    k: int,
    costs: np.ndarray,
) -> tuple[float, np.uint64]:
    """Propose as many random swaps as `costs` has room for, and note there what each would change."""
    n, matrix, change = len(slopes), links.matrix, 0.0
    for proposal in range(len(costs)):
        state = state * _MULTIPLIER + _INCREMENT
        inside = np.int64(state >> np.uint64(40)) * k >> 24
        outside = k + (np.int64(state >> np.uint64(16) & _24_BITS) * (n - k) >> 24)
        leaving, entering = np.int64(members[inside]), np.int64(members[outside])
        cost = slopes[entering] - slopes[leaving]
        if len(matrix):
            cost -= matrix[leaving, entering]
        if len(links.weights):
            cost -= _listed_coupling(leaving, entering, bits, links)
        costs[proposal] = cost
        state = state * _MULTIPLIER + _INCREMENT
        if cost < temperature * thresholds[state >> _TO_THRESHOLD]:
            change += _flip(leaving, bits, slopes, links)
            change += _flip(entering, bits, slopes, links)
            members[inside], members[outside] = entering, leaving
    return change, state


@kernel
def walk(
    linear: np.ndarray,
    links: Links,
    members: np.ndarray,
    count: int,
    keeps_count: bool,
    temperatures: np.ndarray,
    thresholds: np.ndarray,
    target: float,
    state: np.uint64,
    costs: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """The lowest bits at the end of any sweep, with one sweep at each of `temperatures`.

    Args:
        members: Every variable, starting with the `count` that are set.
        thresholds: As from `replicas.thresholds`.
        state: Seeds the proposals.
        costs: Has an entry for each proposal of a sweep, and gets what those of the last would change.
    """
    n = len(linear)
    bits, best, slopes = np.zeros(n + 1, np.uint8), np.zeros(n, np.uint8), linear.copy()
    bits[n], energy, lowest, quenches = 1, 0.0, np.inf, 0
    for place in range(count):
        energy += _flip(np.int64(members[place]), bits, slopes, links)
    for temperature in temperatures:
        if is_set(stop):  # A few sweeps at zero temperature make something of a run that is cut short.
            temperature, quenches = 0.0, quenches + 1
        if keeps_count:
            change, state = _swap_sweep(
                bits, slopes, links, temperature, thresholds, state, members, count, costs
            )
        else:
            change, state = _flip_sweep(bits, slopes, links, temperature, thresholds, state)
        energy += change
        if energy < lowest:
            lowest = energy
            for variable in range(n):
                best[variable] = bits[variable]
        if lowest <= target or quenches == _QUENCH_SWEEPS:
            break
    if not keeps_count:
        for variable in range(n):
            costs[variable] = -slopes[variable] if bits[variable] else slopes[variable]
    return best
