"""The convex bound for cubic energies with a k.

About any point p, with y = x - p and r variables left to choose, the energy is its second-order expansion
plus T[y, y, y] / 6. The bits sum to r, so that is the mean over the chosen variables i of the quadratics

    q_i(x) = expansion(x) + y'(r T_i - T p) y / 6,

where T_i is a slice of the third-order terms. Each q_i is made convex and minimised with x_i = 1, and the
mean of the r lowest minima is a bound. Every slice holds all of the expansion's curvature, which absorbs
most of the slice's own. That costs far less than bounding the third-order part by itself.
"""

import itertools
import math

import numpy as np

from kofn.solvers.convex_kernel import Barriers, Minimum, convexify, fill_lagrangian
from kofn.solvers.lanes import LANES
from kofn.solvers.leaders import Leaders
from kofn.solvers.node_kernel import restrict
from kofn.solvers.relaxation import (
    EQUATION_STRENGTH,
    Bounds,
    Node,
    Relaxation,
    Remainder,
    bordered,
    continued,
    newton_work,
    settled_bounds,
)
from kofn.solvers.slices_kernel import bound_slices, contract
from kofn.solvers.tables import ROUNDING

# The room that the shared quadratic leaves for the slices, in units of their own spread.
_BARRIER = 0.5
_SHIFT = 0.35
_LOWEST_BARRIER = 1e-4  # Of the node's scale, for slices that are next to nothing.
_COLD_ROUNDS = 3
_STEPS = 50
_MOST_TRIES = 5
_MORE_ROOM = 1.4
_EPSILON = float(np.finfo(float).eps)


