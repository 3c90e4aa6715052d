"""Tabu search: independent walks, until enough of them agree or the budget is spent."""

import functools
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.terms import Terms
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.goal import Goal, Searcher, until_stopped
from kofn.solvers.tables import ROUNDING, active_terms, coupling_matrix, linear_vector, tolerance
from kofn.solvers.tabu_kernel import Incidence, list_by_variable, walk

# Table entries that one default walk may touch: about a quarter of a second.
_WALK_WORK = 200_000_000


class Tabu(Searcher):
    """Iterated tabu search on terms of any order: swaps that keep k, or flips where there is none."""

    name = "tabu"

    def __init__(
        self,
        walks: Annotated[int, Field(ge=1, le=100_000)] = 32,
        moves: Annotated[int, Field(ge=1, le=10**18)] | None = None,
        agreement: PositiveInt = 12,
        target: float | None = None,
        start: list[NonNegativeInt] | None = None,
    ) -> None:
        """
        Args:
            walks: The most walks to run, each from its own random start.
            moves: Moves in each walk. The default follows the size of the problem.
            agreement: Stop once this many walks have reached the best energy.
            target: Stop at this energy, and not at an agreement above it.
            start: The variables of a selection from which the first walk starts.
        """
        self.walks = walks
        self.moves = moves
        self.agreement = agreement
        self.target = target
        self.start = start

    def prepare(self, problem: Problem) -> None:
        _compile(min(max(problem.hamiltonian.order, 2), 3))

    def search(
        self, problem: Problem, deadline: Deadline, seed: int, goal: Goal, effort: float = 1.0
    ) -> Answer:
        """Search with `effort` times the default number of moves."""
        n, k = problem.n, problem.k
        by_order = active_terms(problem)
        linear, couplings = linear_vector(by_order, n), coupling_matrix(by_order, n)
        cubic = _incidence({order: terms for order, terms in by_order.items() if order == 3}, n)
        higher = _incidence({order: terms for order, terms in by_order.items() if order > 3}, n)
        is_quadratic = max(by_order, default=0) <= 2
        strongest = float(couplings.max()) if is_quadratic else np.inf
        equal_within = tolerance(by_order, k)

        span = n if k is None else min(k, n - k)
        wanted = min(8 * n * span if k else n * min(16 * n, 400), _WALK_WORK / move_work(problem))
        moves = self.moves or int(max(effort * wanted, 4 * span + 20))
        patience = max(20, min(moves // 4, 20 * span))

        seeds = np.random.SeedSequence(seed).generate_state(self.walks).tolist()
        target = goal.enough - problem.hamiltonian.offset if goal.has_target else goal.enough
        at_random = np.empty(0, bool)
        start = at_random if goal.start is None else np.isin(np.arange(n), goal.start)

        def one_walk(number: int) -> tuple[np.ndarray, float]:
            return walk(
                linear, couplings, strongest, cubic, higher, -1 if k is None else k, moves, patience,
                equal_within, at_random if number else start, target, seeds[number], workers.stop,
            )  # fmt: skip

        best, best_energy, agreeing, done = np.empty(0), np.inf, 0, 0
        with Workers(deadline) as workers:
            for bits, energy in until_stopped(
                workers.map(one_walk, range(self.walks), "Tabu walks"), deadline
            ):
                done += 1
                rounding = equal_within + ROUNDING * abs(energy)
                if energy < best_energy - rounding:
                    best, best_energy, agreeing = bits, energy, 0
                agreeing += energy <= best_energy + rounding
                if best_energy <= target if goal.has_target else agreeing >= self.agreement:
                    break
        details = {"walks": done, "moves": moves, "agreeing_walks": agreeing}
        return Answer(np.flatnonzero(best).tolist(), details=details | {"stopped_by_clock": deadline.reached})


def move_work(problem: Problem) -> float:
    """The table entries that one move touches."""
    n, k, by_order = problem.n, problem.k, active_terms(problem)
    highest = max(by_order, default=0)
    row_work = {order: 2 if order == 3 else (highest - 1) ** 2 for order in by_order if order >= 3}
    flip_work = n + sum(order * len(by_order[order].indices) * row_work[order] for order in row_work) / n
    return 2 * flip_work if k is None else 2 * flip_work + n + k * (n - k) / (8 if highest <= 2 else 1)


def _incidence(by_order: Mapping[int, Terms], n: int) -> Incidence:
    width = max(by_order, default=3)
    padded = [
        np.pad(terms.indices, [(0, 0), (0, width - order)], constant_values=n)
        for order, terms in by_order.items()
    ]
    indices = np.ascontiguousarray(np.concatenate([np.empty((0, width), np.int32), *padded]))
    coefficients = np.concatenate([np.empty(0), *(terms.coefficients for terms in by_order.values())])
    return list_by_variable(indices, coefficients, n)


@functools.cache
def _compile(order: int) -> None:
    Tabu(walks=1).solve(Problem(Hamiltonian.from_binary({tuple(range(order)): 1.0})), time_limit=None, seed=0)
