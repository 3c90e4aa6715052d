"""From what a solver claims to what holds."""

import contextlib
import math
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kofn.errors import Infeasible, PluginError, SolverError
from kofn.model.problem import Answer, Problem, Result, Status
from kofn.model.repair import repair
from kofn.model.scales import is_negligible
from kofn.model.solver import Solver
from kofn.runtime.credentials import without_secrets
from kofn.runtime.threads import Deadline
from kofn.solvers.pools import ranked, with_neighbours, with_repairs

# A solver's own energy may be this far off, relative to the sum of the coefficients' magnitudes.
CLAIM_TOLERANCE = 1e-6
_ROUNDING = 8 * float(np.finfo(float).eps)
_TRACE_ROUNDING = 1e-13
_GRACE_SECONDS = 0.5  # For the repair, and for filling the pool, once the solver has used up the time.


class Call(NamedTuple):
    """One call of a solver.

    Attributes:
        adapted: What it was handed in place of `problem`.
        bounds_hold: Whether a lower bound on `adapted` is one on `problem`.
        size: How many selections are wanted.
        started: When the clock started, by `time.perf_counter`.
        delay: The seconds on that clock before the solver was called.
    """

    problem: Problem
    adapted: Problem
    bounds_hold: bool
    solver: Solver
    size: int
    time_limit: float | None
    started: float
    delay: float

    @property
    def seconds_left(self) -> float:
        limit = math.inf if self.time_limit is None else self.time_limit
        return max(self.started + limit - time.perf_counter(), _GRACE_SECONDS)


def checked_result(call: Call, answer: Answer) -> Result:
    """Repair the selection, recompute the energy, and keep the claims that survive."""
    problem, adapted = call.problem, call.adapted
    chosen = _checked_selection(adapted, call.solver, answer)
    details = without_secrets(dict(answer.details))
    own_choice = tuple(variable for variable in chosen if variable < problem.n)
    if adapted.n > problem.n:
        details["auxiliary_variables"] = adapted.n - problem.n
    if problem.k is not None and adapted.k is None:
        details["count_before_repair"] = len(own_choice)
    if not call.solver.keeps_constraints and (problem.constraints or adapted.k != problem.k):
        details["penalised"] = True
    is_feasible = problem.is_feasible(own_choice)
    if problem.constraints:
        details["feasible_before_repair"] = is_feasible

    others = [_checked_variables(adapted, call.solver, other) for other in answer.pool]
    others = [tuple(variable for variable in other if variable < problem.n) for other in others]
    pool = ranked(problem, [own_choice, *others])
    if not is_feasible and not (pool and adapted is problem):
        repaired = tuple(repair(problem, own_choice, call.seconds_left))
        pool = ranked(problem, [repaired, *(selected for selected, _ in pool[: call.size])])
    is_pool_proved = answer.pool_optimal and adapted is problem and len(pool) == len({own_choice, *others})
    if call.size > 1 and not (is_pool_proved and len(pool) >= call.size):
        given = {selected for selected, _ in pool}
        pool = with_neighbours(problem, pool, call.size, Deadline(call.seconds_left))
        if problem.constraints and not is_pool_proved:
            pool = with_repairs(problem, pool, call.size, call.seconds_left)
        details["pool_neighbours"] = sum(selected not in given for selected, _ in pool)
        if is_pool_proved and details["pool_neighbours"]:
            is_pool_proved = False
            details["claim_rejected"] = "The solver calls the pool complete, but there are more selections."
    selected, energy = pool[0]

    proved, bound = False, None
    if answer.optimal or answer.bound is not None or answer.energy is not None:
        is_same = adapted is problem and selected == chosen
        own = energy if is_same else adapted.hamiltonian.energy_of(chosen)
        proved, bound = _surviving_claims(call, answer, own, energy, details)
    proved &= is_feasible
    if proved:
        bound = energy
    if call.size > 1:
        details["pool_optimal"] = bool(proved and is_pool_proved)
    status: Status = "optimal" if proved else "feasible"
    seconds = time.perf_counter() - call.started
    trace = _checked_trace(call, answer.trace if adapted is problem else (), energy, seconds)
    value = problem.value_of(energy)
    return Result(selected, energy, status, bound, seconds, details, value, pool[: call.size], trace)


def check_none_is_feasible(call: Call) -> None:
    """Look briefly for a selection that refutes the solver's `Infeasible`."""
    try:
        selected = repair(call.problem, [], _GRACE_SECONDS)
    except (Infeasible, SolverError):
        return
    raise PluginError(f"{_name(call.solver)} calls the problem infeasible, but {selected} is feasible.")


