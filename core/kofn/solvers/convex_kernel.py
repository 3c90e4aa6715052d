"""The best convex under-estimator of a quadratic energy on bits, by a barrier method.

On bits u (x² - x) is zero, and within a range g ((w·x - middle)² - half²) is at most zero for g >= 0. Where
adding such terms makes the energy convex, its minimum over all real x is a bound: the quadratic convex
reformulation of Billionnet, Elloumi and Plateau (2009). The best multipliers solve a semidefinite program.
Newton's method climbs towards them inside the convex ones, so that every step gives a valid bound.

A quadratic is held as a bordered matrix S: its value is z'Sz, where z is x followed by a 1.
"""

import math
from typing import NamedTuple

import numpy as np

from kofn.runtime.kernels import kernel
from kofn.solvers.lanes import LANES, aligned_zeros, load, spread, store

_BLOCK = 2 * LANES
_EPSILON = float(np.finfo(float).eps)
# In units of Newton's decrement. More nodes cost less than more steps at each.
_LONGEST_STEP = 3.0
_CENTRED = 3.0
_SHARE_OF_GAP = 0.5
_HALVINGS = 8
_MOST_SHIFTS = 40
_OPENING_FALL = 3.0


class Barriers(NamedTuple):
    """The barrier's weight. A heavy one lowers the bound, but lets it rise faster as variables are settled.

    It is a share of the gap to the cutoff for each multiplier, or more, from `lowest` to `highest`. The gap
    then shrinks with the weight, and the weight with the gap. Multipliers that are far from their best need
    a heavier one at first, which falls from `first`.
    """

    lowest: float
    highest: float
    first: float


class Minimum(NamedTuple):
    """The minimum of a convex quadratic.

    Attributes:
        bound: Its value, less all that rounding can have added.
        point: Where it lies.
        softness: Moving one variable by d raises the minimum over the others by d² / softness.
        factor: D U of the matrix, if no step was asked for.
        rounding: What was subtracted for `bound`.
        steps: The Newton steps that it took.
    """

    bound: float
    point: np.ndarray
    softness: np.ndarray
    factor: np.ndarray
    rounding: float
    steps: int


class Factor(NamedTuple):
    """A symmetric matrix's upper triangle, which `_factor` turns into D U, where the matrix is U'D U."""

    matrix: np.ndarray
    reciprocals: np.ndarray
    weights: np.ndarray


@kernel
def _subtract_rows(
    target: np.ndarray, row: int, column: int, weights: np.ndarray, source: np.ndarray, first: int, end: int
) -> None:
    """target[row] -= weights[first:end] @ source[first:end], in the `_BLOCK` columns from `column`."""
    left, right = load(target, row, column), load(target, row, column + LANES)
    for other in range(np.uint64(first), np.uint64(end)):
        weight = spread(weights[other])
        left = left - weight * load(source, other, column)
        right = right - weight * load(source, other, column + LANES)
    store(target, row, column, left)
    store(target, row, column + LANES, right)


@kernel
def _new_factor(size: int) -> Factor:
    return Factor(aligned_zeros(size + 1, size + _BLOCK), np.zeros(size + 1), np.zeros(size + 1))


@kernel
def _factor(factor: Factor, size: int) -> bool:
    """Whether the quadratic is strictly convex. If so, its minimum is left in the corner."""
    matrix, reciprocals, weights = factor
    for row in range(size + 1):
        for above in range(np.uint64(row)):
            weights[above] = matrix[above, np.uint64(row)] * reciprocals[above]
        for column in range(row - row % LANES, size + 1, _BLOCK):
            _subtract_rows(matrix, row, column, weights, matrix, 0, row)
        if row < size and not matrix[row, row] > 0:
            return False
        reciprocals[row] = 1 / matrix[row, row]
    return True


@kernel
def _minimiser(factor: Factor, size: int, point: np.ndarray) -> None:
    matrix, reciprocals, _ = factor
    for row in range(size):
        point[row] = -matrix[row, size]
    for column in range(size - 1, -1, -1):
        value = point[column] = point[column] * reciprocals[column]
        for row in range(np.uint64(column)):
            point[row] -= matrix[row, np.uint64(column)] * value


