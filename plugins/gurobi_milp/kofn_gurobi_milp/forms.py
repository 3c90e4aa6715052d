"""Four ways to write a polynomial as a mixed-integer program."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

import kofn
from kofn_gurobi_milp.polynomial import LARGEST, Polynomial
from kofn_gurobi_milp.program import Program, Row, Subset

MAX_CONVEX_VARIABLES = 1400  # The form is dense, and so many have a million pairs.
_CONVEXITY_MARGIN = 1e-6

Split = tuple[np.ndarray, np.ndarray, np.ndarray]  # The heads, tails and weights of some terms.


def hull(polynomial: Polynomial, cuts: bool) -> Program:
    """A variable for each term, held by the side of its convex hull that its sign pushes against."""
    program = _start("hull", polynomial, cuts and polynomial.is_dense(3))
    for order, (indices, weights) in polynomial.by_order.items():
        if order > 1:
            program.add_costs(program.columns(indices), weights)
    for subset, column in program.auxiliaries():
        if program.costs[column] < 0:
            program.cap(subset, column)
        elif program.costs[column] > 0:
            program.floor(subset, column)
    if cuts:
        program.add_cuts()
    return program


def quadratic(polynomial: Polynomial, cuts: bool) -> Program:
    """Each term is a product of two variables, which stand for its halves and are held by their hulls."""
    program = _start("quadratic", polynomial, False)
    for order, terms in polynomial.by_order.items():
        if order > 1:
            heads, tails, weights = _halves(terms)
            program.pair_costs.append((program.columns(heads), program.columns(tails), weights))
    for subset, column in program.auxiliaries():
        program.cap(subset, column)
        program.floor(subset, column)
    if cuts:
        program.add_cuts()
    return program


def compact(polynomial: Polynomial, cuts: bool) -> Program:
    """Glover's form: the terms that share a head take one slack and one row between them."""
    program = _start("compact", polynomial, cuts and polynomial.is_dense(3))
    parts = []
    for order, terms in reversed(polynomial.by_order.items()):
        if order == 1:
            continue
        if order == 2 and len(program.products) == polynomial.n + math.comb(polynomial.n, 2):
            program.add_costs(program.columns(terms.indices), terms.coefficients)
            continue
        for heads, tails, weights in _splits(terms):
            parts.append((program.columns(heads), program.columns(tails), weights))
    held = program.add_cuts() if cuts else 1
    loose = [(subset, column) for subset, column in program.auxiliaries() if len(subset) > held]
    program.cap_together(loose)
    for subset, column in loose:
        program.floor(subset, column)
    if parts:
        _add_slacks(program, *(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    return program


def convex(polynomial: Polynomial, cuts: bool) -> Program:
    """A quadratic, plus the least multiple of sum(x² - x) that makes it convex where the bits sum to k.

    This is the simplest convex reformulation of Billionnet, Elloumi and Plateau (2009).
    """
    n, k, order = polynomial.n, polynomial.k, max(polynomial.by_order, default=0)
    if order > 2:
        raise kofn.InputError(f"form=convex takes terms up to order 2; got order {order}. Use form=auto.")
    if n > MAX_CONVEX_VARIABLES:
        raise kofn.LimitError(f"form=convex takes up to {MAX_CONVEX_VARIABLES:,} variables; got {n:,}.")
    program = _start("convex", polynomial, False)
    matrix, linear = np.zeros((n, n)), np.zeros(n)
    if order == 2:
        (first, second), weights = polynomial.by_order[2].indices.T, polynomial.by_order[2].coefficients
        matrix[first, second] = matrix[second, first] = weights / 2
    if k is not None:
        # With a k, terms a_i x_i x_j over all j are linear. Without them the matrix is flat along the count.
        effects = matrix.mean(axis=1) - matrix.mean() / 2
        matrix -= effects + effects[:, None]
        linear += 2 * k * effects
    shift = _CONVEXITY_MARGIN * LARGEST - np.linalg.eigvalsh(matrix)[0]
    matrix[np.diag_indices(n)] += shift
    program.add_costs(np.arange(n), linear - shift)
    first, second = np.nonzero(matrix)
    program.pair_costs.append((first, second, matrix[first, second]))
    return program


def _start(form: str, polynomial: Polynomial, every_pair: bool) -> Program:
    program = Program(form, polynomial.n, polynomial.k)
    if 1 in polynomial.by_order:
        indices, weights = polynomial.by_order[1]
        program.add_costs(indices[:, 0], weights)
    if every_pair:
        program.columns(kofn.all_subsets(polynomial.n, 2))
    return program


def _halves(terms: kofn.Terms) -> Split:
    middle = (terms.indices.shape[1] + 1) // 2
    return terms.indices[:, :middle], terms.indices[:, middle:], terms.coefficients


def _splits(terms: kofn.Terms) -> Iterator[Split]:
    """Sharing a term evenly among its heads gives a far tighter bound, where it adds few heads."""
    indices, weights = terms
    order = indices.shape[1]
    if order == 2 or (order == 3 and _count_pairs(indices) <= 1.5 * _count_pairs(indices[:, :2])):
        for last in range(order):
            yield np.delete(indices, last, axis=1), indices[:, [last]], weights / order
    else:
        yield _halves(terms)


def _count_pairs(indices: np.ndarray) -> int:
    first, second = np.triu_indices(indices.shape[1], 1)
    return len(np.unique(indices[:, first].astype(np.int64) << 32 | indices[:, second]))


def _add_slacks(program: Program, heads: np.ndarray, tails: np.ndarray, weights: np.ndarray) -> None:
    """With g the sum that a head y multiplies, y g = low y + s for the least s >= 0 that this row allows:

    s >= g - low y - high (1 - y), where g >= low while y = 1 and g <= high while y = 0.
    """
    subsets = list(program.products)
    sizes = np.array([len(subset) for subset in subsets])
    by_head = np.argsort(heads, kind="stable")
    for own in np.split(by_head, np.flatnonzero(np.diff(heads[by_head])) + 1):
        head = int(heads[own[0]])
        low, high = _range(program, subsets[head], sizes[tails[own]], weights[own])
        # Each row has its own scale, or the small ones would vanish within Gurobi's tolerance.
        scale = float(np.abs(weights[own]).max())
        columns = np.r_[tails[own], head, program.size]
        program.rows.append(Row(columns, np.r_[weights[own], high - low, -scale] / scale, "<", high / scale))
        program.costs[head] += low
        program.costs[program.size] = scale
        program.slacks += 1


def _range(program: Program, head: Subset, sizes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The least that the tails can sum to with `head` on, and the most with it off."""
    if program.k is None:
        return float(weights.clip(max=0).sum()), float(weights.clip(min=0).sum())
    others, fewest = program.n - len(head), program.k - len(head)
    low, highs = 0.0, defaultdict[int, float](float)
    for size in np.unique(sizes).tolist():
        own = weights[sizes == size]
        absent = math.comb(others, size) - len(own)
        low -= _largest_sum(-own, absent, math.comb(fewest, size))
        for chosen in range(fewest + 1, min(program.k, others) + 1):
            highs[chosen] += _largest_sum(own, absent, math.comb(chosen, size))
    return low, max(highs.values(), default=0.0)


def _largest_sum(weights: np.ndarray, zeros: int, count: int) -> float:
    """The largest sum of exactly `count` values among `weights` and `zeros` zeros."""
    descending = np.sort(weights)[::-1]
    taken = min(max(int((weights > 0).sum()), count - zeros), count)
    return float(descending[:taken].sum())


FORMS = {"hull": hull, "quadratic": quadratic, "compact": compact, "convex": convex}
