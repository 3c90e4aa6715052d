"""Polynomials held as arrays, one block of terms for each order."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from kofn.errors import LimitError

Form = Literal["binary", "spin"]

MAX_TERMS = 15_000_000
_MAX_EXPANDED_TERMS = 8 * MAX_TERMS
_ROUNDING = 8 * np.finfo(np.float64).eps


class Terms(NamedTuple):
    """Terms of one order: a row of variables and a coefficient for each. Order 0 is the constant.

    Example:
        >>> terms = Terms(np.array([[0, 1], [1, 2]]), np.array([0.5, -2.0]))
        >>> terms.where(terms.coefficients < 0).indices.tolist()
        [[1, 2]]
    """

    indices: np.ndarray
    coefficients: np.ndarray

    def where(self, chosen: np.ndarray) -> "Terms":
        """The terms that a mask, or an array of row numbers, picks."""
        return Terms(self.indices[chosen], self.coefficients[chosen])


def constant(value: float) -> Terms:
    return Terms(np.empty((1, 0), np.int32), np.array([value], np.float64))


def check_dense_size(n: int, order: int) -> None:
    """Refuse a full block of terms that is past the limit, before anything is allocated."""
    if math.comb(n, order) > MAX_TERMS:
        most = next(size for size in itertools.count(order) if math.comb(size + 1, order) > MAX_TERMS)
        raise LimitError(
            f"{n:,} variables have {math.comb(n, order):,} terms of order {order}; the limit is "
            f"{MAX_TERMS:,} terms, which is {most:,} variables. Screen the features to a smaller pool "
            "first, or use an objective of lower order."
        )


def all_subsets(n: int, order: int) -> np.ndarray:
    """Every sorted `order`-subset of range(n), one a row, in the order of `itertools.combinations`.

    Raises:
        LimitError: If there are more than a Hamiltonian may hold.

    Example:
        >>> all_subsets(3, 2).tolist()
        [[0, 1], [0, 2], [1, 2]]
    """
    check_dense_size(n, order)
    subsets = np.arange(n, dtype=np.int32)[:, None]
    for _ in range(order - 1):
        extensions = n - 1 - subsets[:, -1]
        last = np.arange(extensions.sum()) - np.repeat(np.cumsum(extensions) - n, extensions)
        subsets = np.column_stack([np.repeat(subsets, extensions, axis=0), last.astype(np.int32)])
    return subsets


def canonical(blocks: Iterable[Terms], form: Form) -> dict[int, Terms]:
    """Sort, simplify squares, add like terms and drop zeros. The arrays returned are read-only."""
    waiting: defaultdict[int, list[Terms]] = defaultdict(list)
    for block in blocks:
        waiting[block.indices.shape[1]].append(block)
    by_order = {}
    while waiting:
        order = max(waiting)
        terms = Terms(*map(np.concatenate, zip(*waiting.pop(order), strict=True)))
        if not (terms.indices[:, 1:] > terms.indices[:, :-1]).all():
            terms.indices.sort(axis=1)
            for position in range(order - 1):
                squared = terms.indices[:, position] == terms.indices[:, position + 1]
                dropped = [position] if form == "binary" else [position, position + 1]  # x² = x, Z² = 1
                lowered = np.delete(terms.indices[squared], dropped, axis=1)
                waiting[lowered.shape[1]].append(Terms(lowered, terms.coefficients[squared]))
                terms = terms.where(~squared)
        terms = _add_like_terms(terms)
        if len(terms.coefficients):
            terms.indices.flags.writeable = terms.coefficients.flags.writeable = False
            by_order[order] = terms
    return dict(sorted(by_order.items()))


def _add_like_terms(terms: Terms) -> Terms:
    if not len(terms.coefficients):
        return terms
    if not _strictly_ascending(terms.indices):
        # Narrow keys let NumPy sort by radix.
        keys = terms.indices.T[::-1].astype(np.min_scalar_type(terms.indices.max(initial=0)))
        indices, coefficients = terms.where(np.lexsort(keys)) if len(keys) else terms
        starts = np.flatnonzero(np.r_[True, (indices[1:] != indices[:-1]).any(axis=1)])
        sums = np.add.reduceat(coefficients, starts)
        # What is left of a cancellation is rounding, and would pass for a term.
        sums[np.abs(sums) < _ROUNDING * np.maximum.reduceat(np.abs(coefficients), starts)] = 0.0
        terms = Terms(indices[starts], sums)
    return terms if terms.coefficients.all() else terms.where(terms.coefficients != 0)


def _strictly_ascending(indices: np.ndarray) -> bool:
    ascending = np.zeros(len(indices) - 1, bool)
    for column in indices.T[::-1]:
        ascending = (column[1:] > column[:-1]) | ((column[1:] == column[:-1]) & ascending)
    return bool(ascending.all())


def expand(by_order: Mapping[int, Terms], shift: float, slope: float) -> Iterator[Terms]:
    """Put `shift + slope * v` in place of every variable v, and multiply out."""
    size = sum(len(terms.coefficients) << order for order, terms in by_order.items())
    if size > _MAX_EXPANDED_TERMS or max(by_order, default=0) > 20:
        raise LimitError(
            f"Changing between spin and binary form expands this Hamiltonian of order {max(by_order)} to "
            f"{size:,} terms; the limits are order 20 and {_MAX_EXPANDED_TERMS:,} terms."
        )
    for order, (indices, coefficients) in by_order.items():
        for kept in range(order + 1):
            scaled = coefficients * (shift ** (order - kept) * slope**kept)
            for positions in itertools.combinations(range(order), kept):
                yield Terms(indices[:, list(positions)], scaled)
