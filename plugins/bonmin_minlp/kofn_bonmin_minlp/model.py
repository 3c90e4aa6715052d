"""The polynomial as a Pyomo model, written once in AMPL's .nl format for all the starts."""

import io
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import kofn

MAX_TERMS = 350_000
_LARGEST = 100  # Bonmin's tolerances are absolute, so the energy and each row are brought to this scale.


@dataclass(frozen=True)
class Model:
    """The text of an .nl file, and which of the problem's variables each of its columns is."""

    text: str
    variables: list[int]

    def starting_at(self, point: np.ndarray) -> str:
        values = "".join(
            f"{column} {value!r}\n" for column, value in enumerate(point[self.variables].tolist())
        )
        return f"{self.text}x{len(self.variables)}\n{values}"


def conditioned(problem: kofn.Problem, centre: bool) -> list[kofn.Terms]:
    """The terms that tell selections apart, scaled to suit Bonmin's absolute tolerances."""
    counts = problem.hamiltonian.count_terms()
    if (total := sum(counts.values())) > MAX_TERMS:
        raise kofn.LimitError(
            f"bonmin takes up to {MAX_TERMS:,} terms; got {total:,}. Sparsify the problem, or use tabu."
        )
    order = problem.hamiltonian.order
    if centre and 2 * counts.get(order, 0) >= math.comb(problem.n, order):
        problem = kofn.centred(problem)
    by_order = problem.hamiltonian.arrays("binary")
    blocks = [terms for order, terms in by_order.items() if 1 <= order <= (problem.k or problem.n)]
    unit = max((float(np.abs(terms.coefficients).max()) for terms in blocks), default=1.0) / _LARGEST
    return [kofn.Terms(indices, weights / unit) for indices, weights in blocks]


def write_model(problem: kofn.Problem, blocks: list[kofn.Terms], deadline: kofn.Deadline) -> Model:
    import pyomo.environ as pyo
    from pyomo.core.expr import LinearExpression
    from pyomo.repn.plugins.nl_writer import NLWriter

    n, k = problem.n, problem.k
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(n), domain=pyo.Binary)
    x = list(model.x.values())
    products: list[Any] = []
    for indices, weights in blocks:
        # Terms that differ only in their last variable share the rest, which makes Bonmin four times faster.
        rows = zip(indices.tolist(), weights.tolist(), strict=True)
        for head, group in itertools.groupby(rows, key=lambda row: row[0][:-1]):
            if deadline.check():
                raise kofn.SolverError(
                    "The time limit ran out while building Bonmin's model. Allow more time."
                )
            tail = LinearExpression([weight * x[term[-1]] for term, weight in group])
            products.append(pyo.prod([*(x[variable] for variable in head), tail]))
    model.energy = pyo.Objective(expr=pyo.quicksum(products))
    # Without a k this row restricts nothing, but it keeps every variable in the file.
    model.count = pyo.Constraint(expr=pyo.quicksum(x) <= n if k is None else pyo.quicksum(x) == k)
    model.rows = pyo.ConstraintList()
    for row in problem.constraints:
        if row.coefficients:
            unit = max(map(abs, row.coefficients.values())) / _LARGEST
            total = LinearExpression([weight / unit * x[i] for i, weight in row.coefficients.items()])
            lower, upper = (None if bound is None else bound / unit for bound in (row.lower, row.upper))
            if lower is not None or upper is not None:
                model.rows.add(total == lower if lower == upper else (lower, total, upper))
    written = NLWriter().write(model, text := io.StringIO(), linear_presolve=False)
    return Model(text.getvalue(), [variable.index() for variable in written.variables])
