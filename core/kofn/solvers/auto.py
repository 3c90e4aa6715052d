"""The default solver."""

from dataclasses import replace

from pydantic import NonNegativeFloat

from kofn.model.problem import Answer, Problem
from kofn.model.solver import Solver
from kofn.runtime.threads import Deadline
from kofn.solvers.exact import Exact, method_for
from kofn.solvers.tabu import Tabu


class Auto(Solver):
    """Tabu search, then a proof within a fixed amount of work; more tabu if that does not suffice."""

    name = "auto"

    def __init__(self, work: NonNegativeFloat = 6e9) -> None:
        """
        Args:
            work: Table entries that the proof may visit; a core does about 3e9 a second.
        """
        self._exact = Exact(work)

    def prepare(self, problem: Problem) -> None:
        self._exact.prepare(problem)

    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        deadline = Deadline(time_limit)
        if method_for(problem) is None:
            return Tabu().search(problem, deadline, seed)
        attempt = self._exact.search(problem, deadline, seed)
        if attempt.optimal or deadline.reached:
            return attempt
        searched = Tabu(agreement=5).search(problem, deadline, seed)
        best = min(attempt.selected, searched.selected, key=problem.hamiltonian.energy_of)
        return replace(attempt, selected=best, details={**attempt.details, **searched.details})
