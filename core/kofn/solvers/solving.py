"""Runs any solver: adapts the problem to it, then checks, times and rescores its answer."""

import numbers
import time
from typing import Any

from kofn.errors import Infeasible, InputError
from kofn.model.problem import Problem, Result
from kofn.model.solver import Solver
from kofn.runtime.checks import checked_seed, whole_number
from kofn.solvers.adapting import adapt, make_solver
from kofn.solvers.checking import checked_result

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
        problem: What to minimise, with or without a k.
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
    pool = whole_number("pool", pool, 1)
    if problem.n == 0 or problem.k in (0, problem.n):
        only = tuple(range(problem.k or 0))
        if not problem.is_feasible(only):
            raise Infeasible("No selection keeps all the constraints.")
        energy = problem.hamiltonian.energy_of(only)
        value = problem.value_of(energy)
        details = {"only_choice": True}
        return Result(only, energy, "optimal", energy, 0.0, details, value, [(only, energy)], [(0.0, energy)])

    result, proved_off_k = _attempt(problem, made, time_limit, seed, pool, 0.0, sufficient=False)
    # An optimum of the mild penalty that has k bits set is an optimum of the problem. With another count,
    # a solver that gives proofs needs the penalty that is sure to hold k.
    if proved_off_k and made.count_penalty is None:
        return _attempt(problem, made, time_limit, seed, pool, result.seconds, sufficient=True)[0]
    return result


def _attempt(
    problem: Problem,
    solver: Solver,
    time_limit: float | None,
    seed: int,
    pool: int,
    spent: float,
    *,
    sufficient: bool,
) -> tuple[Result, bool]:
    """The result, and whether the solver proved an optimum that has the wrong count."""
    started = time.perf_counter()
    adapted = adapt(problem, solver, sufficient=sufficient)
    spent += time.perf_counter() - started
    solver.prepare(adapted)
    started = time.perf_counter() - spent
    remaining = None if time_limit is None else max(time_limit - spent, time_limit / 10)
    if pool == 1:
        answer = solver.solve(adapted, time_limit=remaining, seed=seed)
    else:
        answer = solver.solve_pool(adapted, pool, time_limit=remaining, seed=seed)
    result = checked_result(problem, adapted, solver, answer, started, pool)
    missed_k = adapted.k != problem.k and result.details["count_before_repair"] != problem.k
    return result, bool(answer.optimal) and missed_k


def checked_time_limit(time_limit: Any) -> float | None:
    if time_limit is None:
        return None
    if not isinstance(time_limit, numbers.Real) or not float(time_limit) >= 0:
        raise InputError(f"time_limit must be a number of seconds, or None; got {time_limit!r}.")
    return None if float(time_limit) > _LONGEST_SECONDS else float(time_limit)
