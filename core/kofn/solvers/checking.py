"""From what a solver claims to what holds."""

import math
import time

import numpy as np

from kofn.errors import PluginError
from kofn.model.problem import Answer, Problem, Result, Status
from kofn.model.scales import is_negligible
from kofn.model.solver import Solver
from kofn.runtime.credentials import without_secrets
from kofn.solvers.repair import repair

# A solver's own energy may be this far off, relative to the sum of the coefficients' magnitudes.
CLAIM_TOLERANCE = 1e-6
_ROUNDING = 8 * float(np.finfo(float).eps)


def checked_selection(problem: Problem, solver: Solver, answer: Answer) -> list[int]:
    """The answer's variables, sorted. A malformed answer is the plugin's fault."""
    who = f"The solver {getattr(solver, 'name', type(solver).__name__)!r}"
    if not isinstance(answer, Answer):
        raise PluginError(f"{who} must return a kofn.Answer; got {type(answer).__name__}.")
    if not answer.resolution >= 0:
        raise PluginError(f"{who} must state a resolution from 0 up; got {answer.resolution}.")
    chosen = list(answer.selected)
    in_range = all(
        isinstance(i, int | np.integer) and not isinstance(i, bool) and 0 <= i < problem.n for i in chosen
    )
    if not in_range or len(set(chosen)) != len(chosen):
        raise PluginError(f"{who} must select distinct variables from 0 to {problem.n - 1}; got {chosen}.")
    if problem.k is not None and len(chosen) != problem.k:
        raise PluginError(f"{who} declares that it keeps k = {problem.k}, but selected {len(chosen)}.")
    return sorted(map(int, chosen))


def checked_result(
    problem: Problem, adapted: Problem, solver: Solver, answer: Answer, started: float, size: int = 1
) -> Result:
    """Repair the count, recompute the energy, and keep the claims that survive."""
    chosen = checked_selection(adapted, solver, answer)
    details = without_secrets(dict(answer.details))
    selected = [variable for variable in chosen if variable < problem.n]
    if adapted.n > problem.n:
        details["auxiliary_variables"] = adapted.n - problem.n
    is_repaired = not problem.is_feasible(selected)
    if problem.k is not None and adapted.k is None:
        details["count_before_repair"] = len(selected)
    if is_repaired:
        selected = repair(problem, selected)
        details["repaired"] = True
    energy = problem.hamiltonian.energy_of(selected)

    proved, bound = False, None
    if answer.optimal or answer.bound is not None or answer.energy is not None:
        own = energy if adapted is problem else adapted.hamiltonian.energy_of(chosen)
        resolution = float(answer.resolution)
        if adapted is not problem:  # Adding a penalty rounds the small coefficients.
            resolution += _ROUNDING * adapted.hamiltonian.magnitude
        if fault := _contradiction(problem, adapted, answer, own, energy, resolution):
            details["claim_rejected"] = fault
        elif answer.optimal or answer.bound is not None:
            claimed = own if answer.bound is None else min(float(answer.bound), own)
            bound = min(claimed, energy) - resolution
            is_tight = is_negligible(max(energy - claimed, 0.0) + resolution, problem.hamiltonian)
            proved = bool(answer.optimal) and is_tight and not is_repaired
            if (
                answer.optimal
                and not is_tight
                and not is_negligible(own - claimed - resolution, problem.hamiltonian)
            ):
                details["claim_rejected"] = f"The solver calls {own} optimal, but its bound is {claimed}."
        if 0 < answer.resolution < math.inf:
            details["resolution"] = float(answer.resolution)
    if proved:
        bound = energy
    elif bound is not None and not math.isfinite(bound):
        bound = None
    status: Status = "optimal" if proved else "feasible"
    seconds = time.perf_counter() - started
    others = {tuple(sorted(int(i) for i in other if i < problem.n)) for other in answer.pool}
    others = {other for other in others - {tuple(selected)} if problem.is_feasible(other)}
    ranked = sorted((problem.hamiltonian.energy_of(other), other) for other in others)
    pool = [(tuple(selected), energy), *((other, its_energy) for its_energy, other in ranked)][:size]
    if size > 1:
        details["pool_optimal"] = proved and bool(answer.pool_optimal) and adapted is problem
    trace: list[tuple[float, float]] = []
    for when, reached in sorted(answer.trace if adapted is problem else ()):
        if reached >= energy and (not trace or reached < trace[-1][1]):
            trace.append((when, reached))
    if not trace or trace[-1][1] > energy:
        trace.append((seconds, energy))
    value = problem.value_of(energy)
    return Result(tuple(selected), energy, status, bound, seconds, details, value, pool, trace)


def _contradiction(
    problem: Problem, adapted: Problem, answer: Answer, own: float, energy: float, resolution: float
) -> str | None:
    """What the two recomputed energies say against the answer: `own` on `adapted`, `energy` on `problem`."""
    magnitude = adapted.hamiltonian.magnitude

    def exceeds_the_energy(claim: float) -> bool:
        excess = claim - energy - resolution - _ROUNDING * magnitude
        return math.isnan(claim) or not is_negligible(excess, problem.hamiltonian)

    if answer.energy is not None and not abs(answer.energy - own) <= resolution + CLAIM_TOLERANCE * magnitude:
        return f"The solver gave its energy as {answer.energy}; it is {own}."
    if answer.bound is not None and exceeds_the_energy(answer.bound):
        return f"The solver's bound {answer.bound} is above the energy {energy}."
    if answer.optimal and exceeds_the_energy(own):
        return f"The solver calls {own} optimal, but its selection leads to the energy {energy}."
    return None
