"""From any selection to a near one that is feasible."""

import numpy as np

from kofn.errors import Infeasible, SolverError
from kofn.model.penalties import repair_count
from kofn.model.problem import Problem


def repair(problem: Problem, selected: list[int]) -> list[int]:
    """A feasible selection near `selected`, sorted."""
    if problem.k is not None:
        selected = repair_count(problem, selected)
    if problem.is_feasible(selected):
        return selected
    from scipy.optimize import Bounds, LinearConstraint, milp

    rows = problem.rows
    constraints = [LinearConstraint(rows.dense(), rows.lower, rows.upper)]
    if problem.k is not None:
        constraints.append(LinearConstraint(np.ones(problem.n), problem.k, problem.k))
    distance = 1.0 - 2.0 * np.isin(np.arange(problem.n), selected)
    found = milp(distance, constraints=constraints, integrality=1, bounds=Bounds(0, 1))
    if found.status == 2:
        raise Infeasible("No selection keeps all the constraints.")
    if found.x is None or not problem.is_feasible(selected := np.flatnonzero(found.x > 0.5).tolist()):
        raise SolverError("No selection that keeps all the constraints was found.")
    return selected
