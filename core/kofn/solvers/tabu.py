"""Tabu search: independent walks, until enough of them agree or the budget is spent."""

import functools
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.solver import Solver
from kofn.model.terms import Terms
from kofn.runtime.threads import Deadline, Workers, thread_count
from kofn.solvers.tables import ROUNDING, active_terms, coupling_matrix, linear_vector, tolerance
from kofn.solvers.tabu_kernel import Incidence, list_by_variable, walk

# Table entries that one default walk may touch: about a quarter of a second.
_WALK_WORK = 200_000_000


class Tabu(Solver):
    """Iterated tabu search on terms of any order: swaps that keep k, or flips where there is none."""

    name = "tabu"

    def __init__(
        self,
        walks: Annotated[int, Field(ge=1, le=100_000)] = 32,
        moves: Annotated[int, Field(ge=1, le=10**18)] | None = None,
        agreement: PositiveInt = 12,
    ) -> None:
        """
        Args:
            walks: The most walks to run, each from its own random start.
            moves: Moves in each walk. The default follows the size of the problem.
            agreement: Stop once this many walks have reached the best energy.
        """
        self.walks = walks
        self.moves = moves
        self.agreement = agreement

    def prepare(self, problem: Problem) -> None:
        _compile()

    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        return self.search(problem, Deadline(time_limit), seed)

    def search(self, problem: Problem, deadline: Deadline, seed: int, effort: float = 1.0) -> Answer:
        """Search with `effort` times the default number of moves."""
        n, k = problem.n, problem.k
        by_order = active_terms(problem)
        linear, couplings = linear_vector(by_order, n), coupling_matrix(by_order, n)
        cubic = _incidence({order: terms for order, terms in by_order.items() if order == 3}, n)
        higher = _incidence({order: terms for order, terms in by_order.items() if order > 3}, n)
        is_quadratic = max(by_order, default=0) <= 2
        strongest = float(couplings.max()) if is_quadratic else np.inf
        equal_within = tolerance(by_order, k)

        flip_work = n + (cubic.others.size + higher.others.size * higher.others.shape[1]) / n
        move_work = (
            2 * flip_work if k is None else 2 * flip_work + n + k * (n - k) / (8 if is_quadratic else 1)
        )
        span = n if k is None else min(k, n - k)
        wanted = min(8 * n * span if k else n * min(16 * n, 400), _WALK_WORK / move_work)
        moves = self.moves or int(max(effort * wanted, 4 * span + 20))
        patience = max(20, min(moves // 4, 20 * span))

        def one_walk(walk_seed: int) -> tuple[np.ndarray, float]:
            return walk(
                linear, couplings, strongest, cubic, higher, -1 if k is None else k,
                moves, patience, equal_within, walk_seed, workers.stop,
            )  # fmt: skip

        seeds = np.random.SeedSequence(seed).generate_state(self.walks).tolist()
        best, best_energy, agreeing, done, stopped = np.empty(0), np.inf, 0, 0, 0
        with Workers(deadline) as workers:
            for bits, energy in workers.map(one_walk, seeds, "Tabu walks"):
                done += 1
                rounding = equal_within + ROUNDING * abs(energy)
                if energy < best_energy - rounding:
                    best, best_energy, agreeing = bits, energy, 0
                agreeing += energy <= best_energy + rounding
                stopped += deadline.reached  # Each thread has one walk that the clock cut short.
                if agreeing >= self.agreement or stopped > thread_count():
                    break
        details = {"walks": done, "moves": moves, "agreeing_walks": agreeing}
        return Answer(np.flatnonzero(best).tolist(), details=details | {"stopped_by_clock": deadline.reached})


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
def _compile() -> None:
    Tabu(walks=1).solve(Problem(Hamiltonian(2)), time_limit=None, seed=0)
