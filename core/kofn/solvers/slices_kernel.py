"""Minimises the quadratics of `slices`, eight at a time: one in each lane of a vector.

A matrix here holds the entry (row, column) of all eight at [row, column * LANES].
"""

import math
from typing import NamedTuple

import numpy as np

from kofn.runtime.kernels import kernel
from kofn.solvers.lanes import LANES, aligned_zeros, load, spread, store

_BLOCK = 4
_STRAY_WEIGHT = 0.1


class _Batch(NamedTuple):
    """Eight factorisations L D L' under way.

    Attributes:
        lower: The matrices' lower triangles, which turn into L D, column by column.
        inverse: The inverse of L', which grows by the same columns.
        reciprocals: One row, of 1 / D.
        scratch: Two rows: a row of L, and a vector that is read lane by lane.
    """

    lower: np.ndarray
    inverse: np.ndarray
    reciprocals: np.ndarray
    scratch: np.ndarray


@kernel
def contract(triples: np.ndarray, listed: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The sum over c of point[c] * triples[j, l, listed[c]], for each listed j and l."""
    size, width = len(listed), triples.shape[2]
    matrix, vectors = np.zeros((size, size)), aligned_zeros(2, width)
    for a in range(size):
        vectors[0, listed[a]] = point[a]
    for a in range(size):
        table = triples[listed[a]]
        for b in range(a + 1, size):
            sums = spread(0.0)
            for column in range(0, width, LANES):
                sums = sums + load(table, listed[b], column) * load(vectors, 0, column)
            store(vectors, 1, 0, sums)
            total = 0.0
            for lane in range(LANES):
                total += vectors[1, lane]
            matrix[a, b] = matrix[b, a] = total
    return matrix


@kernel
def _fill(
    lower: np.ndarray,
    shared: np.ndarray,
    triples: np.ndarray,
    free: np.ndarray,
    own: np.ndarray,
    weight: float,
) -> None:
    """Put `shared` plus `weight` times the slice of the variable own[lane] in each lane."""
    size = len(free)
    for row in range(np.uint64(size)):
        first = np.uint64(free[row])
        for column in range(row):
            second = np.uint64(free[column])
            for lane in range(np.uint64(LANES)):
                lower[row, column * np.uint64(LANES) + lane] = triples[first, second, own[lane]]
        for a in range(np.int64(row)):
            entry = spread(shared[row, a]) + spread(weight) * load(lower, row, a * LANES)
            store(lower, row, a * LANES, entry)
    for a in range(size + 1):
        store(lower, a, a * LANES, spread(shared[a, a]))
        store(lower, size, a * LANES, spread(shared[size, a]))


@kernel
def _subtract(matrix: np.ndarray, row: int, first: int, column: int, weights: np.ndarray) -> None:
    """In `_BLOCK` rows, subtract from one column the weighted columns from `first` up to it."""
    end = column * LANES
    a, b = load(matrix, row, end), load(matrix, row + 1, end)
    c, d = load(matrix, row + 2, end), load(matrix, row + 3, end)
    for at in range(first * LANES, end, LANES):
        weight = load(weights, 0, at)
        a = a - weight * load(matrix, row, at)
        b = b - weight * load(matrix, row + 1, at)
        c = c - weight * load(matrix, row + 2, at)
        d = d - weight * load(matrix, row + 3, at)
    store(matrix, row, end, a)
    store(matrix, row + 1, end, b)
    store(matrix, row + 2, end, c)
    store(matrix, row + 3, end, d)


@kernel
def _eliminate(batch: _Batch, size: int, column: int) -> None:
    """Finish one column of L D and of the inverse."""
    lower, inverse, reciprocals, scratch = batch
    for earlier in range(column):
        at = earlier * LANES
        store(scratch, 0, at, load(lower, column, at) * load(reciprocals, 0, at))
        store(inverse, earlier, column * LANES, spread(0.0))
    for row in range(column, size + 1, _BLOCK):
        _subtract(lower, row, 0, column, scratch)
    for row in range(0, column, _BLOCK):
        _subtract(inverse, row, row, column, scratch)
    store(inverse, column, column * LANES, spread(1.0))


@kernel
def bound_slices(
    shared: np.ndarray,
    triples: np.ndarray,
    free: np.ndarray,
    order: np.ndarray,
    weight: float,
    centre: np.ndarray,
    reference: np.ndarray,
    variances: np.ndarray,
    pin: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Make each slice convex while factoring it, and minimise it with its own variable at 1.

    A pivot is raised, by a multiple of x² - x, to that of the reference or more: the more, the further its
    column has strayed from the reference's, since a small pivot would pass that on to all later columns.

    Args:
        shared: The bordered quadratic in y = x - centre that all slices have. Its lower triangle is read.
        triples: The third-order terms of all variables.
        free: The variable of each row of `shared`.
        order: The rows whose slices are wanted.
        weight: What a slice is multiplied by.
        centre: Where y is 0.
        reference: D U of a convex quadratic near to `shared`.
        variances: In proportion to how much each variable moves in the relaxation.
        pin: The strength of the penalty that holds a slice's own variable.

    Returns:
        For each slice: its minimum, the y of that, each variable's softness, and the sum of what was added.
    """
    size = len(free)
    lower = aligned_zeros(size + _BLOCK, (size + 1) * LANES)
    inverse = aligned_zeros(size + _BLOCK, (size + 1) * LANES)
    reciprocals, scratch = aligned_zeros(1, size * LANES), aligned_zeros(2, size * LANES)
    batch, own = _Batch(lower, inverse, reciprocals, scratch), np.empty(LANES, np.uint64)
    minima, added = np.zeros(size + LANES), np.zeros(size + LANES)
    steps, softness = aligned_zeros(size, size + LANES), aligned_zeros(size, size + LANES)
    for first in range(0, size, LANES):
        for lane in range(LANES):
            own[lane] = free[order[min(first + lane, size - 1)]]
        _fill(lower, shared, triples, free, own, weight)
        for column in range(size):
            _eliminate(batch, size, column)
            at, strayed = column * LANES, spread(0.0)
            for row in range(column + 1, size):
                difference = load(lower, row, at) - spread(reference[column, row])
                strayed = strayed + difference * difference * spread(variances[row])
            store(scratch, 1, 0, strayed)
            for lane in range(LANES):
                pivot, to_one = lower[column, at + lane], 1 - centre[column]
                if own[lane] == np.uint64(free[column]):
                    pivot += pin
                    lower[size, at + lane] -= pin * to_one
                    minima[first + lane] += pin * to_one**2
                least = reference[column, column]
                if column > 1:  # The first two carry the penalty on the count, and stray with the pin.
                    least = math.sqrt(least**2 + _STRAY_WEIGHT * scratch[1, lane] / variances[column])
                rise = max(least - pivot, 0.0)
                lower[size, at + lane] += rise * (centre[column] - 0.5)
                minima[first + lane] -= rise * centre[column] * to_one
                added[first + lane] += rise
                reciprocals[0, at + lane] = 1 / max(least, pivot)
            for row in range(column + 1):
                entry = load(inverse, row, at)
                store(
                    softness,
                    row,
                    first,
                    load(softness, row, first) + entry * entry * load(reciprocals, 0, at),
                )
        _eliminate(batch, size, size)
        for lane in range(LANES):
            minima[first + lane] += lower[size, size * LANES + lane]
        for row in range(size):
            store(steps, row, first, load(inverse, row, size * LANES))
    return minima[:size], steps[:, :size], softness[:, :size], added[:size]
