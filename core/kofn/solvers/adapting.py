"""Brings a problem into the form that a solver declares it takes."""

import inspect
import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kofn.errors import InputError, LimitError
from kofn.model.centring import mild_penalty
from kofn.model.penalties import quadratic_penalty, with_energy
from kofn.model.problem import Problem
from kofn.model.reduction import reduce_order
from kofn.model.solver import Solver
from kofn.model.unbalanced import penalised
from kofn.plugins.registry import make_part, registry

_PENALTY_OPTION = "count_penalty"
_MOST_SLACK_BITS = 8  # Each may double the work of a proof. A large problem may have a quarter of its size.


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


def adapt(problem: Problem, solver: Solver) -> Problem:
    """A problem that the solver takes, whose first n variables are the problem's own."""
    return mildly_adapted(problem, solver)[0]


def mildly_adapted(problem: Problem, solver: Solver) -> tuple[Problem, bool]:
    """`adapt`, and whether a lower bound on that is one on the problem. Its minimum may be infeasible."""
    bounds_hold = True
    if problem.constraints and not solver.keeps_constraints:
        problem, bounds_hold = penalised(problem)
    if problem.k is not None and not _gets_k(problem, solver):
        if solver.keeps_constraints:
            problem = replace(problem, k=None, constraints=[*problem.constraints, problem.count_constraint])
        else:
            problem = mild_penalty(problem, solver.count_penalty)
    return _reduced(problem, solver), bounds_hold


def exactly_adapted(problem: Problem, solver: Solver) -> Problem | None:
    """As `adapt`, with penalties so strong that every minimum is feasible. None if that costs too much."""
    try:
        if problem.k is not None and _gets_k(problem, solver):  # Slack bits would count towards k.
            adapted = replace(quadratic_penalty(replace(problem, k=None)), k=problem.k)
            return adapted if adapted.n == problem.n else None
        adapted = quadratic_penalty(problem)
    except LimitError:
        return None
    most_slack_bits = max(_MOST_SLACK_BITS, problem.n // 4)
    return _reduced(adapted, solver) if adapted.n - problem.n <= most_slack_bits else None


def _gets_k(problem: Problem, solver: Solver) -> bool:
    """Auxiliary variables must not count towards k, so a problem that is reduced cannot keep it as k."""
    return solver.keeps_k and not _is_too_high(problem, solver)


def _is_too_high(problem: Problem, solver: Solver) -> bool:
    return solver.max_order is not None and problem.hamiltonian.order > solver.max_order


def _reduced(problem: Problem, solver: Solver) -> Problem:
    if solver.max_order is None or not _is_too_high(problem, solver):
        return problem
    return with_energy(problem, reduce_order(problem.hamiltonian, solver.max_order))
