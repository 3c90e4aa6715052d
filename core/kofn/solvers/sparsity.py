"""What a sparsifier kept, and what that did to the optimum and to the work of proving it."""

from dataclasses import dataclass

import numpy as np

from kofn.errors import InputError
from kofn.model.problem import Problem, Result
from kofn.model.solver import Solver
from kofn.model.terms import Form, Terms
from kofn.solvers.auto import Auto
from kofn.solvers.solving import solve

_ROUNDING = 1e-12


@dataclass(frozen=True)
class OrderKept:
    """The terms of one order.

    Attributes:
        weight_kept: The share of the original magnitudes that lies on terms which are still there.
    """

    order: int
    terms_before: int
    terms_after: int
    weight_kept: float


@dataclass(frozen=True)
class SparsitySummary:
    """A sparsified problem beside its original, as `sparsity_summary` returns it.

    Attributes:
        orders: What is left of each order's terms.
        form: The form in which terms are counted: the one that the sparsifier worked in.
        energy_lost: On the original, the energy of the sparsified problem's answer less that of its own.
        optimum_moved: Whether that is more than rounding. None unless both answers were proved.
        before: The solver's result on the original.
        after: Its result on the sparsified problem.

    Example:
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1): -1.0, (1, 2): 3.0, (2,): -0.5}), k=2)
        >>> summary = sparsity_summary(problem, kofn.sparsify(problem, keep=1))
        >>> summary.optimum_moved, summary.energy_lost
        (True, 0.5)
    """

    form: Form
    orders: tuple[OrderKept, ...]
    energy_lost: float
    optimum_moved: bool | None
    before: Result
    after: Result

    @property
    def work(self) -> tuple[float | None, float | None]:
        """Before and after, in the solver's own unit; None from a solver that does not count it."""
        return self.before.details.get("work"), self.after.details.get("work")


def sparsity_summary(
    problem: Problem,
    sparse: Problem,
    solver: str | Solver = "auto",
    *,
    time_limit: float | None = None,
    seed: int | None = 0,
) -> SparsitySummary:
    """Compare `problem` with what any sparsifier made of it, by solving both.

    Args:
        problem: The original.
        sparse: What `kofn.sparsify` returned.
        solver: One that proves optima. `auto` is `exact` within a fixed amount of work.
        time_limit: Seconds for each of the two problems.
        seed: The solver's.

    Raises:
        InputError: If the two problems differ in n or k.

    Example:
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1): -3.0, (1, 2): -1.0}), k=2)
        >>> summary = sparsity_summary(problem, kofn.sparsify(problem, keep=1))
        >>> summary.orders[0].weight_kept, summary.optimum_moved
        (0.75, False)
    """
    both_problems = isinstance(problem, Problem) and isinstance(sparse, Problem)
    if not both_problems or (problem.n, problem.k) != (sparse.n, sparse.k):
        raise InputError(f"A summary needs two problems with the same n and k; got {problem} and {sparse}.")
    form = sparse.hamiltonian.form
    whole, left = problem.hamiltonian.arrays(form), sparse.hamiltonian.arrays(form)
    orders = [_kept(order, whole.get(order), left.get(order)) for order in sorted({*whole, *left} - {0})]
    if solver == "auto":  # Tabulating costs the same with any terms, and persisting would blur the work.
        solver = Auto(persist=False, tabulate=0)
    before, after = (solve(one, solver, time_limit=time_limit, seed=seed) for one in (problem, sparse))
    lost = problem.hamiltonian.energy_of(after.selected) - before.energy
    if abs(lost) <= _ROUNDING * problem.hamiltonian.magnitude:
        lost = 0.0
    moved = lost > 0 if before.status == after.status == "optimal" else None
    return SparsitySummary(form, tuple(orders), lost, moved, before, after)


def _kept(order: int, whole: Terms | None, left: Terms | None) -> OrderKept:
    before, after = (0 if terms is None else len(terms.coefficients) for terms in (whole, left))
    if whole is None or left is None:
        return OrderKept(order, before, after, float(whole is None))
    rows = [np.ascontiguousarray(terms.indices, np.int32).view(f"V{4 * order}") for terms in (whole, left)]
    magnitudes = np.abs(whole.coefficients)
    survives = np.isin(rows[0].ravel(), rows[1].ravel(), assume_unique=True)
    return OrderKept(order, before, after, float(magnitudes[survives].sum() / magnitudes.sum()))