class SlicedRelaxation(Relaxation):
    """Bounds nodes by a convex quadratic for each free variable."""

    def __init__(self, leaders: Leaders) -> None:
        super().__init__(leaders)
        n, (indices, coefficients) = self.n, leaders.by_order[3]
        assert self.k is not None
        self._count = self.k
        effects = _pair_effects(indices, coefficients, n)
        self.whole[:n, :n] += (self.k - 2) * effects / 2

        self._triples = np.zeros((n, n, n + -n % LANES))
        for columns in itertools.permutations(indices.T):
            self._triples[columns] = coefficients
        squares = 0.0
        for i, table in enumerate(self._triples[:, :, :n]):
            table -= effects + effects[i] + effects[i, :, None]
            table[i] = table[:, i] = table[np.diag_indices(n)] = 0.0
            squares += float(np.square(table).sum())
        self._spread = math.sqrt(squares / n**3)
        self._rounding = ROUNDING * math.comb(self.k, 3) * float(np.abs(coefficients).max())

    def least_energy(self, ones: np.ndarray) -> float:
        cubic = self._triples[np.ix_(ones, ones, ones)].sum() / 6
        return super().least_energy(ones) + float(cubic) - self._rounding

    def bounds(self, node: Node, free: np.ndarray, ones: np.ndarray, cutoff: float) -> Bounds:
        start = node.start
        size, left = len(free), self._count - len(ones)
        rest = self.remainder(self._restricted(free, ones), node, free, len(ones))
        spread = left / 6 * self._spread
        barrier = _BARRIER * spread * left * (1 - left / size) / math.sqrt(size)
        barrier = max(barrier, _LOWEST_BARRIER * rest.scale)

        point, work = start.point[free], 0.0
        for turn in range(_COLD_ROUNDS if rest.is_cold else 1):
            expansion = self._expansion(free, point)
            barriers = Barriers(barrier, barrier, rest.scale if rest.is_cold and not turn else 0.0)
            least = convexify(
                rest.energy + expansion, rest.ranges, rest.radii, rest.multipliers, math.inf, barriers, _STEPS
            )
            point = least.point.clip(0, 1)
            work += newton_work(rest, least.steps)

        # The stiffest variables are eliminated first, so that the soft ones mend what the slices break.
        order = np.argsort(least.softness, kind="stable")
        room = start.room
        for _ in range(_MOST_TRIES):
            shift = room * _SHIFT * spread * math.sqrt(size)
            shared, reference = _shifted(rest, expansion, order, shift, barriers)
            minima, points, softness, rounding = self._slices(
                shared, reference, free[order], left, rest.scale
            )
            whole = float(_mean_of_lowest(minima, left))
            work += slices_work(size)
            # What the slices lose by too little room, against what the room itself costs.
            loss, cost = reference.bound - whole, shift * size / 4
            if loss <= cost or not rest.is_cold:
                break
            room *= _MORE_ROOM
        if_zero, if_one = np.empty((2, size))
        if_zero[order], if_one[order] = (
            _mean_of_lowest(each, left) for each in settled_bounds(minima, points, softness, rounding)
        )
        point[order] = reference.point.clip(0, 1)
        return Bounds(whole, if_zero, if_one, continued(start, rest, free, point)._replace(room=room), work)

    def _restricted(self, free: np.ndarray, ones: np.ndarray) -> np.ndarray:
        """The bordered energy of the free variables, without the terms that hold three of them."""
        n, size = self.n, len(free)
        live = np.concatenate([free, ones])
        settled = self._triples[ones, :, :n].sum(axis=0).take(live, 0).take(live, 1)
        linear = settled[:size, size:].sum(axis=1) / 2
        added = bordered(linear, settled[:size, :size], settled[size:, size:].sum() / 6)
        return restrict(self.whole, free, ones)[0] + added

    def _expansion(self, free: np.ndarray, point: np.ndarray) -> np.ndarray:
        """The terms that hold three free variables, to second order about `point`."""
        pairs = contract(self._triples, free, point)
        slopes = (pairs * point).sum(axis=1)
        return bordered(-slopes / 2, pairs, (slopes * point).sum() / 6)

    def _slices(
        self, shared: np.ndarray, reference: Minimum, free: np.ndarray, left: int, scale: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each slice's minimum, point, softness and rounding. Slices are on the last axis."""
        size, point = len(free), reference.point.clip(0, 1)
        expansion = self._expansion(free, point)
        about = shared + expansion
        border = (about[:, :size] * point).sum(axis=1) + about[:, size]
        about[size, size] = (border[:size] * point).sum() + border[size]
        about[size, :size] = border[:size]
        about[:size, :size] -= expansion[:size, :size] / 3

        pin = EQUATION_STRENGTH * scale
        # Slices go through the kernel in the order in which they are stored, which spares cache misses.
        stored = np.argsort(free)
        minima, steps, softness, added = bound_slices(
            about, self._triples, free, stored, left / 6, point, reference.factor, reference.softness, pin
        )
        with np.errstate(all="ignore"):  # A slice that could not be made convex overflows.
            rounding = 4 * reference.rounding + _EPSILON * (size + 4) ** 2 * (pin + added + np.abs(minima))
            is_sound = np.isfinite(minima + (np.square(steps) + softness).sum(axis=0))
            minima = np.where(is_sound, minima - rounding - self._rounding, -np.inf)
        points = np.where(is_sound, steps + point[:, None], 0.5)
        return minima, points, np.where(is_sound, softness, 1.0), np.where(is_sound, rounding, np.inf)


def slices_work(size: int) -> float:
    return size**4 / 7 + 8 * size**3 + 1e6


def _shifted(
    rest: Remainder, expansion: np.ndarray, order: np.ndarray, shift: float, barriers: Barriers
) -> tuple[np.ndarray, Minimum]:
    """The reordered Lagrangian with `shift` more curvature, and its minimum once `expansion` is added."""
    size = len(order)
    multipliers = rest.multipliers.copy()
    multipliers[:size] += shift
    shared = np.empty_like(rest.energy)
    rounding = fill_lagrangian(rest.energy, rest.ranges, rest.radii, multipliers, shared)
    rows = np.append(order, size)
    shared = shared.take(rows, 0).take(rows, 1)
    expanded = shared + expansion.take(rows, 0).take(rows, 1)
    least = convexify(expanded, rest.ranges[:0], rest.radii[:0], np.zeros(size), math.inf, barriers, 0)
    return shared, least._replace(rounding=max(rounding, least.rounding))


def _pair_effects(indices: np.ndarray, coefficients: np.ndarray, n: int) -> np.ndarray:
    """The symmetric a for which a_ij + a_il + a_jl is nearest to the coefficient of (i, j, l).

    Among k variables each pair is in k - 2 triples, so that part of the cubic terms is quadratic.
    """
    sums = np.zeros(n * n)
    for first, second in itertools.permutations(indices.T, 2):
        sums += np.bincount(first * n + second, coefficients, n * n)
    by_pair = sums.reshape(n, n)
    by_variable = by_pair.sum(axis=1)
    effects = by_pair - (by_variable + by_variable[:, None]) / (2 * (n - 3))
    effects += by_variable.sum() / (3 * (n - 2) * (n - 3))
    np.fill_diagonal(effects, 0.0)
    return effects / (n - 4)


def _mean_of_lowest(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(values)[..., :count].mean(axis=-1)