def check_some_is_feasible(problem: Problem) -> None:
    """Look briefly for a proof that a solver found no selection because there is none."""
    if problem.constraints:
        with contextlib.suppress(SolverError):
            repair(problem, [], _GRACE_SECONDS)


def _name(solver: Solver) -> str:
    return f"The solver {getattr(solver, 'name', type(solver).__name__)!r}"


def _checked_selection(problem: Problem, solver: Solver, answer: Answer) -> tuple[int, ...]:
    """The answer's variables, sorted. A malformed answer is the plugin's fault."""
    if not isinstance(answer, Answer):
        raise PluginError(f"{_name(solver)} must return a kofn.Answer; got {type(answer).__name__}.")
    if not answer.resolution >= 0:
        raise PluginError(f"{_name(solver)} must state a resolution from 0 up; got {answer.resolution}.")
    chosen = _checked_variables(problem, solver, answer.selected)
    if problem.k is not None and len(chosen) != problem.k:
        raise PluginError(
            f"{_name(solver)} declares that it keeps k = {problem.k}, but selected {len(chosen)}."
        )
    return chosen


def _checked_variables(problem: Problem, solver: Solver, selected: Iterable[int]) -> tuple[int, ...]:
    chosen = list(selected)
    in_range = all(
        isinstance(i, int | np.integer) and not isinstance(i, bool) and 0 <= i < problem.n for i in chosen
    )
    if not in_range or len(set(chosen)) != len(chosen):
        raise PluginError(
            f"{_name(solver)} must select distinct variables from 0 to {problem.n - 1}; got {chosen}."
        )
    return tuple(sorted(map(int, chosen)))


def _surviving_claims(
    call: Call, answer: Answer, own: float, energy: float, details: dict[str, Any]
) -> tuple[bool, float | None]:
    """Whether `energy` is proved, and the bound. `own` is the answer's energy on the adapted problem."""
    hamiltonian, resolution = call.problem.hamiltonian, float(answer.resolution)
    if 0 < resolution < math.inf:
        details["resolution"] = resolution
    if call.adapted is not call.problem:  # Adding a penalty rounds the small coefficients.
        resolution += _ROUNDING * call.adapted.hamiltonian.magnitude
    if fault := _contradiction(call, answer, own, energy if call.bounds_hold else own, resolution):
        details["claim_rejected"] = fault
        return False, None
    if not call.bounds_hold or not (answer.optimal or answer.bound is not None):
        return False, None
    claimed = own if answer.bound is None else min(float(answer.bound), own)
    is_tight = is_negligible(max(energy - claimed, 0.0) + resolution, hamiltonian)
    if answer.optimal and not is_tight and not is_negligible(own - claimed - resolution, hamiltonian):
        details["claim_rejected"] = f"The solver calls {own} optimal, but its bound is {claimed}."
    bound = min(claimed, energy) - resolution
    return bool(answer.optimal) and is_tight, bound if math.isfinite(bound) else None


def _contradiction(call: Call, answer: Answer, own: float, reached: float, resolution: float) -> str | None:
    """What speaks against the answer, whose energy is `own`, when some selection has `reached`."""
    magnitude = call.adapted.hamiltonian.magnitude

    def exceeds_the_energy(claim: float) -> bool:
        excess = claim - reached - resolution - _ROUNDING * magnitude
        # Doubled, or a whole-number step less the rounding would pass for none.
        return math.isnan(claim) or not is_negligible(2 * excess, call.problem.hamiltonian)

    if answer.energy is not None and not abs(answer.energy - own) <= resolution + CLAIM_TOLERANCE * magnitude:
        return f"The solver gave its energy as {answer.energy}; it is {own}."
    if answer.bound is not None and exceeds_the_energy(answer.bound):
        return f"The solver's bound {answer.bound} is above the energy {reached}."
    if answer.optimal and exceeds_the_energy(own):
        return f"The solver calls {own} optimal, but its selection leads to the energy {reached}."
    if answer.optimal and call.adapted.constraints and not call.adapted.is_feasible(answer.selected):
        return "The solver calls a selection optimal that breaks a constraint."
    return None


def _checked_trace(
    call: Call, points: Sequence[tuple[float, float]], energy: float, seconds: float
) -> list[tuple[float, float]]:
    """The points that improve on all before them, up to the first that reaches `energy`."""
    trace: list[tuple[float, float]] = []
    for when, reached in sorted(points):
        rounding = _TRACE_ROUNDING * (abs(reached) + abs(energy))
        on_the_clock = min(call.delay + float(when), seconds)
        if math.isfinite(reached) and abs(reached - energy) <= rounding:
            return [*trace, (on_the_clock, energy)]
        if energy < reached < (trace[-1][1] - rounding if trace else math.inf):
            trace.append((on_the_clock, float(reached)))
    return [*trace, (seconds, energy)]
