"""Runs any solver: adapts the problem to it, then checks, times and rescores its answer."""

import math
import numbers
import time
from typing import Any

import numpy as np

from kofn.errors import InputError, PluginError
from kofn.model.penalties import quadratic_penalty, repair_count
from kofn.model.problem import Answer, Problem, Result
from kofn.model.reduction import reduce_order
from kofn.model.solver import Solver
from kofn.plugins.registry import make_part
from kofn.runtime.checks import checked_seed
from kofn.runtime.credentials import without_secrets

# A solver's own arithmetic may be this far off, relative to the sum of the coefficients' magnitudes.
CLAIM_TOLERANCE = 1e-6
_LONGEST_SECONDS = 1e9


def solve(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    time_limit: float | None = None,
    seed: int | None = 0,
    **options: Any,
) -> Result:
    """Minimise `problem`.

    Args:
        problem: What to minimise, with or without a k.
        solver: The name of an installed solver, or one already made.
        time_limit: Seconds after which the best selection so far is returned.
        seed: The same seed gives the same answer on any number of threads, unless the clock stops it.
        **options: The solver's own options.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve needs a kofn.Problem; got {type(problem).__name__}.")
    made = make_part("solver", solver, options)
    time_limit, seed = checked_time_limit(time_limit), checked_seed(seed)
    if problem.n == 0 or problem.k in (0, problem.n):
        only = tuple(range(problem.k or 0))
        energy = problem.hamiltonian.energy_of(only)
        return Result(only, energy, "optimal", energy, 0.0, {"only_choice": True})

    started = time.perf_counter()
    adapted = adapt(problem, made)
    adapting = time.perf_counter() - started
    made.prepare(adapted)
    started = time.perf_counter() - adapting
    remaining = None if time_limit is None else max(time_limit - adapting, time_limit / 10)
    answer = made.solve(adapted, time_limit=remaining, seed=seed)
    return _checked_result(problem, adapted, made, answer, started)


def adapt(problem: Problem, solver: Solver) -> Problem:
    """The problem in the form that `solver` declares it takes, with the same minima in its first n bits."""
    too_high = solver.max_order is not None and problem.hamiltonian.order > solver.max_order
    # Auxiliary variables must not count towards k, so a reduced problem carries k as a penalty.
    if problem.k is not None and (too_high or not solver.keeps_k):
        problem = quadratic_penalty(problem)
    if too_high and solver.max_order is not None:
        return Problem(reduce_order(problem.hamiltonian, solver.max_order))
    return problem


def checked_time_limit(time_limit: Any) -> float | None:
    if time_limit is None:
        return None
    if not isinstance(time_limit, numbers.Real) or not float(time_limit) >= 0:
        raise InputError(f"time_limit must be a number of seconds, or None; got {time_limit!r}.")
    return None if float(time_limit) > _LONGEST_SECONDS else float(time_limit)


def _checked_result(
    problem: Problem, adapted: Problem, solver: Solver, answer: Answer, started: float
) -> Result:
    chosen = _checked_selection(adapted, solver, answer)
    details = without_secrets(dict(answer.details))
    selected = [variable for variable in chosen if variable < problem.n]
    if adapted.n > problem.n:
        details["auxiliary_variables"] = adapted.n - problem.n
    proved, bound = bool(answer.optimal), answer.bound
    if problem.k is not None and adapted.k is None:
        details["count_before_repair"] = len(selected)
        proved = proved and len(selected) == problem.k
        selected = repair_count(problem, selected)
    energy = problem.hamiltonian.energy_of(selected)

    if answer.energy is not None or bound is not None or proved:
        own = energy if adapted is problem else adapted.hamiltonian.energy_of(chosen)
        slack = CLAIM_TOLERANCE * adapted.hamiltonian.magnitude
        if answer.energy is not None and not abs(answer.energy - own) <= slack:
            details["claim_rejected"] = f"The solver gave its energy as {answer.energy}; it is {own}."
        elif bound is not None and not bound <= energy + slack:
            details["claim_rejected"] = f"The solver's bound {bound} is above the energy {energy}."
        elif proved and own > energy + slack:
            details["claim_rejected"] = "The solver's optimum has auxiliary variables that are wrong."
    if "claim_rejected" in details:
        proved, bound = False, None
    if proved:
        bound = energy
    elif bound is not None:
        bound = min(float(bound), energy) if math.isfinite(bound) else None
    seconds = time.perf_counter() - started
    return Result(tuple(selected), energy, "optimal" if proved else "feasible", bound, seconds, details)


def _checked_selection(problem: Problem, solver: Solver, answer: Answer) -> list[int]:
    who = f"The solver {getattr(solver, 'name', type(solver).__name__)!r}"
    if not isinstance(answer, Answer):
        raise PluginError(f"{who} must return a kofn.Answer; got {type(answer).__name__}.")
    chosen = list(answer.selected)
    in_range = all(
        isinstance(i, int | np.integer) and not isinstance(i, bool) and 0 <= i < problem.n for i in chosen
    )
    if not in_range or len(set(chosen)) != len(chosen):
        raise PluginError(f"{who} must select distinct variables from 0 to {problem.n - 1}; got {chosen}.")
    if problem.k is not None and len(chosen) != problem.k:
        raise PluginError(f"{who} declares that it keeps k = {problem.k}, but selected {len(chosen)}.")
    return sorted(map(int, chosen))
