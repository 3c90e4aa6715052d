"""HiGHS, through SciPy, on the textbook linearisation."""

import math
from typing import Any

import numpy as np
from pydantic import PositiveInt

import kofn

MAX_TERMS = 20_000
_LARGEST_COST = 1e4  # HiGHS's tolerances are absolute, so every problem is brought to one scale.
_RESOLUTION = 1e-5  # On that scale, costs this close may be equal to it.


class Highs(kofn.Solver):
    """Branch and bound by HiGHS, with a variable for each product."""

    name = "highs"
    keeps_constraints = True

    def __init__(self, nodes: PositiveInt = 2000) -> None:
        self.nodes = nodes

    def default_pool_size(self) -> int | None:
        return 14

    def prepare(self, problem: kofn.Problem) -> None:
        if (terms := sum(problem.hamiltonian.count_terms().values())) > MAX_TERMS:
            raise kofn.LimitError(f"highs takes {MAX_TERMS:,} terms; got {terms:,}. Sparsify, or use tabu.")
        _milp([1.0])

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        costs, constraints = _linearised(problem)
        unit = np.abs(costs).max() / _LARGEST_COST or 1.0
        limits = {"node_limit": self.nodes, "time_limit": math.inf if time_limit is None else time_limit}
        found = _milp(
            costs / unit,
            constraints=constraints,
            bounds=(0, 1),
            integrality=np.arange(len(costs)) < problem.n,
            options=limits | {"mip_rel_gap": 0},
        )
        if found.x is None:
            raise kofn.SolverError(f"HiGHS found no selection. {found.message}")
        selected = np.flatnonzero(found.x[: problem.n] > 0.5).tolist()
        energy, offset = problem.hamiltonian.energy_of(selected), problem.hamiltonian.offset
        resolution = unit * _RESOLUTION
        bound = min(offset + unit * found.mip_dual_bound, energy)
        return kofn.Answer(
            selected,
            optimal=found.success and energy - bound <= resolution,  # A bit of 0.999999 can fool it.
            bound=bound,
            resolution=resolution,
            details={"nodes": found.mip_node_count, "stopped_by_clock": "Time limit" in found.message},
        )


def _linearised(problem: kofn.Problem) -> tuple[np.ndarray, Any]:
    """Costs, and rows as (matrix, lower, upper). Columns are the n bits, then the products."""
    from scipy.sparse import dok_array

    n, terms = problem.n, problem.hamiltonian.binary_terms()
    products = [term for term in terms if len(term) > 1]
    costs = np.array([terms.get(term, 0.0) for term in [*((i,) for i in range(n)), *products]])
    count = (0, n) if problem.k is None else (problem.k, problem.k)
    rows: list[tuple[dict[int, float], float, float]] = [(dict.fromkeys(range(n), 1), *count)]
    for given, lower, upper in zip(problem.constraints, problem.rows.lower, problem.rows.upper, strict=True):
        unit = max(map(abs, given.coefficients.values()), default=1.0) / _LARGEST_COST
        scaled = {variable: weight / unit for variable, weight in given.coefficients.items()}
        rows.append((scaled, lower / unit, upper / unit))
    for column, term in enumerate(products, n):
        if costs[column] < 0:  # A reward needs every bit.
            rows += [({column: 1, bit: -1}, -np.inf, 0) for bit in term]
        else:  # A cost is due once every bit is set.
            rows.append(({**dict.fromkeys(term, 1), column: -1}, -np.inf, len(term) - 1))
    entries, lowers, uppers = zip(*rows, strict=True)
    matrix = dok_array((len(rows), len(costs)))
    for row, weights in enumerate(entries):
        for column, weight in weights.items():
            matrix[row, column] = weight
    return costs, (matrix.tocsr(), lowers, uppers)


def _milp(costs: Any, **model: Any) -> Any:
    """SciPy's call is deaf to Ctrl-C, so it runs in a worker process, which joblib ends on Ctrl-C."""
    from joblib import Parallel, delayed
    from scipy.optimize import milp

    return Parallel(n_jobs=2, max_nbytes=None)([delayed(milp)(costs, **model)])[0]
