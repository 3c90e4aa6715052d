"""Every selection of a small problem, of any order.

For each setting of the high bits, the terms that survive go into a table indexed by their low bits. A
subset-sum transform then turns the table into the energies of all settings of the low bits.
"""

import itertools
import math
from collections.abc import Iterable, Mapping

import numpy as np

from kofn.model.constraints import Rows
from kofn.model.problem import Problem
from kofn.model.terms import Terms
from kofn.runtime.kernels import is_set, kernel
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.leaders import Leaders
from kofn.solvers.qubo_enumeration import FEWEST_VARIABLES, Span, SpanSearch, qubo_search, qubo_work
from kofn.solvers.tables import active_terms

MAX_VARIABLES = 62
MAX_WORK = 3e11
_LOW_BITS = 14
_TASKS_A_BIT = 8
_WORK_A_TABLE = 100


def enumeration_work(problem: Problem, pool: int = 1) -> float:
    """The table entries that an `Enumeration` visits."""
    if problem.n > MAX_VARIABLES:
        return math.inf
    if is_qubo(problem, pool):
        return qubo_work(problem.n)
    n, k = problem.n, problem.k
    checks = (2**n if k is None else math.comb(n, k)) * n if problem.constraints else 0
    return _cheapest_split(active_terms(problem), n, k)[0] + checks


def is_qubo(problem: Problem, pool: int) -> bool:
    is_plain = problem.k is None and not problem.constraints and pool == 1
    return is_plain and problem.hamiltonian.order <= 2 and problem.n >= FEWEST_VARIABLES


def _cheapest_split(by_order: Mapping[int, Terms], n: int, k: int | None) -> tuple[float, int]:
    """The least work, and the number of low bits that gives it."""
    scan = 3 * sum(len(terms.coefficients) for terms in by_order.values()) + _WORK_A_TABLE

    def work(low: int) -> float:
        counts = range(n + 1 if k is None else min(k, n - k) + 1)
        return float(sum(math.comb(n - low, count) for count in counts) * (scan + low * 2**low))

    return min((work(low), low) for low in range(1, min(n, _LOW_BITS) + 1))


class Enumeration:
    """A `Proof` whose work is known beforehand, so it runs whole or not at all."""

    name = "enumeration"

    def __init__(self, leaders: Leaders) -> None:
        self._leaders = leaders
        self.bound = -math.inf
        self.work = 0.0

    def run(self, budget: float, deadline: Deadline) -> None:
        leaders, problem = self._leaders, self._leaders.problem
        work = enumeration_work(problem, leaders.size)
        if work > budget or leaders.has_enough or deadline.check():
            return
        with Workers(deadline) as workers:
            if is_qubo(problem, leaders.size):
                search, spans = qubo_search(leaders.by_order, problem.n, workers.stop)
            else:
                search, spans = _general_search(leaders, workers.stop)
            for found in workers.map(search, spans, "Enumerating"):
                for energy, setting in found:
                    if energy < leaders.last:
                        leaders.offer(variable for variable in range(problem.n) if setting >> variable & 1)
                if leaders.has_enough:
                    return
        if not deadline.reached:
            self.bound, self.work = math.inf, work


def _general_search(leaders: Leaders, stop: np.ndarray) -> tuple[SpanSearch, list[Span]]:
    problem, blocks = leaders.problem, leaders.by_order.values()
    n, k, rows = problem.n, problem.k, problem.rows
    masks = np.concatenate([[0], *((1 << terms.indices.astype(np.int64)).sum(axis=1) for terms in blocks)])
    coefficients = np.concatenate([[0.0], *(terms.coefficients for terms in blocks)])
    low, cutoff = _cheapest_split(leaders.by_order, n, k)[1], leaders.last
    # For k over n / 2 the walk is over the bits that are clear, of which there are fewer.
    inverted, count = (0, -1) if k is None else (2**n - 1, n - k) if 2 * k > n else (0, k)
    # With a k, the settings worth visiting thin out as they grow, so each doubling gets as many tasks.
    cuts = {2**bit * step // _TASKS_A_BIT for bit in range(n - low + 1) for step in range(_TASKS_A_BIT + 1)}

    def search(span: Span) -> Iterable[tuple[float, int]]:
        energies, settings = np.full(leaders.size, cutoff), np.full(leaders.size, -1)
        _best_in_span(masks, coefficients, rows, low, inverted, count, *span, energies, settings, stop)
        return sorted(zip(energies[settings >= 0].tolist(), settings[settings >= 0].tolist(), strict=True))

    return search, list(itertools.pairwise(sorted(cuts)))


@kernel
def _is_allowed(rows: Rows, setting: int) -> bool:
    for row in range(len(rows.lower)):
        total = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.weights[entry] * (setting >> rows.variables[entry] & 1)
        if not rows.lower[row] <= total <= rows.upper[row]:
            return False
    return True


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
    rows: Rows,
    low: int,
    inverted: int,
    k: int,
    high: int,
    end: int,
    energies: np.ndarray,
    settings: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Each feasible setting that beats the worst of `energies` takes its place there and in `settings`."""
    size = 1 << low
    table = np.empty(size)
    counts = np.zeros(size, np.int8)
    for setting in range(1, size):
        counts[setting] = counts[setting >> 1] + (setting & 1)
    worst, to_beat = 0, energies[0]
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
            if (
                table[setting] < to_beat
                and (k < 0 or counts[(setting ^ inverted) & (size - 1)] == missing)
                and _is_allowed(rows, high_set << low | setting)
            ):
                energies[worst], settings[worst] = table[setting], high_set << low | setting
                for place in range(len(energies)):
                    if energies[place] > energies[worst]:
                        worst = place
                to_beat = energies[worst]
        high += 1
