"""The default solver."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from kofn.model.problem import Answer, Problem
from kofn.solvers import tabulation
from kofn.solvers.anneal import Anneal
from kofn.solvers.annealers import annealers_for
from kofn.solvers.exact import Exact, method_for
from kofn.solvers.goal import Goal, Searcher, TimeLimit
from kofn.solvers.portfolio import Portfolio, prepare_heuristics
from kofn.solvers.tables import MAX_SEARCH_VARIABLES
from kofn.solvers.tabu import Tabu

_SMALL = 200


class Auto(Searcher):
    """A proof within a fixed amount of work, or else annealing or tabu search; more, while time is left."""

    name = "auto"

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

    def prepare(self, problem: Problem) -> None:
        if self._tabulates(problem):
            return
        Exact().prepare(problem)
        method = method_for(problem)
        # A proof usually ends the search of a small problem, which then needs no other kernel.
        if method is None or (method != "sorting" and problem.n > _SMALL):
            prepare_heuristics(problem)

    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        if self._tabulates(problem) and (best := tabulation.best_of_all(problem)) is not None:
            details = {"method": "tabulation", "work": tabulation.tabulation_work(problem)}
            return Answer(best, optimal=True, details=details)
        portfolio, heuristic = Portfolio(problem, deadline, goal), _heuristic_for(problem)
        method = method_for(problem)
        searches = [heuristic] if method is None else [Exact(self.work), heuristic]
        if _searches_first(problem, heuristic, deadline.seconds is not None):
            searches.reverse()
        for search in searches:
            if not portfolio.is_over:
                portfolio.run(search, seed)
        if self.persist and deadline.seconds is not None and not portfolio.is_over:
            portfolio.keep_searching(heuristic.name, self.work, seed)
        return portfolio.answer()

    def _tabulates(self, problem: Problem) -> bool:
        is_small = problem.n <= self.tabulate and tabulation.tabulation_work(problem) <= self.work
        return is_small and problem.hamiltonian.order > 1


def _searches_first(problem: Problem, heuristic: Searcher, has_time_limit: bool) -> bool:
    """A large problem is seldom proved, and the attempt must not use up the time for a good answer."""
    is_worth_it = has_time_limit or isinstance(heuristic, Anneal)
    return is_worth_it and problem.n > _SMALL and method_for(problem) != "sorting"


def _heuristic_for(problem: Problem) -> Searcher:
    """Tabu search looks at every move before it makes one, which pays on small or dense problems."""
    n, counts = problem.n, problem.hamiltonian.count_terms(problem.hamiltonian.form)
    is_dense = sum(counts.values()) >= n * n / 16
    is_qubo = problem.k is None and problem.hamiltonian.order <= 2
    if n > MAX_SEARCH_VARIABLES or (n > _SMALL and (is_qubo or not is_dense) and annealers_for(problem)):
        return Anneal()
    return Tabu() if method_for(problem) is None else Tabu(agreement=5)
