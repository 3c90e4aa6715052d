"""The convex bound of a node in the tree, for quadratic energies under k and linear constraints."""

import math
from typing import NamedTuple

import numpy as np

from kofn.solvers.convex_kernel import Barriers, convexify
from kofn.solvers.leaders import Leaders
from kofn.solvers.node_kernel import FREE, centre, open_ranges, restrict
from kofn.solvers.tables import coupling_matrix, linear_vector, lowest_energy

# In units of a node's scale, which is the length of a typical row of its energy.
EQUATION_STRENGTH = 1e3
_HIGHEST_BARRIER = 0.02
_SHARE_OF_PARENT_GAP = 1.5
_MOST_RANGES = 300  # Further rows still force variables, but do not raise the bound.
_STALE_SCALE = 100  # Multipliers from a scale so many times larger are no help.
_COLD_STEPS = 50
_WARM_STEPS = 25
_SURE_SHARE = 0.9999  # Of a rise in the bound. The rest is room for rounding.
_WORK_A_NODE = 3e5


class Start(NamedTuple):
    """What a node's bound starts from, which is where its parent's ended.

    Attributes:
        multipliers: One for each variable, then the price of each row.
        point: The relaxed selection.
        scale: That of the energy to which the multipliers were fitted; infinite if they never were.
        room: How many times the usual curvature the slices of a cubic energy need.
    """

    multipliers: np.ndarray
    point: np.ndarray
    scale: float
    room: float = 1.0


class Node(NamedTuple):
    """The selections that agree with `state`, none of which has an energy under `bound`."""

    bound: float
    state: np.ndarray
    start: Start


class Bounds(NamedTuple):
    """A node's bound, and the bound with each free variable settled either way."""

    whole: float
    if_zero: np.ndarray
    if_one: np.ndarray
    start: Start
    work: float


class Remainder(NamedTuple):
    """The problem in a node's free variables, as `convexify` takes it.

    Attributes:
        slots: Where its multipliers are in those of a `Start`.
        units: What they are multiplied by there.
        is_cold: Whether they are only a guess.
    """

    energy: np.ndarray
    ranges: np.ndarray
    radii: np.ndarray
    multipliers: np.ndarray
    slots: np.ndarray
    units: np.ndarray
    scale: float
    is_cold: bool


class Relaxation:
    """Bounds nodes by the best convex quadratic under the energy.

    Attributes:
        ceiling: Above every selection's energy, so a bound that reaches it proves that there is none.
    """

    def __init__(self, leaders: Leaders) -> None:
        problem, by_order = leaders.problem, leaders.by_order
        self.n, self.k, self.rows = problem.n, problem.k, problem.rows_with_k
        # A term that alone rules a selection out does so at a far smaller size, which keeps the scale sane.
        self._prohibitive = 2 * max(leaders.cutoff - lowest_energy(by_order, self.k), 0.0) or math.inf
        self.whole = bordered(
            np.minimum(linear_vector(by_order, self.n), self._prohibitive),
            np.minimum(coupling_matrix(by_order, self.n), self._prohibitive),
        )
        self.ceiling = 2 * sum(float(np.abs(terms.coefficients).sum()) for terms in by_order.values()) or 1.0

    def root(self) -> Node:
        share = 0.5 if self.k is None else self.k / self.n
        start = Start(np.zeros(self.n + len(self.rows.lower)), np.full(self.n, share), math.inf)
        return Node(-math.inf, np.full(self.n, FREE, np.int8), start)

    def least_energy(self, ones: np.ndarray) -> float:
        """The energy of a selection, or a little less."""
        return float(restrict(self.whole, ones[:0], ones)[0][0, 0])

    def bounds(self, node: Node, free: np.ndarray, ones: np.ndarray, cutoff: float) -> Bounds:
        start = node.start
        energy, shares = restrict(self.whole, free, ones)
        # This crude bound is exact where selections tie, which the convex one only approaches.
        counted = shares[shares < 0] if self.k is None else np.sort(shares)[: self.k - len(ones)]
        if energy[-1, -1] + counted.sum() >= cutoff:
            return Bounds(cutoff, shares, shares, start, _WORK_A_NODE)

        rest = self.remainder(energy, node, free, len(ones))
        highest = _HIGHEST_BARRIER * rest.scale
        if rest.is_cold:
            barriers, steps = Barriers(0.0, highest, rest.scale), _COLD_STEPS
        else:
            barrier = _SHARE_OF_PARENT_GAP * (cutoff - node.bound) / len(rest.slots)
            barriers, steps = Barriers(min(barrier, highest), highest, 0.0), _WARM_STEPS
        least = convexify(rest.energy, rest.ranges, rest.radii, rest.multipliers, cutoff, barriers, steps)
        if_zero, if_one = settled_bounds(least.bound, least.point, least.softness, least.rounding)
        work = newton_work(rest, least.steps)
        return Bounds(least.bound, if_zero, if_one, continued(start, rest, free, least.point), work)

    def remainder(self, energy: np.ndarray, node: Node, free: np.ndarray, chosen: int) -> Remainder:
        """Takes `energy` over, and adds the equations to it."""
        start = node.start
        scale = centre(energy, -1 if self.k is None else self.k - chosen) or self.ceiling
        ranges, radii, units, numbers = open_ranges(
            self.rows, node.state, free, energy, EQUATION_STRENGTH * scale, _MOST_RANGES
        )
        slots = np.concatenate([free, self.n + numbers])
        units = np.concatenate([np.ones(len(free)), units])
        multipliers = start.multipliers[slots] / units
        is_cold = not scale / _STALE_SCALE < start.scale < scale * _STALE_SCALE
        if is_cold or not multipliers.all():
            guess = np.concatenate([np.full(len(free), 4 * scale), scale / radii**2])
            multipliers = np.where(is_cold | (multipliers == 0), guess, multipliers)
        return Remainder(energy, ranges, radii, multipliers, slots, units, scale, is_cold)


def bordered(linear: np.ndarray, pairs: np.ndarray, constant: float = 0.0) -> np.ndarray:
    """The matrix S for which z'Sz is the energy, where z is x followed by a 1."""
    matrix = np.empty((len(linear) + 1, len(linear) + 1))
    matrix[:-1, :-1] = pairs / 2
    matrix[-1, :-1] = matrix[:-1, -1] = linear / 2
    matrix[-1, -1] = constant
    return matrix


def settled_bounds(
    bound: float | np.ndarray, point: np.ndarray, softness: np.ndarray, rounding: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A convex quadratic's minimum with each variable at 0, and at 1. Variables are on the first axis."""
    # So near to singular that rounding rivals the least eigenvalue, the softness means nothing.
    stiffness = _SURE_SHARE * (rounding * softness.sum(axis=0) < 1) / softness
    return bound + stiffness * point**2, bound + stiffness * (1 - point) ** 2


def continued(start: Start, rest: Remainder, free: np.ndarray, point: np.ndarray) -> Start:
    multipliers, whole_point = start.multipliers.copy(), start.point.copy()
    multipliers[rest.slots] = rest.multipliers * rest.units
    whole_point[free] = point
    return Start(multipliers, whole_point, rest.scale)


def newton_work(rest: Remainder, steps: int) -> float:
    return _WORK_A_NODE + (steps + 1) * step_work(len(rest.energy), len(rest.radii))


def step_work(size: int, ranges: int) -> float:
    """One Newton step costs as much as visiting so many table entries."""
    count = size + ranges
    return size**3 / 6 + count**3 / 18 + (12 + ranges) * count * size
