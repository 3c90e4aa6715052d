"""The best distinct selections among those that a solver gives, and their neighbours where it gives few."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from kofn.errors import Infeasible, SolverError
from kofn.model.constraints import Linear
from kofn.model.penalties import slopes_at
from kofn.model.problem import Problem
from kofn.model.repair import repair
from kofn.runtime.threads import Deadline

MAX_POOL = 10_000
_SHORTLIST = 300  # The members, and the others, that a swap is sought among.
_BATCH_CELLS = 1 << 20
_MOST_BY_REPAIR = 100  # Each costs an integer program.

Pool = list[tuple[tuple[int, ...], float]]


def ranked(problem: Problem, selections: Iterable[tuple[int, ...]]) -> Pool:
    """The feasible ones, each once, with their energies. The best is first, and among equals the earlier."""
    pool = []
    for selected in dict.fromkeys(selections):
        bits = _bits_of(selected, problem.n)
        if problem.allows(bits):
            pool.append((selected, problem.hamiltonian.energy(bits)))
    return sorted(pool, key=lambda member: member[1])


def with_neighbours(problem: Problem, pool: Pool, size: int, deadline: Deadline) -> Pool:
    """The best `size` of the pool and of what feasible flips and swaps lead to, searched best first."""
    searched = 2 * size  # A good selection may lie behind one that is not quite good enough.
    known = dict(pool)
    waiting = [(energy, selected) for selected, energy in pool]
    heapq.heapify(waiting)
    best = [-energy for _, energy in pool[:searched]]  # A heap, with the worst on top.
    heapq.heapify(best)
    for _ in range(2 * searched):
        if not waiting or deadline.check():
            break
        energy, selected = heapq.heappop(waiting)
        if len(best) == searched and energy > -best[0]:
            break
        for neighbour, change in _neighbours(problem, selected):
            if len(best) == searched and energy + change >= -best[0]:
                break
            if neighbour is not None and neighbour not in known:
                known[neighbour] = energy + change
                heapq.heappush(waiting, (energy + change, neighbour))
                heapq.heappush(best, -(energy + change))
                if len(best) > searched:
                    heapq.heappop(best)
    found = heapq.nsmallest(size, known, key=known.__getitem__)
    return ranked(problem, [*(selected for selected, _ in pool[:size]), *found])[:size]


def with_repairs(problem: Problem, pool: Pool, size: int, seconds: float) -> Pool:
    """Fill a short pool with the nearest other feasible selections. An equation may allow no flip or swap."""
    deadline = Deadline(seconds)
    while len(pool) < min(size, _MOST_BY_REPAIR) and not deadline.check():
        known = [selected for selected, _ in pool]
        exclusions = [_excluding(selected, problem.n) for selected in known]
        try:
            found = repair(
                replace(problem, constraints=[*problem.constraints, *exclusions]), known[0], seconds
            )
        except (Infeasible, SolverError):
            break
        pool = with_neighbours(problem, ranked(problem, [*known, tuple(found)]), size, deadline)
    return pool


def _excluding(selected: tuple[int, ...], n: int) -> Linear:
    """The constraint that at least one bit differs from this selection's."""
    return Linear(dict.fromkeys(range(n), 1) | dict.fromkeys(selected, -1), lower=1 - len(selected))


def _neighbours(
    problem: Problem, selected: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...] | None, float]]:
    """Each flip and swap with its change in energy, the cheapest first. None stands for infeasible ones."""
    n, bits = problem.n, _bits_of(selected, problem.n)
    slopes = np.r_[slopes_at(problem.hamiltonian, bits), 0.0]
    by_slope = np.argsort(slopes[:n], kind="stable")
    nobody = np.full(int(problem.k is None), n)  # A flip is a swap with this variable.
    leaving = np.r_[by_slope[bits[by_slope]][-_SHORTLIST:], nobody]
    entering = np.r_[by_slope[~bits[by_slope]][:_SHORTLIST], nobody]
    changes = slopes[entering] - slopes[leaving, None] - _couplings(problem, bits, leaving, entering)
    order = np.argsort(changes, axis=None, kind="stable")
    step = max(1, min(256, _BATCH_CELLS // (n + len(problem.rows.weights))))
    for start in range(0, len(order), step):
        left, entered = np.unravel_index(order[start : start + step], changes.shape)
        batch = np.tile(np.r_[bits, False], (len(left), 1))
        batch[np.arange(len(left)), leaving[left]] = False
        batch[np.arange(len(left)), entering[entered]] = True
        costs = changes[left, entered]
        for row in np.flatnonzero(problem.allows(batch[:, :n])):
            yield tuple(np.flatnonzero(batch[row, :n]).tolist()), float(costs[row])
        yield None, float(costs[-1])


def _couplings(problem: Problem, bits: np.ndarray, leaving: np.ndarray, entering: np.ndarray) -> np.ndarray:
    """What each of `leaving` adds to the slope of each of `entering`."""
    # The variables on neither list share a last row and a last column.
    row_of, column_of = np.full(problem.n + 1, len(leaving)), np.full(problem.n + 1, len(entering))
    row_of[leaving] = np.arange(len(leaving))
    column_of[entering] = np.arange(len(entering))
    couplings = np.zeros((len(leaving) + 1, len(entering) + 1))
    for order, terms in problem.hamiltonian.arrays("binary").items():
        if order >= 2:
            indices, coefficients = terms.where(bits[terms.indices].sum(axis=1) == order - 1)
            outsiders = indices[~bits[indices]]
            np.add.at(couplings, (row_of[indices], column_of[outsiders, None]), coefficients[:, None])
    return couplings[:-1, :-1]


def _bits_of(selected: tuple[int, ...], n: int) -> np.ndarray:
    bits = np.zeros(n, bool)
    bits[list(selected)] = True
    return bits
