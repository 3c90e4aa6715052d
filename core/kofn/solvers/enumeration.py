"""Every selection of a small problem, of any order.

For each setting of the high bits, the terms that survive go into a table indexed by their low bits. A
subset-sum transform then turns the table into the energies of all settings of the low bits.
"""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from kofn.model.terms import Terms
from kofn.runtime.kernels import is_set, kernel
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.qubo_enumeration import FEWEST_VARIABLES, Span, SpanSearch, qubo_search, qubo_work
from kofn.solvers.tables import Search

MAX_VARIABLES = 62
MAX_WORK = 3e11
_LOW_BITS = 14
_TASKS_A_BIT = 8
_WORK_A_TABLE = 100


def enumeration_work(by_order: Mapping[int, Terms], n: int, k: int | None) -> float:
    """The table entries that `enumerate_all` visits."""
    if n > MAX_VARIABLES:
        return math.inf
    return qubo_work(n) if _is_qubo(by_order, n, k) else _cheapest_split(by_order, n, k)[0]


def _is_qubo(by_order: Mapping[int, Terms], n: int, k: int | None) -> bool:
    return k is None and max(by_order, default=0) <= 2 and n >= FEWEST_VARIABLES


def _cheapest_split(by_order: Mapping[int, Terms], n: int, k: int | None) -> tuple[float, int]:
    """The least work, and the number of low bits that gives it."""
    scan = 3 * sum(len(terms.coefficients) for terms in by_order.values()) + _WORK_A_TABLE

    def work(low: int) -> float:
        counts = range(n + 1 if k is None else min(k, n - k) + 1)
        return float(sum(math.comb(n - low, count) for count in counts) * (scan + low * 2**low))

    return min((work(low), low) for low in range(1, min(n, _LOW_BITS) + 1))


def enumerate_all(
    by_order: Mapping[int, Terms],
    n: int,
    k: int | None,
    incumbent: list[int],
    deadline: Deadline,
    wanted: float = math.inf,
) -> Search:
    """The best selection, or the best seen when the clock stops it or the energy has fallen by `wanted`."""
    masks = np.concatenate([(1 << terms.indices.astype(np.int64)).sum(axis=1) for terms in by_order.values()])
    coefficients = np.concatenate([terms.coefficients for terms in by_order.values()])
    start = sum(1 << variable for variable in incumbent)
    best = (float(coefficients[masks & start == masks].sum()), start)
    enough, is_whole = best[0] - wanted, True
    with Workers(deadline) as workers:
        if _is_qubo(by_order, n, k):
            search, spans = qubo_search(by_order, n, workers.stop)
        else:
            search, spans = _general_search(
                masks, coefficients, n, k, _cheapest_split(by_order, n, k)[1], workers.stop
            )
        for found in workers.map(search, spans, "Enumerating"):
            best = min(best, found)
            if best[0] <= enough:
                is_whole = False
                break
    selected = [variable for variable in range(n) if best[1] >> variable & 1]
    if deadline.reached or not is_whole:
        return Search(selected, math.inf, 0)
    return Search(selected, 0.0, enumeration_work(by_order, n, k))


def _general_search(
    masks: np.ndarray, coefficients: np.ndarray, n: int, k: int | None, low: int, stop: np.ndarray
) -> tuple[SpanSearch, list[Span]]:
    # For k over n / 2 the walk is over the bits that are clear, of which there are fewer.
    inverted, count = (0, -1) if k is None else (2**n - 1, n - k) if 2 * k > n else (0, k)
    # With a k, the settings worth visiting thin out as they grow, so each doubling gets as many tasks.
    cuts = {2**bit * step // _TASKS_A_BIT for bit in range(n - low + 1) for step in range(_TASKS_A_BIT + 1)}

    def search(span: Span) -> tuple[float, int]:
        return _best_in_span(masks, coefficients, low, inverted, count, *span, stop)

    return search, list(itertools.pairwise(sorted(cuts)))


@kernel
def _count_bits(value: int) -> int:
    count = 0
    while value:
        value &= value - 1
        count += 1
    return count


@kernel
def _best_in_span(
    masks: np.ndarray,
    coefficients: np.ndarray,
    low: int,
    inverted: int,
    k: int,
    high: int,
    end: int,
    stop: np.ndarray,
) -> tuple[float, int]:
    size = 1 << low
    table = np.empty(size)
    counts = np.zeros(size, np.int8)
    for setting in range(1, size):
        counts[setting] = counts[setting >> 1] + (setting & 1)
    best_energy, best = np.inf, 0
    while high < end and not is_set(stop):
        missing = k - _count_bits(high)
        if k >= 0 and missing < 0:
            high += high & -high  # Every setting before that one has as many bits or more.
            continue
        for setting in range(size):
            table[setting] = 0.0
        high_set = high ^ inverted >> low
        for term in range(len(masks)):
            if masks[term] >> low & ~high_set == 0:
                table[masks[term] & (size - 1)] += coefficients[term]
        for bit in range(low):
            step = np.uint64(1 << bit)
            for block in range(np.uint64(0), np.uint64(size), step + step):
                for setting in range(block, block + step):
                    table[setting + step] += table[setting]
        for setting in range(size):
            if table[setting] < best_energy and (
                k < 0 or counts[(setting ^ inverted) & (size - 1)] == missing
            ):
                best_energy, best = table[setting], high_set << low | setting
        high += 1
    return best_energy, best
