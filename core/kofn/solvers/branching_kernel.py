"""Branch and bound for the k variables of highest gain (negative energy), with terms up to order 3.

A node has made some picks and has r left to make among its candidates. It knows each candidate's gain g_j
and each pair's gain P_jl given those picks. Any completion's gain is a sum of r shares, one for each
member j: half of its pair gains, a third of its triple gains, half of its own g_j, and an equal part of
the other half of each partner's. So j's share is at most what its r - 1 best partners give, and the r
largest such shares bound the node. Sharing g keeps j from counting on partners that are poor in themselves.
"""

from typing import NamedTuple

import numba
import numpy as np

from kofn.runtime.kernels import is_set, kernel

# Work is counted in table entries visited. These are the costs of a node beyond its ranking.
_WORK_A_PAIR = 6
_WORK_A_NODE = 400
_WORK_A_WEIGHT = 6
_UNBOUNDED = 1e300


class Gains(NamedTuple):
    """What picking variables gains.

    Attributes:
        singles: By variable.
        pairs: Symmetric.
        triples: Symmetric; empty for a quadratic problem.
        tails: [start // stride, q - 1, j, l] is a sixth of the q largest triples[j, l, m] with m >= start.
    """

    singles: np.ndarray
    pairs: np.ndarray
    triples: np.ndarray
    tails: np.ndarray
    stride: int


class Limits(NamedTuple):
    """Linear constraints, with a dense row of weights for each."""

    weights: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


class Demand(NamedTuple):
    """What a search looks for.

    Attributes:
        floor: Only higher gains are of interest.
        enough: A gain that ends the search.
        wanted: How many of the best selections are wanted.
        slack: Gains count as equal within this, plus `rounding` times their size.
    """

    floor: float
    enough: float
    wanted: int
    slack: float
    rounding: float


class Cursor(NamedTuple):
    """Where a search of one subtree stands. The arrays have a row for each number of picks made."""

    pair_gains: np.ndarray
    candidates: np.ndarray
    own_gains: np.ndarray
    shares: np.ndarray
    sizes: np.ndarray
    values: np.ndarray
    visited: np.ndarray
    picks: np.ndarray
    depth: np.ndarray

    @classmethod
    def at(cls, gains: Gains, k: int, first: int) -> "Cursor":
        """The start of the selections whose lowest variable is `first`, for k from 2 up."""
        n = len(gains.singles)
        cursor = cls(
            pair_gains=np.empty((k if len(gains.triples) else 0, n, n)),
            candidates=np.empty((k, n), np.uint32),
            own_gains=np.empty((k, n)),
            shares=np.empty((k, n)),
            sizes=np.zeros(k, np.int64),
            values=np.zeros(k),
            visited=np.zeros(k, np.bool_),
            picks=np.zeros(k, np.int64),
            depth=np.ones(1, np.int64),
        )
        later = np.arange(first + 1, n)
        cursor.picks[0] = first
        cursor.values[1] = gains.singles[first]
        cursor.sizes[1] = len(later)
        cursor.candidates[1, : len(later)] = later
        cursor.own_gains[1, : len(later)] = gains.singles[later] + gains.pairs[first, later]
        return cursor


