"""Constraints as exact penalties, with slack bits for the inequalities (Lucas 2014)."""

from typing import NamedTuple

import numpy as np

from kofn.errors import LimitError
from kofn.model.constraints import WholeRow, in_whole_numbers
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.terms import MAX_TERMS, Terms, all_subsets, constant

# A row's sum is squared, and must leave a double some digits for the energy.
MAX_ROW_SUM = 1_000_000


class Product(NamedTuple):
    """The penalty strength (t - first) (t - second), where t = Σ weights[i] x[variables[i]]."""

    variables: np.ndarray
    weights: np.ndarray
    first: float
    second: float
    strength: float


def multiplied_out(products: list[Product], n: int) -> Hamiltonian:
    """The sum of these penalties, on n variables."""
    size = sum(len(product.variables) ** 2 // 2 for product in products)
    if size > MAX_TERMS:
        raise LimitError(
            f"As penalties, the constraints make {size:,} terms; the limit is {MAX_TERMS:,}. "
            "Use a solver that keeps constraints, such as tabu."
        )
    blocks = []
    for variables, weights, first, second, strength in products:
        pairs = all_subsets(len(variables), 2)
        blocks.append(constant(strength * first * second))
        blocks.append(Terms(variables[:, None], strength * weights * (weights - first - second)))
        blocks.append(Terms(variables[pairs], 2 * strength * weights[pairs].prod(axis=1)))
    return Hamiltonian(n, blocks)


def slack_penalty(problem: Problem, strength: float) -> Hamiltonian:
    """What to add in place of the constraints, with slack bits after the problem's variables.

    Its minimum over those is 0 for a selection that keeps the constraints, and otherwise `strength` or more.

    Raises:
        LimitError: If a constraint's weights have too many digits.
    """
    products, n = [], problem.n
    for number, row in enumerate(in_whole_numbers(problem.constraints, problem.rows)):
        if row.can_break and np.abs(row.weights).sum() > MAX_ROW_SUM:
            raise LimitError(
                f"An exact penalty needs weights that scale to whole numbers with a sum up to "
                f"{MAX_ROW_SUM:,}, and those of {problem.constraint_name(number)} do not. Round them."
            )
        if row.can_break:
            steps = _slack_steps(row)
            variables = np.r_[row.variables, n : n + len(steps)].astype(np.int32)
            weights = np.r_[row.weights, steps].astype(float)
            products.append(Product(variables, weights, max(row.lower, row.upper - 1), row.upper, strength))
            n += len(steps)
    return multiplied_out(products, n)


def _slack_steps(row: WholeRow) -> list[int]:
    """Numbers whose sums fill any allowed total up to one of the two highest, which both cost nothing."""
    steps: list[int] = []
    while (missing := row.upper - row.lower - 1 - sum(steps)) > 0:
        steps.append(min(2 << len(steps), missing))
    return steps
