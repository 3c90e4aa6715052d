"""From any selection to a near one that is feasible, or to a proof that there is none."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from kofn.errors import Infeasible, SolverError
from kofn.model.constraints import Rows
from kofn.model.penalties import repair_count, slopes_at
from kofn.model.problem import Problem

_LARGEST_WEIGHT = 1e4  # HiGHS's tolerances are absolute, so rows are brought to one scale.
_HIGHS_TOLERANCE = 1e-5
_MOST_NEAR_MISSES = 20
_MOST_NODES = 1000
_SECONDS = 10.0
_LEAST_FLIP_COST = 0.05
_INFEASIBLE = 2  # SciPy's status.


def check_within_reach(problem: Problem) -> None:
    """Raise `Infeasible` if one constraint alone, or with k, rules out every selection."""
    if not problem.constraints:
        return
    rows = problem.rows
    lowest, highest = rows.reach(problem.k)
    out_of_reach = (lowest > rows.upper) | (highest < rows.lower) | (rows.lower > rows.upper)
    if out_of_reach.any():
        row = int(out_of_reach.argmax())
        count = "" if problem.k is None else f" of k = {problem.k}"
        raise Infeasible(
            f"No selection{count} keeps {problem.constraint_name(row)}: its sum runs from "
            f"{lowest[row]:.10g} to {highest[row]:.10g}, and must be {problem.constraints[row].demand}."
        )


def repair(problem: Problem, selected: Iterable[int], seconds: float = _SECONDS) -> list[int]:
    """The feasible selection that the cheapest flips lead to, sorted. HiGHS finds it.

    Raises:
        Infeasible: If there is none.
        SolverError: If none is found within `seconds`, or a fixed amount of work.
    """
    selected = sorted(selected)
    counted = selected if problem.k is None else repair_count(problem, selected)
    if not problem.constraints or problem.is_feasible(counted):
        return counted
    bits = np.isin(np.arange(problem.n), selected)
    signs = 1.0 - 2.0 * bits
    changes = signs * slopes_at(problem.hamiltonian, bits)
    changes /= np.abs(changes).max() or 1
    # Even a flip that lowers the energy costs something: a repair is not to do the solver's work.
    flip_costs = _LEAST_FLIP_COST * (2 + changes) + changes.clip(min=0)
    return _cheapest_feasible(problem, signs * flip_costs, min(seconds, _SECONDS))


def _cheapest_feasible(problem: Problem, costs: np.ndarray, seconds: float) -> list[int]:
    """HiGHS gets a little more room than there is, so it is sure to be right when it finds none."""
    from scipy.optimize import milp

    constraints: list[Any] = [for_highs(problem.rows_with_k)]
    options = {"node_limit": _MOST_NODES, "time_limit": seconds, "mip_rel_gap": 1e-3, "presolve": True}
    for _ in range(_MOST_NEAR_MISSES):
        found = milp(costs, constraints=constraints, integrality=1, bounds=(0, 1), options=dict(options))
        if found.status == _INFEASIBLE and options["presolve"]:
            options["presolve"] = False  # Its presolve is known to lose feasible points now and then.
            continue
        if found.status == _INFEASIBLE:
            raise Infeasible("No selection keeps all of the constraints.")
        if found.x is None:
            break
        bits = found.x > 0.5
        if problem.allows(bits):
            return np.flatnonzero(bits).tolist()
        constraints.append((1.0 - 2.0 * bits, 1.0 - bits.sum(), np.inf))  # Any selection but this one.
    raise SolverError(
        "No selection was found that keeps all the constraints, nor a proof that there is none. "
        "Allow more time, or use a solver that gives proofs."
    )


def for_highs(rows: Rows) -> tuple[Any, np.ndarray, np.ndarray]:
    """The matrix and the bounds. Rows of small whole numbers stay exact, and others are widened."""
    from scipy.sparse import csr_array

    largest = np.zeros(len(rows.lower))
    np.maximum.at(largest, rows.owners, np.abs(rows.weights))
    is_exact = rows.is_whole & (largest <= _LARGEST_WEIGHT)
    scales = np.ones(len(largest))
    scales[~is_exact] = _LARGEST_WEIGHT / largest[~is_exact]
    room = _HIGHS_TOLERANCE * ~is_exact
    lowest, highest = rows.reach()
    lower = np.where(rows.lower <= lowest, -np.inf, scales * rows.lower - room)
    upper = np.where(rows.upper >= highest, np.inf, scales * rows.upper + room)
    entries = (rows.weights * scales[rows.owners], rows.variables, rows.starts)
    return csr_array(entries, shape=(len(largest), rows.n)), lower, upper
