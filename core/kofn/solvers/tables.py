"""A problem's binary terms, laid out for the search kernels."""

import math
from collections.abc import Mapping

import numpy as np

from kofn.errors import LimitError
from kofn.model.centring import active_terms as active_terms
from kofn.model.terms import Terms

MAX_SEARCH_VARIABLES = 10_000
ROUNDING = 2e-14


def linear_vector(by_order: Mapping[int, Terms], n: int) -> np.ndarray:
    vector = np.zeros(n)
    if 1 in by_order:
        vector[by_order[1].indices[:, 0]] = by_order[1].coefficients
    return vector


def coupling_matrix(by_order: Mapping[int, Terms], n: int) -> np.ndarray:
    """Symmetric, with each pair's whole coefficient on both sides of a zero diagonal."""
    if n > MAX_SEARCH_VARIABLES:
        raise LimitError(f"tabu takes up to {MAX_SEARCH_VARIABLES:,} variables; got {n:,}. Use anneal.")
    matrix = np.zeros((n, n))
    if 2 in by_order:
        first, second = by_order[2].indices.T
        matrix[first, second] = matrix[second, first] = by_order[2].coefficients
    return matrix


def lowest_energy(by_order: Mapping[int, Terms], k: int | None) -> float:
    """A bound on the terms' sum: k variables hold at most C(k, m) terms of order m."""
    lowest = 0.0
    for order, (_, coefficients) in by_order.items():
        negative = coefficients[coefficients < 0]
        if k is not None and (most := math.comb(k, order)) < len(negative):
            negative = np.partition(negative, most)[:most]
        lowest += float(negative.sum())
    return lowest


def tolerance(by_order: Mapping[int, Terms], k: int | None, energy: float = 0.0) -> float:
    """The difference below which two energies near `energy` count as equal.

    Only the negative terms can cancel a large positive one, so a prohibitive penalty does not widen it.
    """
    return ROUNDING * (abs(energy) - lowest_energy(by_order, k))
