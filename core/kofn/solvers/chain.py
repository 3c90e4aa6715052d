"""Sparsify, then solve within a limit."""

from collections.abc import Mapping
from typing import Any

from kofn.errors import InputError
from kofn.model.problem import Problem, Result
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.plugins.registry import make_part
from kofn.solvers.adapting import make_solver
from kofn.solvers.solving import checked_time_limit, solve
from kofn.sparsifiers.sparsifying import sparsify


class SolverChain:
    """A solver behind a sparsifier, if any. Both are made at once, so that a wrong option costs no work.

    `solver_options` are the solver's own, and `time_limit` in seconds for each problem.
    """

    def __init__(
        self,
        solver: str | Solver,
        solver_options: Mapping[str, Any] | None = None,
        sparsifier: str | Sparsifier | None = None,
        sparsifier_options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(solver_options, Mapping | None):
            raise InputError(f"The solver's options must be a dict; got {solver_options!r}.")
        options = dict(solver_options or {})
        self.time_limit = checked_time_limit(options.pop("time_limit", None))
        self.solver: Solver = make_solver(solver, options)
        self.sparsifier: Sparsifier | None = None
        if sparsifier is not None:
            self.sparsifier = make_part("sparsifier", sparsifier, sparsifier_options)
        elif sparsifier_options:
            raise InputError(f"No sparsifier was chosen for the options {sparsifier_options}.")

    def sparsify(self, problem: Problem, seed: int) -> Problem:
        """What the solver gets."""
        return problem if self.sparsifier is None else sparsify(problem, self.sparsifier, seed=seed)

    def solve(self, problem: Problem, seed: int, pool: int = 1) -> tuple[Problem, Result]:
        """What the solver got, and its result on that."""
        sparsified = self.sparsify(problem, seed)
        return sparsified, solve(sparsified, self.solver, time_limit=self.time_limit, seed=seed, pool=pool)
