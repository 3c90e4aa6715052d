"""Tabu search (Glover, 1989): independent walks, until enough of them agree or the budget is spent."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.terms import Terms
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.ejection import ConstrainedWalks, Found, chain_work, compile_walks
from kofn.solvers.ejection_kernel import SHORTLIST
from kofn.solvers.goal import Goal, Searcher, until_stopped
from kofn.solvers.tables import ROUNDING, active_terms, coupling_matrix, linear_vector, tolerance
from kofn.solvers.tabu_kernel import Incidence, list_by_variable, walk

# Table entries that one default walk may touch: about a quarter of a second.
_WALK_WORK = 200_000_000
_CHAINS_A_VARIABLE = 4  # The moves of a default walk under constraints.
_ENTRIES_A_TABU_ENTRY = 4  # `chain_work` counts in the annealers' smaller unit.

_Walker = Callable[[Goal, int, np.ndarray], Found]


class Tabu(Searcher):
    """Iterated tabu search on terms of any order: flips, swaps that keep k, or ejection chains."""

    name = "tabu"
    keeps_constraints = True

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
        if problem.constraints:
            compile_walks()
        else:
            _compile(min(max(problem.hamiltonian.order, 2), 3))

    def search(
        self, problem: Problem, deadline: Deadline, seed: int, goal: Goal, effort: float = 1.0
    ) -> Answer:
        """Search with `effort` times the default number of moves. The answer is infeasible if all were."""
        n, k, offset = problem.n, problem.k, problem.hamiltonian.offset
        span = n if k is None else min(k, n - k)
        if problem.constraints:
            wanted = min(_CHAINS_A_VARIABLE * n, _WALK_WORK / move_work(problem))
            moves = self.moves or int(max(effort * wanted, span + 20))
            patience = max(20, min(moves // 4, 2 * n))
            walker = _constrained_walker(problem, moves, patience)
        else:
            wanted = min(8 * n * span if k else n * min(16 * n, 400), _WALK_WORK / move_work(problem))
            moves = self.moves or int(max(effort * wanted, 4 * span + 20))
            patience = max(20, min(moves // 4, 20 * span))
            walker = _plain_walker(problem, moves, patience)
        equal_within = tolerance(active_terms(problem), k)
        seeds = np.random.SeedSequence(seed).generate_state(self.walks).tolist()

        def one_walk(number: int) -> Found:
            return walker(replace(goal, start=None) if number else goal, seeds[number], workers.stop)

        best, best_energy, agreeing, done = None, np.inf, 0, 0
        others: list[list[int]] = []
        with Workers(deadline) as workers:
            for pool, energy in until_stopped(
                workers.map(one_walk, range(self.walks), "Tabu walks"), deadline
            ):
                done += 1
                if best is None:
                    best = pool[0]
                if energy == np.inf:
                    continue
                if goal.pool > 1:
                    others += [np.flatnonzero(bits).tolist() for bits in pool]
                rounding = equal_within + ROUNDING * abs(energy)
                if energy < best_energy - rounding:
                    best, best_energy, agreeing = pool[0], energy, 0
                    goal.trace.record(offset + energy)
                agreeing += energy <= best_energy + rounding
                if best_energy <= goal.enough - offset if goal.has_target else agreeing >= self.agreement:
                    break
        assert best is not None
        details = {"walks": done, "moves": moves, "agreeing_walks": agreeing}
        details["stopped_by_clock"] = deadline.reached
        return Answer(np.flatnonzero(best).tolist(), details=details, pool=others)


def _constrained_walker(problem: Problem, moves: int, patience: int) -> _Walker:
    return functools.partial(ConstrainedWalks(problem).run, moves=moves, patience=patience)


def _plain_walker(problem: Problem, moves: int, patience: int) -> _Walker:
    n, k, offset = problem.n, problem.k, problem.hamiltonian.offset
    by_order = active_terms(problem)
    linear, couplings = linear_vector(by_order, n), coupling_matrix(by_order, n)
    cubic = _incidence({order: terms for order, terms in by_order.items() if order == 3}, n)
    higher = _incidence({order: terms for order, terms in by_order.items() if order > 3}, n)
    is_quadratic = max(by_order, default=0) <= 2
    strongest = float(couplings.max()) if is_quadratic else np.inf
    equal_within = tolerance(by_order, k)

    def one_walk(goal: Goal, seed: int, stop: np.ndarray) -> Found:
        start = np.empty(0, bool) if goal.start is None else np.isin(np.arange(n), goal.start)
        bits, energy = walk(
            linear, couplings, strongest, cubic, higher, -1 if k is None else k, moves, patience,
            equal_within, start, goal.enough - offset, seed, stop,
        )  # fmt: skip
        return Found(bits[None], energy)

    return one_walk


def move_work(problem: Problem) -> float:
    """The table entries that one move touches."""
    if problem.constraints:
        return chain_work(problem) * min(1, SHORTLIST / problem.n + 1 / SHORTLIST) / _ENTRIES_A_TABU_ENTRY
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