@kernel
def fill_tails(triples: np.ndarray, tails: np.ndarray, stride: int, first: int) -> None:
    """Fill `tails` for the pairs (first, l) with l > first."""
    n, most = len(triples), tails.shape[1]
    width = n - first - 1
    largest = np.empty((most, width))
    for count in range(most):
        for column in range(width):
            largest[count, column] = -np.inf
    incoming = np.empty(width)
    for third in range(n - 1, -1, -1):
        if third != first:
            for column in range(width):
                incoming[column] = triples[first, third, first + 1 + column]
            if third > first:
                incoming[third - first - 1] = -np.inf
            _keep_largest(largest, most, incoming, width)
        if third % stride == 0 and third <= first:
            for column in range(width):
                incoming[column] = 0.0
            for count in range(most):
                for column in range(width):
                    incoming[column] += largest[count, column] / 6
                    tails[third // stride, count, first, first + 1 + column] = incoming[column]


@numba.njit(inline="always")
def _keep_largest(largest: np.ndarray, count: int, incoming: np.ndarray, width: int) -> None:
    """Insert one value into each column's sorted `count` largest, without branches."""
    for rank in range(np.uint64(count)):
        for column in range(np.uint64(width)):
            held, value = largest[rank, column], incoming[column]
            largest[rank, column] = held if held > value else value
            incoming[column] = value if held > value else held


@kernel
def _best_sums(shares: np.ndarray, size: int, count: int, largest: np.ndarray, sums: np.ndarray) -> None:
    """sums[a] = the sum of the `count` largest of shares[a:size], or -inf if there are too few."""
    for rank in range(count):
        largest[rank] = -np.inf
    sums[size] = -np.inf if count else 0.0
    for position in range(size - 1, -1, -1):
        value, total = shares[position], 0.0
        for rank in range(count):
            held = largest[rank]
            largest[rank] = held if held > value else value
            value = value if held > value else held
            total += largest[rank]
        sums[position] = total


@kernel
def _bound_shares(
    gains: Gains,
    pairs: np.ndarray,
    listed: np.ndarray,
    own: np.ndarray,
    size: int,
    left: int,
    shares: np.ndarray,
    scratch: np.ndarray,
    stop: np.ndarray,
) -> None:
    """The most that each candidate's share can be. `scratch` has a row a candidate, then left + 1 more."""
    links, incoming, largest = scratch, scratch[size], scratch[size + 1 :]
    if len(gains.triples) and left > 2:
        tails = gains.tails[listed[0] // gains.stride, left - 3]
        for a in range(np.uint64(size)):
            j = listed[a]
            for b in range(a + np.uint64(1), np.uint64(size)):
                links[a, b] = links[b, a] = 0.5 * pairs[j, listed[b]] + tails[j, listed[b]]
    else:
        for a in range(np.uint64(size)):
            j = listed[a]
            for b in range(a + np.uint64(1), np.uint64(size)):
                links[a, b] = links[b, a] = 0.5 * pairs[j, listed[b]]
    for a in range(size):
        links[a, a] = -np.inf
        shares[a] = 0.5 * own[a]
    for rank in range(left - 1):
        for a in range(size):
            largest[rank, a] = -np.inf
    for b in range(size):
        lent = 0.5 * own[b] / (left - 1)
        for a in range(size):
            incoming[a] = links[b, a] + lent
        _keep_largest(largest, left - 1, incoming, size)
        if is_set(stop):  # One large node can take seconds. No bound at all is still a valid one.
            for a in range(size):
                shares[a] = _UNBOUNDED
            return
    for rank in range(left - 1):
        for a in range(size):
            shares[a] += largest[rank, a]


@kernel
def bounds_by_first_pick(gains: Gains, k: int, start: int, stop: np.ndarray) -> np.ndarray:
    """For each variable from `start` on, the most that a selection can gain with it as the lowest."""
    size = len(gains.singles) - start
    listed = np.empty(size, np.uint32)
    for a in range(size):
        listed[a] = start + a
    shares, sums = np.empty(size), np.empty(size + 1)
    scratch = np.empty((size + k + 1, size))
    _bound_shares(gains, gains.pairs, listed, gains.singles[start:], size, k, shares, scratch, stop)
    _best_sums(shares, size, k - 1, np.empty(k), sums)
    for a in range(size):
        shares[a] += sums[a + 1]
    return shares


@kernel
def _rule_out(
    limits: Limits, picks: np.ndarray, depth: int, listed: np.ndarray, own: np.ndarray, size: int
) -> None:
    """Take the gain from each candidate that breaks a constraint, whichever others are picked with it."""
    others = len(picks) - depth - 1
    for row in range(len(limits.weights)):
        weights, total, least, most = limits.weights[row], 0.0, np.inf, -np.inf
        for made in range(depth):
            total += weights[picks[made]]
        for a in range(size):
            least, most = min(least, weights[listed[a]]), max(most, weights[listed[a]])
        for a in range(size):
            with_it = total + weights[listed[a]]
            if with_it + others * least > limits.upper[row] or with_it + others * most < limits.lower[row]:
                own[a] = -np.inf


@kernel
def _keep(best: np.ndarray, best_gains: np.ndarray, picks: np.ndarray, gain: float) -> float:
    """Put `picks` in the place of the worst of the best. Returns the gain of the worst one now."""
    worst = 0
    for place in range(len(best)):
        if best_gains[place] < best_gains[worst]:
            worst = place
    best_gains[worst] = lowest = gain
    for made in range(len(picks)):
        best[worst, made] = picks[made]
    for place in range(len(best)):
        lowest = min(lowest, best_gains[place])
    return lowest


@kernel
def branch(
    gains: Gains, limits: Limits, cursor: Cursor, demand: Demand, budget: float, stop: np.ndarray
) -> tuple[bool, np.ndarray, np.ndarray, float]:
    """Search on from the cursor, and leave it where the search stops.

    Returns whether the search finished, the best picks and their gains (-inf for none), and the work.
    """
    n, k = len(gains.singles), len(cursor.picks)
    is_cubic = len(gains.triples) > 0
    pair_gains, candidates, own_gains, shares, sizes, values, visited, picks, depths = cursor
    scratch, sums, ranks = np.empty((n + k + 1, n)), np.empty(n + 1), np.empty(k)
    best, best_gains = np.empty((demand.wanted, k), np.int64), np.empty(demand.wanted)
    for place in range(demand.wanted):
        best_gains[place] = -np.inf

    depth, work, floor, has_enough = depths[0], 0.0, demand.floor, False
    while depth:
        if work > budget or has_enough or is_set(stop):
            depths[0] = depth
            return False, best, best_gains, work
        left, size = k - depth, sizes[depth]
        listed, own, share = candidates[depth], own_gains[depth], shares[depth]
        if len(limits.weights):
            _rule_out(limits, picks, depth, listed, own, size)
            work += _WORK_A_WEIGHT * len(limits.weights) * size
        if left == 1:
            for a in range(size):
                if values[depth] + own[a] > floor:
                    picks[depth] = listed[a]
                    has_enough |= values[depth] + own[a] >= demand.enough
                    worst = _keep(best, best_gains, picks, values[depth] + own[a])
                    if worst > -np.inf:
                        floor = worst + demand.slack + demand.rounding * abs(worst)
        needed = floor - values[depth]
        if visited[depth]:  # The shares from the last visit still hold, and may spare computing them anew.
            _best_sums(share, size, left, ranks, sums)
        if left == 1 or size < left or (visited[depth] and sums[0] <= needed):
            depth -= 1
            continue

        work += size * size * (left + _WORK_A_PAIR) + _WORK_A_NODE
        pairs = pair_gains[depth] if is_cubic else gains.pairs
        if is_cubic and not visited[depth]:
            before = pair_gains[depth - 1] if depth > 1 else gains.pairs
            added = gains.triples[picks[depth - 1]]
            for a in range(size):
                j = listed[a]
                for b in range(np.uint64(a + 1), np.uint64(size)):
                    pairs[j, listed[b]] = before[j, listed[b]] + added[j, listed[b]]
        visited[depth] = True
        _bound_shares(gains, pairs, listed, own, size, left, share, scratch, stop)
        _best_sums(share, size, left - 1, ranks, sums)
        chosen = 0
        while chosen < size and share[chosen] + sums[chosen + 1] <= needed:
            chosen += 1
        if chosen == size:
            depth -= 1
            continue

        # Split the later candidates into those worth keeping with this pick, and without it.
        pick = picks[depth] = listed[chosen]
        values[depth + 1] = values[depth] + own[chosen]
        without_pick = sums[chosen + 1]
        _best_sums(share[chosen + 1 :], size - chosen - 1, left - 2, ranks, sums)
        with_pick = share[chosen] + sums[0]
        kept = passed = 0
        for a in range(chosen + 1, size):
            if share[a] + with_pick > needed:
                candidates[depth + 1, passed] = listed[a]
                own_gains[depth + 1, passed] = own[a] + pairs[pick, listed[a]]
                passed += 1
            if share[a] + without_pick > needed:
                listed[kept], own[kept], share[kept] = listed[a], own[a], share[a]
                kept += 1
        sizes[depth], sizes[depth + 1] = kept, passed
        depth += 1
        visited[depth] = False
    return True, best, best_gains, work
