"""How the methods that write a Hamiltonian have it solved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kofn.model.problem import Problem, Result
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.plugins.registry import make_part
from kofn.solvers.run import checked_time_limit, solve
from kofn.sparsifiers.run import sparsify

# Numbers in the pool, and the method's account of its search.
Choice = tuple[np.ndarray, dict[str, Any]]


@dataclass(frozen=True)
class MaskOptions:
    """The options of the methods. Each is for those that are named with it.

    Attributes:
        solver: repick, qubo, anneal. None is `auto`, or `dwave-anneal` for anneal.
        solver_options: The solver's own, and `time_limit` for each problem.
        sparsifier: repick, qubo, anneal. None is no sparsifier, or the 2,000 strongest couplings for anneal.
        bins: qubo, anneal: the quantile bins of a pixel.
        relevance_weight: qubo, anneal: the paper's is 1.
        steps: repick: the most problems to solve. None is 12 for each pixel of the mask.
        free: repick: the pixels re-picked in a step. None is 3, or 2 if the solver takes only QUBOs.
        candidates: repick: the variables of a step.
    """

    solver: str | Solver | None = None
    solver_options: Mapping[str, Any] = field(default_factory=dict)
    sparsifier: str | Sparsifier | None = None
    sparsifier_options: Mapping[str, Any] = field(default_factory=dict)
    bins: int = 5
    relevance_weight: float = 1.0
    steps: int | None = None
    free: int | None = None
    candidates: int = 16


class Solving:
    """A method's solver and sparsifier, made early so that a wrong name or option costs no work."""

    def __init__(self, options: MaskOptions, default_solver: str, default_keep: int | None = None) -> None:
        own = dict(options.solver_options)
        self._time_limit = checked_time_limit(own.pop("time_limit", None))
        self.solver: Solver = make_part("solver", options.solver or default_solver, own)
        self._sparsifier = None
        if options.sparsifier is not None:
            self._sparsifier = make_part("sparsifier", options.sparsifier, options.sparsifier_options)
        elif default_keep is not None:
            thinning = {"keep": default_keep, **options.sparsifier_options}
            self._sparsifier = make_part("sparsifier", "truncate", thinning)

    @property
    def sparsifies(self) -> bool:
        return self._sparsifier is not None

    def __call__(self, problem: Problem, seed: int) -> Result:
        if self._sparsifier is not None:
            problem = sparsify(problem, self._sparsifier, seed=seed)
        return solve(problem, self.solver, time_limit=self._time_limit, seed=seed)
