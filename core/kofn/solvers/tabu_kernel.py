"""One walk of iterated tabu search, on terms of any order.

The walk keeps the energy's first and second differences at the current bits: `slopes[j]` is what setting
j adds, and `couplings[i, j]` is what setting i adds to that. A swap of i for j then changes the energy by
slopes[j] - slopes[i] - couplings[i, j], whatever the order of the terms.
"""
# ruff: noqa: NPY002  (In a kernel, np.random is Numba's own generator, one for each thread.)

from typing import NamedTuple

import numpy as np

from kofn.runtime.kernels import is_set, kernel


class Incidence(NamedTuple):
    """Terms listed under each of their variables: rows starts[v] up to starts[v + 1] belong to v.

    `others` holds a term's other variables, padded with n, which stands for a bit that is always set.
    """

    starts: np.ndarray
    others: np.ndarray
    coefficients: np.ndarray


def list_by_variable(indices: np.ndarray, coefficients: np.ndarray, n: int) -> Incidence:
    """`indices` has one term a row, padded with n."""
    starts = np.r_[0, np.cumsum(np.bincount(indices.ravel(), minlength=n + 1))]
    listed = Incidence(starts, np.empty((starts[n], indices.shape[1] - 1), np.uint16), np.empty(starts[n]))
    if len(indices):
        _fill(listed.others, listed.coefficients, starts.copy(), indices, coefficients, n)
    return listed


@kernel
def _fill(
    others: np.ndarray,
    weights: np.ndarray,
    free: np.ndarray,
    indices: np.ndarray,
    coefficients: np.ndarray,
    n: int,
) -> None:
    n_terms, width = indices.shape
    for term in range(n_terms):
        for position in range(width):
            variable = indices[term, position]
            if variable < n:
                row = free[variable]
                free[variable] += 1
                weights[row] = coefficients[term]
                for other in range(width - 1):
                    others[row, other] = indices[term, other + (other >= position)]


@kernel
def _flip(
    variable: int,
    bits: np.ndarray,
    slopes: np.ndarray,
    couplings: np.ndarray,
    cubic: Incidence,
    higher: Incidence,
) -> float:
    """Flip one bit, update the differences, and return the change in energy."""
    n = len(slopes)
    sign = -1.0 if bits[variable] else 1.0
    bits[variable] = not bits[variable]
    for other in range(n):
        slopes[other] += sign * couplings[variable, other]
    for row in range(np.uint64(cubic.starts[variable]), np.uint64(cubic.starts[variable + 1])):
        first, second = cubic.others[row, 0], cubic.others[row, 1]
        couplings[first, second] += sign * cubic.coefficients[row]
        couplings[second, first] = couplings[first, second]
    width = higher.others.shape[1]
    for row in range(higher.starts[variable], higher.starts[variable + 1]):
        clear = 0
        for position in range(width):
            clear += not bits[higher.others[row, position]]
        if clear > 2:
            continue
        # A pair feels this term when every one of its other variables is set.
        for position in range(1, width):
            second = higher.others[row, position]
            if second == n:
                break
            for earlier in range(position):
                first = higher.others[row, earlier]
                change = sign * higher.coefficients[row] * (clear + bits[first] + bits[second] == 2)
                couplings[first, second] += change
                couplings[second, first] += change
    return sign * slopes[variable]


@kernel
def _best_flip(bits: np.ndarray, slopes: np.ndarray, free_from: np.ndarray, move: int, record: float) -> int:
    """The cheapest flip that is not tabu, or that changes the energy by less than `record`."""
    chosen, cheapest, ties = -1, np.inf, 0
    for variable in range(len(slopes)):
        change = slopes[variable] * (1.0 - 2.0 * bits[variable])
        if change <= cheapest and (free_from[variable] <= move or change < record):
            ties = ties + 1 if change == cheapest else 1
            if ties == 1 or np.random.random() * ties < 1:
                chosen, cheapest = variable, change
    return chosen


@kernel
def _best_swap(
    members: np.ndarray,
    k: int,
    slopes: np.ndarray,
    couplings: np.ndarray,
    strongest: float,
    free_from: np.ndarray,
    move: int,
    shortlist: np.ndarray,
) -> tuple[int, int]:
    """The positions in `members`, one before k and one from k on, of the cheapest swap that is not tabu."""
    n = len(slopes)
    leaving = entering = -1
    highest, lowest = -np.inf, np.inf
    for position in range(k):
        if slopes[members[position]] > highest and free_from[members[position]] <= move:
            leaving, highest = position, slopes[members[position]]
    for position in range(k, n):
        if slopes[members[position]] < lowest and free_from[members[position]] <= move:
            entering, lowest = position, slopes[members[position]]
    cheapest = lowest - highest - couplings[members[leaving], members[entering]]
    # No coupling exceeds `strongest`, so only slopes this near the extremes can do as well.
    reach = strongest - couplings[members[leaving], members[entering]]
    listed = 0
    for position in range(k, n):
        if slopes[members[position]] <= lowest + reach and free_from[members[position]] <= move:
            shortlist[listed] = position
            listed += 1
    ties = 0
    for position in range(k):
        member = members[position]
        if slopes[member] < highest - reach or free_from[member] > move:
            continue
        for entry in range(listed):
            outsider = members[shortlist[entry]]
            change = slopes[outsider] - slopes[member] - couplings[member, outsider]
            if change <= cheapest:
                ties = ties + 1 if change == cheapest else 1
                if ties == 1 or np.random.random() * ties < 1:
                    leaving, entering, cheapest = position, shortlist[entry], change
    return leaving, entering


