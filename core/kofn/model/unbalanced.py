"""Constraints as mild penalties that need no further variables, for samplers.

A row's penalty is a price on its sum and a square about its bound: the unbalanced penalisation of
Montañez-Barrera et al. (2022). They tune the two by trial. Here the prices are the duals of the linear
programme on the slopes at a feasible selection, and the squares follow the spread of what is left of those.
"""

import contextlib
from dataclasses import replace

import numpy as np

from kofn.errors import SolverError
from kofn.model.constraints import WholeRow, in_whole_numbers
from kofn.model.penalties import slopes_at
from kofn.model.problem import Problem
from kofn.model.repair import for_highs, repair
from kofn.model.slack import Product, multiplied_out

_GREEDY_STEPS = 20
_MARGIN = 2.0
_REPAIR_SECONDS = 1.0


def unbalanced_penalty(problem: Problem) -> Problem:
    """The problem with its k, and with penalties in place of its constraints. Its minimum may break one."""
    return penalised(problem)[0]


def penalised(problem: Problem) -> tuple[Problem, bool]:
    """`unbalanced_penalty`, and whether no feasible selection's energy rose, so that bounds carry over."""
    whole = in_whole_numbers(problem.constraints, problem.rows)
    if not any(row.can_break for row in whole):
        return replace(problem, constraints=()), True
    reference = _greedy(problem)
    with contextlib.suppress(SolverError):  # The sampler may yet find what a short repair does not.
        reference = repair(problem, reference, _REPAIR_SECONDS)
    bits = np.isin(np.arange(problem.n), reference)
    slopes = slopes_at(problem.hamiltonian, bits)
    spread = float(np.median(np.abs(slopes - np.median(slopes))) or np.abs(slopes).max() or 1.0)
    # An equation, or a row with two allowed sums, has a penalty that is 0 on both and needs no price.
    is_narrow = np.array([row.upper - row.lower <= 1 for row in whole])
    is_narrow |= np.array([row.lower == row.upper for row in problem.constraints])
    prices, reduced_slopes = _duals(problem, slopes, is_narrow)
    gains = np.where(bits, reduced_slopes, -reduced_slopes).clip(min=0)

    products, is_relaxation = [], True
    for number, row in enumerate(whole):
        if not row.can_break:
            continue
        weights = row.weights.astype(float)
        square = spread / float((weights**2).mean())  # One typical weight from the bound costs the spread.
        square += _against_attraction(problem, row)
        if is_narrow[number]:
            strength = max(2 * square, _holding_strength(row, gains))
            products.append(Product(row.variables, weights, row.lower, row.upper, strength))
        elif prices[number]:
            # Up to a constant, price (t - bound) + square (t - bound)².
            price = prices[number] / row.scale
            bound = row.upper if price > 0 else row.lower
            products.append(Product(row.variables, weights, bound, bound - price / square, square))
            is_relaxation &= abs(price / square) >= row.upper - row.lower
    energy = problem.hamiltonian + multiplied_out(products, problem.n)
    return replace(problem, hamiltonian=energy, constraints=(), hints={}), is_relaxation


def _against_attraction(problem: Problem, row: WholeRow) -> float:
    """The square that cancels the pairs' pull towards all of a row's variables or none, unless k does."""
    pairs = problem.hamiltonian.arrays("binary").get(2)
    if pairs is None or problem.k is not None or len(row.variables) < problem.n / 4:
        return 0.0
    direction = np.zeros(problem.n)
    direction[row.variables] = np.sign(row.weights)
    curvature = float((pairs.coefficients * direction[pairs.indices].prod(axis=1)).sum())
    return _MARGIN * max(-curvature, 0.0) / float(np.abs(row.weights).sum()) ** 2


def _holding_strength(row: WholeRow, gains: np.ndarray) -> float:
    """Enough that no flip of a typical weight gains by breaking the row."""
    step = float(np.sqrt((row.weights.astype(float) ** 2).mean()))
    return _MARGIN * float(gains[row.variables].max()) / (step * (step + row.upper - row.lower))


def _greedy(problem: Problem) -> list[int]:
    """Add what lowers the energy most, a few at a time, and pass over what takes a row further out."""
    rows, bits = problem.rows, np.zeros(problem.n, bool)
    owners, most = rows.owners, problem.n if problem.k is None else problem.k
    while bits.sum() < most:
        slopes = slopes_at(problem.hamiltonian, bits)
        added = 0
        for _ in range(1 + min(most - bits.sum() - 1, bits.sum() // _GREEDY_STEPS)):
            after = rows.totals(bits)[owners] + rows.weights
            harms = np.where(rows.weights > 0, after > rows.upper[owners], after < rows.lower[owners])
            is_open = ~bits & (np.bincount(rows.variables, harms, problem.n) == 0)
            best = np.where(is_open, slopes, np.inf).argmin()
            if is_open[best] and (slopes[best] < 0 or problem.k is not None):
                bits[best] = True
                added += 1
        if not added:
            break
    return np.flatnonzero(bits).tolist()


def _duals(problem: Problem, slopes: np.ndarray, is_narrow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a unit of each wide row's sum is worth, and the slopes with those prices and k's added."""
    from scipy.optimize import linprog
    from scipy.sparse import vstack

    rows = problem.rows_with_k
    matrix, lower, upper = for_highs(rows)
    limits = np.r_[upper, -lower]
    is_limited, unit = np.isfinite(limits), np.abs(slopes).max() or 1.0
    found = linprog(
        slopes / unit, vstack([matrix, -matrix]).tocsr()[is_limited], limits[is_limited], bounds=(0, 1)
    )
    duals = np.zeros(len(limits))
    if found.success:
        duals[is_limited] = -unit * found.ineqlin.marginals
    prices = duals[: len(upper)] - duals[len(upper) :]
    prices[: len(is_narrow)] *= ~is_narrow
    sizes = np.bincount(rows.owners, np.abs(rows.weights), len(upper))
    scales = abs(matrix).sum(axis=1) / np.where(sizes > 0, sizes, 1)
    return prices * scales, slopes + matrix.T @ prices
