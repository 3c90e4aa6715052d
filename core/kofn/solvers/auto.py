"""The default solver."""

import math
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from kofn.model.problem import Answer, Problem
from kofn.solvers import tabulation
from kofn.solvers.anneal import Anneal
from kofn.solvers.annealers import annealers_for
from kofn.solvers.convex_branching import ConvexBranching
from kofn.solvers.exact import Exact, is_sorted_out
from kofn.solvers.goal import Goal, Searcher, TimeLimit
from kofn.solvers.portfolio import Portfolio, prepare_heuristics
from kofn.solvers.racing import methods_for
from kofn.solvers.tables import MAX_SEARCH_VARIABLES
from kofn.solvers.tabu import Tabu

_SMALL = 200
_SMALL_UNDER_CONSTRAINTS = 50  # From here on, annealing beats tabu search at keeping them.


class Auto(Searcher):
    """Tries for a proof, then anneals or runs tabu search. With a time limit, it searches until then."""

    name = "auto"
    keeps_constraints = True

    def __init__(
        self,
        work: NonNegativeFloat = 6e9,
        target: float | None = None,
        start: list[NonNegativeInt] | None = None,
        persist: bool = True,
        tabulate: Annotated[int, Field(ge=0, le=tabulation.MAX_VARIABLES)] = 20,
    ) -> None:
        """
        Args:
            work: Table entries that the first proof may visit; a core does about 3e9 a second.
            target: Stop at this energy.
            start: The variables of a selection to improve on.
            persist: Without a proof, keep searching until the time limit, if there is one.
            tabulate: Up to this many variables, list every selection, which needs no compiled code.
        """
        self.work, self.target, self.start = work, target, start
        self.persist, self.tabulate = persist, tabulate

    def prepare(self, problem: Problem, pool: int = 1) -> None:
        if self._tabulates(problem, pool) or is_sorted_out(problem, pool):
            return
        tries_proof = _tries_proof(problem, pool)
        if tries_proof:
            Exact().prepare(problem, pool)
        # A proof usually ends the search of a small problem, which then needs no other kernel.
        if not tries_proof or problem.n > _SMALL:
            prepare_heuristics(problem)

    def solve_pool(self, problem: Problem, size: int, *, time_limit: float | None, seed: int) -> Answer:
        if size > 1:
            self.prepare(problem, size)
        return super().solve_pool(problem, size, time_limit=time_limit, seed=seed)

    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        if self._tabulates(problem, goal.pool) and (best := tabulation.best_of_all(problem)) is not None:
            details = {"method": "tabulation", "work": tabulation.tabulation_work(problem)}
            return Answer(best, optimal=True, details=details)
        if is_sorted_out(problem, goal.pool):
            return Exact().search(problem, deadline, seed, goal)
        tries_proof = _tries_proof(problem, goal.pool)
        portfolio, heuristic = Portfolio(problem, deadline, goal), _heuristic_for(problem, tries_proof)
        searches = [Exact(self.work, give_up=True), heuristic] if tries_proof else [heuristic]
        # A large problem is seldom proved, and the attempt must not use up the time for a good answer.
        if problem.n > _SMALL and (deadline.seconds is not None or isinstance(heuristic, Anneal)):
            searches.reverse()
        for search in searches:
            if not portfolio.is_over:
                portfolio.run(search, seed)
        if self.persist and deadline.seconds is not None and not portfolio.is_over:
            portfolio.keep_searching(heuristic.name, self.work if tries_proof else math.inf, seed)
        return portfolio.answer()

    def _tabulates(self, problem: Problem, pool: int) -> bool:
        is_small = problem.n <= self.tabulate and tabulation.tabulation_work(problem) <= self.work
        return is_small and problem.hamiltonian.order > 1 and not problem.constraints and pool == 1


def _tries_proof(problem: Problem, pool: int) -> bool:
    """On a large problem with neither k nor constraints, even the first bound costs more than a search."""
    methods = methods_for(problem, pool)
    is_open = methods == [ConvexBranching] and not problem.constraints
    return bool(methods) and not (is_open and problem.n > _SMALL)


def _heuristic_for(problem: Problem, follows_proof: bool) -> Searcher:
    """Tabu search looks at every move before it makes one, which pays on small or dense problems."""
    n, counts = problem.n, problem.hamiltonian.count_terms(problem.hamiltonian.form)
    is_dense = sum(counts.values()) >= n * n / 16
    is_qubo = problem.k is None and problem.hamiltonian.order <= 2
    if problem.constraints:
        suits_annealing = n > _SMALL_UNDER_CONSTRAINTS
    else:
        suits_annealing = n > _SMALL and (is_qubo or not is_dense)
    if n > MAX_SEARCH_VARIABLES or (suits_annealing and annealers_for(problem)):
        return Anneal()
    return Tabu(agreement=5) if follows_proof else Tabu()