@kernel
def _start_from(
    target: np.ndarray, linear: np.ndarray, quadratic: np.ndarray, cubic: Incidence, higher: Incidence
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The bits, slopes, couplings and energy at `target`, free of the rounding that a walk gathers."""
    n = len(linear)
    bits, slopes, energy = np.zeros(n + 1, np.bool_), linear.copy(), 0.0
    bits[n] = True
    couplings = quadratic.copy() if len(cubic.others) or len(higher.others) else quadratic
    for variable in range(n):
        if target[variable]:
            energy += _flip(variable, bits, slopes, couplings, cubic, higher)
    return bits, slopes, couplings, energy


@kernel
def walk(
    linear: np.ndarray,
    quadratic: np.ndarray,
    strongest: float,
    cubic: Incidence,
    higher: Incidence,
    k: int,
    moves: int,
    patience: int,
    tolerance: float,
    start: np.ndarray,
    target: float,
    seed: int,
    stop: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Return the best bits of a walk, and their energy. k is -1 for no constraint.

    It begins at the bits `start`, or at random if that is empty, and ends early at the energy `target`.
    After `patience` moves without a new low since the last kick, the walk returns to its best bits and
    takes some random moves.
    """
    np.random.seed(seed)
    n = len(linear)
    members = np.empty(n, np.int64)  # With a k: the set variables, then the clear ones.
    shortlist = np.empty(n, np.uint32)
    free_from = np.zeros(n, np.int64)
    best, missing = np.zeros(n, np.bool_), k
    for variable in range(n):  # Selection sampling: each subset of k is equally likely.
        best[variable] = np.random.random() < (0.5 if k < 0 else missing / (n - variable))
        missing -= best[variable]
    for variable in range(len(start)):
        best[variable] = start[variable]
    bits, slopes, couplings = best, linear, quadratic
    energy = best_energy = recent_low = np.inf
    span = n if k < 0 else min(k, n - k)
    stalled, kicks = patience, 0

    for move in range(moves + 1):
        if stalled >= patience:
            bits, slopes, couplings, energy = _start_from(best, linear, quadratic, cubic, higher)
            best_energy = energy
            inside, outside = 0, k
            for variable in range(n):
                if k >= 0:
                    members[inside if bits[variable] else outside] = variable
                    inside += bits[variable]
                    outside += not bits[variable]
                free_from[variable] = 0
            kicks = 0 if move == 0 else 1 + span // 8 + _below(1 + span // 3)
            stalled = 0
        elif k < 0:
            record = best_energy - tolerance - energy
            chosen = _below(n) if kicks else _best_flip(bits, slopes, free_from, move, record)
            energy += _flip(chosen, bits, slopes, couplings, cubic, higher)
            free_from[chosen] = move + 1 + min(n - 1, 1 + n // 100 + _below(min(10, 1 + n // 3)))
        else:
            if kicks:
                leaving, entering = _below(k), k + _below(n - k)
            else:
                leaving, entering = _best_swap(
                    members, k, slopes, couplings, strongest, free_from, move, shortlist
                )
            left, entered = members[leaving], members[entering]
            energy += _flip(left, bits, slopes, couplings, cubic, higher)
            energy += _flip(entered, bits, slopes, couplings, cubic, higher)
            members[leaving], members[entering] = entered, left
            # A tenure under the size of its side always leaves a variable free to move.
            free_from[left] = move + 1 + min(n - k - 1, 1 + _below(min(25, 2 + (n - k) // 3)))
            free_from[entered] = move + 1 + min(k - 1, _below(min(10, 2 + k // 4)))

        stalled += 1
        if kicks:
            kicks -= 1
            stalled, recent_low = 0, np.inf
        elif energy < recent_low - tolerance:
            stalled, recent_low = 0, energy
        if energy < best_energy - tolerance:
            best_energy = energy
            for variable in range(n):
                best[variable] = bits[variable]
        if best_energy <= target or is_set(stop):
            break
    return best, _start_from(best, linear, quadratic, cubic, higher)[3]


@kernel
def _below(limit: int) -> int:
    return int(np.random.random() * limit)