@kernel
def _invert(factor: Factor, size: int, inverse: np.ndarray) -> None:
    """The inverse of the matrix without its border, by Takahashi's recurrence."""
    matrix, reciprocals, weights = factor
    for row in range(size - 1, -1, -1):
        here = np.uint64(row)
        for later in range(np.uint64(row + 1), np.uint64(size)):
            weights[later] = matrix[here, later] * reciprocals[here]
            inverse[here, later] = 0.0
        for column in range(row - row % LANES, size, _BLOCK):
            _subtract_rows(inverse, row, column, weights, inverse, row + 1, size)
        diagonal = reciprocals[here]
        for later in range(np.uint64(row + 1), np.uint64(size)):
            inverse[later, here] = inverse[here, later]
            diagonal -= weights[later] * inverse[here, later]
        inverse[here, here] = diagonal


@kernel
def fill_lagrangian(
    energy: np.ndarray, ranges: np.ndarray, radii: np.ndarray, multipliers: np.ndarray, matrix: np.ndarray
) -> float:
    """Fill `matrix`, and return the most by which rounding, here and in `_factor`, can move its values."""
    size = len(energy) - 1
    for row in range(size + 1):
        for column in range(size + 1):
            matrix[row, column] = energy[row, column]
    for number in range(len(ranges)):
        for row in range(size + 1):
            weight = multipliers[size + number] * ranges[number, row]
            if weight != 0:
                for column in range(size + 1):
                    matrix[row, column] += weight * ranges[number, column]
    roots = math.sqrt(abs(matrix[size, size]) + abs(energy[size, size]))
    for row in range(size):
        roots += math.sqrt(abs(matrix[row, row]) + abs(multipliers[row]))
        matrix[row, row] += multipliers[row]
        matrix[row, size] -= multipliers[row] / 2
        matrix[size, row] = matrix[row, size]
    for number in range(len(ranges)):
        matrix[size, size] -= multipliers[size + number] * radii[number] ** 2
    return _EPSILON * (size + len(ranges) + 4) * roots**2


@kernel
def _newton_system(
    inverse: np.ndarray,
    point: np.ndarray,
    ranges: np.ndarray,
    radii: np.ndarray,
    multipliers: np.ndarray,
    barrier: float,
    system: np.ndarray,
) -> None:
    """The quadratic whose minimiser is Newton's step. A bit counts as the range (x - 1/2)² <= 1/4."""
    size, count = len(point), len(multipliers)
    offsets = np.empty(count)
    for a in range(np.uint64(size)):
        offsets[a] = point[a] - 0.5
        for b in range(a, np.uint64(size)):
            system[a, b] = inverse[a, b]
    product = np.empty(size)
    for number in range(len(ranges)):
        offsets[size + number] = ranges[number, size]
        for row in range(size):
            product[row] = 0.0
        for row in range(size):
            weight = ranges[number, row]
            if weight != 0:
                offsets[size + number] += weight * point[row]
                for column in range(size):
                    product[column] += weight * inverse[row, column]
        for other in range(number + 1):
            total = 0.0
            for row in range(size):
                total += ranges[other, row] * product[row]
            system[size + other, size + number] = total
        for row in range(size):
            system[row, size + number] = product[row]
    for row in range(count):
        radius = 0.5 if row < size else radii[row - size]
        system[row, count] = (radius**2 - offsets[row] ** 2) / barrier - system[row, row]
        here, pull = np.uint64(row), 2 * offsets[row] / barrier
        for b in range(here, np.uint64(count)):
            system[here, b] *= system[here, b] + pull * offsets[b]
        if row >= size:
            system[row, count] -= 1 / multipliers[row]
            system[row, row] += 1 / multipliers[row] ** 2
    system[count, count] = 0.0


