"""The polynomial that Gurobi sees: without idle terms, centred, and scaled to suit its tolerances."""

import math
from dataclasses import dataclass

import numpy as np

import kofn

MAX_TERMS = 1_000_000
# Gurobi's tolerances are absolute, so the largest coefficient is always brought to this.
LARGEST = 1e4


@dataclass(frozen=True)
class Polynomial:
    """On every selection that is allowed, the energy is `offset` plus `unit` times these terms."""

    n: int
    k: int | None
    by_order: dict[int, kofn.Terms]
    offset: float
    unit: float

    def is_dense(self, order: int) -> bool:
        return order in self.by_order and 2 * len(self.by_order[order].indices) >= math.comb(self.n, order)

    @property
    def products(self) -> int:
        """The number of terms of order 2 and above."""
        return sum(len(terms.coefficients) for order, terms in self.by_order.items() if order > 1)


def conditioned(problem: kofn.Problem, centre: bool) -> Polynomial:
    n, k = problem.n, problem.k
    counts = problem.hamiltonian.count_terms()
    if (total := sum(counts.values())) > MAX_TERMS:
        raise kofn.LimitError(
            f"gurobi takes up to {MAX_TERMS:,} terms; got {total:,}. Sparsify the problem, or use tabu."
        )
    if centre and (top := problem.hamiltonian.order) and 2 * counts[top] >= math.comb(n, top):
        problem = kofn.centred(problem)
    every = problem.hamiltonian.arrays("binary")
    by_order = {order: terms for order, terms in every.items() if 1 <= order <= (k or n)}
    offset = problem.hamiltonian.offset
    unit = max((float(np.abs(terms.coefficients).max()) for terms in by_order.values()), default=1) / LARGEST
    scaled = {order: kofn.Terms(indices, weights / unit) for order, (indices, weights) in by_order.items()}
    return Polynomial(n, k, scaled, offset, unit)
