"""How the methods that write a Hamiltonian have it solved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.solvers.chain import SolverChain

# Numbers in the pool, and the method's account of its search.
PickedPixels = tuple[np.ndarray, dict[str, Any]]


@dataclass(frozen=True)
class MaskOptions:
    """The options of the methods. Each is for those that are named with it.

    Those of repick are also those of diagnostic.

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


def solver_chain(options: MaskOptions, default_solver: str, default_keep: int | None = None) -> SolverChain:
    """A method's solver and sparsifier. Without a sparsifier, it keeps `default_keep` couplings, if given."""
    sparsifier, thinning = options.sparsifier, options.sparsifier_options
    if sparsifier is None and default_keep is not None:
        sparsifier, thinning = "truncate", {"keep": default_keep, **thinning}
    elif sparsifier is None:
        thinning = {}  # They may be meant for another method of the same comparison.
    return SolverChain(options.solver or default_solver, options.solver_options, sparsifier, thinning)
