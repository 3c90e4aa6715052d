"""Brings a problem into the form that a solver declares it takes."""

import inspect
import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kofn.errors import InputError
from kofn.model.centring import mild_penalty
from kofn.model.penalties import quadratic_penalty
from kofn.model.problem import Problem
from kofn.model.reduction import reduce_order
from kofn.model.solver import Solver
from kofn.plugins.registry import make_part, registry

_PENALTY_OPTION = "count_penalty"


def make_solver(solver: str | Solver, options: Mapping[str, Any]) -> Solver:
    """As `make_part`, with the option `count_penalty` for every solver that the core may have to adapt."""
    is_ours = isinstance(solver, str) and _PENALTY_OPTION in options
    if (
        not is_ours
        or _PENALTY_OPTION in inspect.signature(registry().lookup("solver", str(solver))).parameters
    ):
        return make_part("solver", solver, options)
    own = dict(options)
    strength = own.pop(_PENALTY_OPTION)
    made = make_part("solver", solver, own)
    if made.keeps_k and made.max_order is None:
        raise InputError(f"The solver {solver!r} holds k itself, so it takes no {_PENALTY_OPTION}.")
    if strength is not None and not (isinstance(strength, numbers.Real) and 0 <= float(strength) < math.inf):
        raise InputError(f"{_PENALTY_OPTION} must be a number from 0 up; got {strength!r}.")
    made.count_penalty = strength
    return made


def adapt(problem: Problem, solver: Solver, *, sufficient: bool = False) -> Problem:
    """A problem whose first n bits give every selection its energy.

    Only with `sufficient` is its minimum sure to have k of them set.
    """
    too_high = solver.max_order is not None and problem.hamiltonian.order > solver.max_order
    if problem.constraints and not solver.keeps_constraints:
        problem = replace(problem, constraints=())
    # Auxiliary variables must not count towards k, so a reduced problem carries k as a penalty.
    if problem.k is not None and (too_high or not solver.keeps_k):
        problem = quadratic_penalty(problem) if sufficient else mild_penalty(problem, solver.count_penalty)
    if too_high and solver.max_order is not None:
        reduced = reduce_order(problem.hamiltonian, solver.max_order)
        return replace(problem, hamiltonian=reduced, names=None, hints={})
    return problem