@kernel
def _log_room(factor: Factor, size: int, multipliers: np.ndarray) -> float:
    """The barrier, which falls without limit towards the edge of the valid multipliers. Past it, NaN."""
    total = 0.0
    for number in range(len(multipliers)):
        total += math.log(factor.matrix[number, number] if number < size else multipliers[number])
    return total


@kernel
def _step(
    energy: np.ndarray,
    ranges: np.ndarray,
    radii: np.ndarray,
    multipliers: np.ndarray,
    direction: np.ndarray,
    barrier: float,
    factor: Factor,
) -> float:
    """Move the multipliers uphill, halving the step as needed. Returns the new rounding, or -1 if stuck."""
    size, trial = len(energy) - 1, np.empty(len(multipliers))
    height = factor.matrix[size, size] / barrier + _log_room(factor, size, multipliers)
    for halvings in range(_HALVINGS):
        for number in range(len(trial)):
            trial[number] = multipliers[number] + direction[number] / (1 << halvings)
        rounding = fill_lagrangian(energy, ranges, radii, trial, factor.matrix)
        if not _factor(factor, size):
            continue
        if factor.matrix[size, size] / barrier + _log_room(factor, size, trial) > height:
            for number in range(len(trial)):
                multipliers[number] = trial[number]
            return rounding
    return -1.0


@kernel
def convexify(
    energy: np.ndarray,
    ranges: np.ndarray,
    radii: np.ndarray,
    multipliers: np.ndarray,
    cutoff: float,
    barriers: Barriers,
    steps: int,
) -> Minimum:
    """Improve `multipliers` in place, until the bound reaches `cutoff` or it is plain that it will not.

    Args:
        energy: Bordered.
        ranges: A row (w, -middle) for each range, whose product with z lies within its radius of 0.
        radii: Half of each range's width.
        multipliers: One for each bit, then a positive one for each range.
        cutoff: The bound that is wanted.
        barriers: How far from the edge of convexity to stay.
        steps: The most Newton steps to take.
    """
    size, count = len(energy) - 1, len(multipliers)
    factor, newton = _new_factor(size), _new_factor(count)
    inverse = aligned_zeros(size, size + _BLOCK)
    point, softness, direction = np.empty(size), np.empty(size), np.empty(count)
    for row in range(size):
        point[row], softness[row] = 0.5, np.inf

    shift = max(barriers.first, barriers.lowest) or barriers.highest
    for _ in range(_MOST_SHIFTS):
        rounding = fill_lagrangian(energy, ranges, radii, multipliers, factor.matrix)
        if _factor(factor, size):
            break
        for row in range(size):
            multipliers[row] += shift
        shift *= 3
    else:
        return Minimum(-np.inf, point, softness, factor.matrix, np.inf, 0)

    taken, opening = 0, barriers.first
    while True:
        value = factor.matrix[size, size]
        bound = value - rounding - _EPSILON * size * abs(value)
        if bound >= cutoff:
            break
        _minimiser(factor, size, point)
        _invert(factor, size, inverse)
        for row in range(size):
            softness[row] = inverse[row, row]
        if taken == steps or cutoff - bound < 4 * rounding:
            break
        wanted = min(max(_SHARE_OF_GAP * (cutoff - bound) / count, barriers.lowest), barriers.highest)
        barrier = max(wanted, opening)
        _newton_system(inverse, point, ranges, radii, multipliers, barrier, newton.matrix)
        if not _factor(newton, count):
            break
        decrement = math.sqrt(-newton.matrix[count, count])
        if barrier == wanted and not decrement > _CENTRED:
            break
        if decrement < 2 * _LONGEST_STEP:
            opening /= _OPENING_FALL
        _minimiser(newton, count, direction)
        for number in range(count):
            direction[number] *= min(1.0, _LONGEST_STEP / decrement)
        moved = _step(energy, ranges, radii, multipliers, direction, barrier, factor)
        if moved < 0:
            break
        taken, rounding = taken + 1, moved
    return Minimum(bound, point, softness, factor.matrix, rounding, taken)
