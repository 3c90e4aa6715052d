"""Runs any solver: adapts the problem to it, then checks, times and rescores its answer."""

import numbers
import time
from dataclasses import replace
from typing import Any

from kofn.errors import Infeasible, InputError, LimitError, SolverError
from kofn.model.problem import Answer, Problem, Result
from kofn.model.repair import check_within_reach
from kofn.model.solver import Solver
from kofn.runtime.checks import checked_seed, whole_number
from kofn.solvers.adapting import exactly_adapted, make_solver, mildly_adapted
from kofn.solvers.checking import Call, check_none_is_feasible, check_some_is_feasible, checked_result
from kofn.solvers.pools import MAX_POOL

_LONGEST_SECONDS = 1e9


def solve(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    time_limit: float | None = None,
    seed: int | None = 0,
    pool: int = 1,
    **options: Any,
) -> Result:
    """Minimise `problem`.

    Args:
        problem: What to minimise, with or without a k and constraints.
        solver: The name of an installed solver, or one already made.
        time_limit: Seconds after which the best selection so far is returned.
        seed: The same seed gives the same answer on any number of threads, unless the clock stops it.
        pool: How many of the best distinct selections to return in `Result.pool`.
        **options: The solver's own options. The core's solvers take `target`, an energy to stop at, and
            `start`, a selection to begin from. One that gets k as a penalty takes `count_penalty`.

    Returns:
        The selection, with its energy recomputed and the solver's claims checked.

    Raises:
        Infeasible: If it is proved that no selection keeps the constraints.
        InputError: If an option is unknown or has a wrong value.
        LimitError: If the problem is past the solver's limits.
        PluginError: If the solver is not installed, or breaks its contract.
        SolverError: If it ends without a selection.

    Example:
        >>> energy = kofn.Hamiltonian.from_binary({(0,): -1.0, (1,): -2.0, (0, 1): 4.0, (2,): 0.5})
        >>> result = kofn.solve(kofn.Problem(energy, k=2))
        >>> result.selected, result.energy, result.status
        ((1, 2), -1.5, 'optimal')
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve needs a kofn.Problem; got {type(problem).__name__}.")
    made = make_solver(solver, options)
    time_limit, seed = checked_time_limit(time_limit), checked_seed(seed)
    size = whole_number("pool", pool, 1, MAX_POOL)
    check_within_reach(problem)
    if problem.n == 0 or problem.k in (0, problem.n):
        return _only_choice(problem, size)

    def attempt(adapted: Problem, bounds_hold: bool, spent: float) -> tuple[Result, Answer]:
        made.prepare(adapted)
        call = Call(problem, adapted, bounds_hold, made, size, time_limit, time.perf_counter() - spent, spent)
        remaining = None if time_limit is None else max(time_limit - spent, time_limit / 10)
        try:
            if size == 1:
                answer = made.solve(adapted, time_limit=remaining, seed=seed)
            else:
                answer = made.solve_pool(adapted, size, time_limit=remaining, seed=seed)
        except Infeasible:
            check_none_is_feasible(call)
            raise
        except SolverError:
            check_some_is_feasible(problem)
            raise
        return checked_result(call, answer), answer

    started = time.perf_counter()
    adapted, bounds_hold = mildly_adapted(problem, made)
    result, answer = attempt(adapted, bounds_hold, time.perf_counter() - started)
    # The optimum under mild penalties may be none of the problem's. A solver that gives proofs then gets
    # penalties that are sure to hold.
    missed_k = adapted.k != problem.k and result.details["count_before_repair"] != problem.k
    missed_rows = bool(problem.constraints) and result.status != "optimal"
    is_worth_it = answer.optimal and (missed_k or missed_rows) and not made.keeps_constraints
    if is_worth_it and made.count_penalty is None and (exact := exactly_adapted(problem, made)):
        try:
            second = attempt(exact, True, result.seconds)[0]
        except (LimitError, SolverError):  # The first answer still stands.
            return result
        if second.status == "optimal" or second.energy <= result.energy:
            return second
        return replace(result, seconds=second.seconds)
    return result


def _only_choice(problem: Problem, size: int) -> Result:
    only = tuple(range(problem.k or 0))
    energy = problem.hamiltonian.energy_of(only)
    details = {"only_choice": True}
    if size > 1:
        details["pool_optimal"] = True
    value = problem.value_of(energy)
    return Result(only, energy, "optimal", energy, 0.0, details, value, [(only, energy)], [(0.0, energy)])


def checked_time_limit(time_limit: Any) -> float | None:
    if time_limit is None:
        return None
    if not isinstance(time_limit, numbers.Real) or not float(time_limit) >= 0:
        raise InputError(f"time_limit must be a number of seconds, or None; got {time_limit!r}.")
    return None if float(time_limit) > _LONGEST_SECONDS else float(time_limit)
