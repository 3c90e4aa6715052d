"""What is left of a quadratic problem and its constraints at a node, where some variables are settled.

`state` holds 0 or 1 for each settled variable, and FREE for the others.
"""

import math

import numpy as np

from kofn.model.constraints import Rows
from kofn.runtime.kernels import kernel

FREE = -1
_EPSILON = float(np.finfo(float).eps)
# A range this much narrower than its largest weight is held as an equation, by a fixed penalty.
_NARROW = 1e-3


@kernel
def _reach(rows: Rows, row: int, state: np.ndarray) -> tuple[float, float, float, float]:
    """A row's settled sum, the least and the most that it can come to, and its largest free weight."""
    settled = negative = positive = largest = 0.0
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        weight, bit = rows.weights[entry], state[rows.variables[entry]]
        if bit == FREE:
            negative += min(weight, 0.0)
            positive += max(weight, 0.0)
            largest = max(largest, abs(weight))
        else:
            settled += bit * weight
    return settled, settled + negative, settled + positive, largest


@kernel
def propagate(rows: Rows, state: np.ndarray) -> bool:
    """Settle every variable that some row forces. False if a row cannot be kept."""
    has_changed = True
    while has_changed:
        has_changed = False
        for row in range(len(rows.lower)):
            _, lowest, highest, _ = _reach(rows, row, state)
            if lowest > rows.upper[row] or highest < rows.lower[row]:
                return False
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                weight, variable = rows.weights[entry], rows.variables[entry]
                if state[variable] != FREE:
                    continue
                if lowest + abs(weight) > rows.upper[row]:
                    state[variable] = weight < 0
                elif highest - abs(weight) < rows.lower[row]:
                    state[variable] = weight > 0
                has_changed |= state[variable] != FREE
    return True


@kernel
def restrict(whole: np.ndarray, free: np.ndarray, ones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bordered energy of the free variables, and the least that each adds, with half of each pair."""
    n, size = len(whole) - 1, len(free)
    energy, shares = np.zeros((size + 1, size + 1)), np.empty(size)
    for one in ones:
        part = 2 * whole[one, n]
        for other in ones:
            part += whole[one, other]
        energy[size, size] += part
    for a in range(size):
        half = whole[free[a], n]
        for one in ones:
            half += whole[free[a], one]
        energy[a, size] = energy[size, a] = half
        share = 2 * half
        for b in range(size):
            energy[a, b] = whole[free[a], free[b]]
            share += min(energy[a, b], 0.0)
        shares[a] = share
    return energy, shares


@kernel
def centre(energy: np.ndarray, left: int) -> float:
    """Take out the means, if `left` >= 0 variables are to be chosen. Returns a typical row's length."""
    size = len(energy) - 1
    single = pair = squares = 0.0
    if left >= 0:
        for a in range(size):
            single += energy[a, size] / size
            for b in range(size):
                pair += energy[a, b]
        pair /= max(size * (size - 1), 1)
        energy[size, size] += 2 * single * left + pair * left * (left - 1)
    for a in range(size):
        energy[a, size] = energy[size, a] = energy[a, size] - single
        for b in range(size):
            energy[a, b] -= pair
        energy[a, a] = 0.0
        for b in range(size + 1):
            squares += energy[a, b] ** 2
    return 2 * math.sqrt(squares / size)


@kernel
def open_ranges(
    rows: Rows, state: np.ndarray, free: np.ndarray, energy: np.ndarray, strength: float, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Up to `most` rows that can still be broken, as ranges, with their radii, units and numbers.

    A row that is open on one side is closed there at the end of its reach. Equations go into `energy`
    instead, as a penalty of this `strength`, which is at most 0 on every feasible selection.
    A multiplier times its unit is the price of the row's limit, which changes little from node to node.
    """
    size, most = len(free), min(most, len(rows.lower))
    position = np.empty(len(state), np.int64)
    for a in range(size):
        position[free[a]] = a
    ranges, radii, numbers = np.zeros((most + 1, size + 1)), np.empty(most), np.empty(most, np.int64)
    units, count = np.empty(most), 0
    for row in range(len(rows.lower)):
        settled, lowest, highest, largest = _reach(rows, row, state)
        if lowest >= rows.lower[row] and highest <= rows.upper[row]:
            continue
        lower, upper = max(lowest, rows.lower[row]), min(highest, rows.upper[row])
        radius = ((upper - lower) / 2 + 4 * _EPSILON * (abs(lower) + abs(upper) + highest - lowest)) / largest
        for a in range(size):
            ranges[count, a] = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            if state[rows.variables[entry]] == FREE:
                ranges[count, position[rows.variables[entry]]] = rows.weights[entry] / largest
        ranges[count, size] = (settled - (lower + upper) / 2) / largest
        if radius < _NARROW:
            for a in range(size + 1):
                weight = strength * ranges[count, a]
                for b in range(size + 1):
                    energy[a, b] += weight * ranges[count, b]
            energy[size, size] -= strength * radius**2
        elif count < most:
            radii[count], units[count], numbers[count] = radius, radius / largest, row
            count += 1
    return ranges[:count], radii[:count], units[:count], numbers[:count]
