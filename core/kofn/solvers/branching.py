"""Branch and bound on each variable's share of the energy, on threads, with one outcome on any number."""

import functools
import itertools
import math
from collections.abc import Mapping

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.scales import is_negligible
from kofn.model.terms import Terms, expand
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.branching_kernel import (
    Cursor,
    Demand,
    Gains,
    Limits,
    bounds_by_first_pick,
    branch,
    fill_tails,
)
from kofn.solvers.leaders import Leaders
from kofn.solvers.tables import ROUNDING, active_terms, coupling_matrix, linear_vector, tolerance

MAX_VARIABLES_BY_ORDER = {2: 2000, 3: 300}
MAX_CONSTRAINTS = 2000
_TAILS_BYTES = 64 << 20
_WORK_A_TASK = 1e7
_LAST_BOUND_SECONDS = 0.2
_MIRROR_PRECISION_LOSS = 100


class ShareBranching:
    """A `Proof` for energies up to order 3, with a k from 1 to n - 1."""

    name = "branch and bound"

    def __init__(self, leaders: Leaders) -> None:
        problem, self._leaders = leaders.problem, leaders
        assert problem.k is not None
        mirrored = _mirrored(leaders, problem.k)
        self._is_mirrored = mirrored is not None
        by_order = leaders.by_order if mirrored is None else mirrored
        self._k = problem.n - problem.k if self._is_mirrored else problem.k
        self._gains, self._variables = _ranked_gains(by_order, problem.n, self._k)
        self._zero = self._mirror_slack = 0.0  # The energy that goes with no gain, and its rounding.
        if self._is_mirrored:
            left_out = np.flatnonzero(~np.isin(self._variables, leaders.ranked[0][1]))
            gain = _gain(self._gains, left_out)
            self._zero = leaders.best + gain
            self._mirror_slack = tolerance(by_order, self._k, gain)
        rows = problem.rows
        self._limits = Limits(rows.dense().take(self._variables, axis=1), rows.lower, rows.upper)
        self._bounds: np.ndarray | None = None  # The most that each subtree can gain; -inf once searched.
        self._bounded_from = 0
        self._paused: dict[int, Cursor] = {}
        self.work = 0.0

    @property
    def bound(self) -> float:
        if self._bounds is None:
            return -math.inf
        highest = float(self._bounds.max())
        return self._zero - highest if highest > self._demand().floor else math.inf

    def run(self, budget: float, deadline: Deadline) -> None:
        if self._bounds is None and self._fill_tails(deadline):
            self._bounds = self._bounds_from(0, deadline)
        if self._bounds is None:
            return
        end = self.work + budget
        while len(firsts := np.flatnonzero(self._bounds > self._demand().floor)):
            if self._leaders.has_enough or self.work >= end or deadline.check():
                if (start := int(firsts[0])) > self._bounded_from:
                    self._bounded_from = start
                    grace = Deadline(_LAST_BOUND_SECONDS) if deadline.reached else deadline
                    self._bounds = self._bounds.clip(max=self._bounds_from(start, grace).max())
                return
            self._search(firsts.tolist(), self._bounds, end, deadline)

    def _search(self, firsts: list[int], bounds: np.ndarray, end: float, deadline: Deadline) -> None:
        """Search the subtrees in order, up to one that moves the cutoff.

        That voids the later ones in flight, so neither the answer nor the work depends on timing.
        """
        cutoff = self._leaders.cutoff
        with Workers(deadline) as workers:
            search = functools.partial(self._subtree, self._demand(), end - self.work, workers.stop)
            for first, (found, work, paused) in zip(
                firsts, workers.map(search, firsts, "Proving"), strict=True
            ):
                self.work += work
                for picks in found:
                    self._leaders.offer(self._flipped(self._variables[picks]).tolist())
                if paused is not None:
                    self._paused = {first: paused}
                    return
                bounds[first] = -math.inf
                if self.work >= end or self._leaders.cutoff < cutoff or self._leaders.has_enough:
                    return

    def _subtree(
        self, demand: Demand, budget: float, stop: np.ndarray, first: int
    ) -> tuple[np.ndarray, float, Cursor | None]:
        """The best picks, the work, and where the search stands unless it is finished."""
        if self._k == 1:
            return np.array([[first]]), 1.0, None
        cursor = self._paused.get(first) or Cursor.at(self._gains, self._k, first)
        finished, best, gains, work = branch(self._gains, self._limits, cursor, demand, budget, stop)
        return best[gains > -np.inf], work, None if finished else cursor

    def _demand(self) -> Demand:
        leaders = self._leaders
        floor = self._zero - leaders.cutoff + self._mirror_slack
        slack = leaders.slack + self._mirror_slack
        return Demand(floor, self._zero - leaders.enough, leaders.size, slack, ROUNDING)

    def _flipped(self, selected: np.ndarray) -> np.ndarray:
        return np.setdiff1d(self._variables, selected) if self._is_mirrored else selected

    def _fill_tails(self, deadline: Deadline) -> bool:
        gains, n = self._gains, len(self._variables)

        def fill(firsts: np.ndarray) -> None:
            for first in firsts:
                fill_tails(gains.triples, gains.tails, gains.stride, first)

        if len(gains.triples):
            tasks = np.array_split(np.arange(n), min(n, math.ceil(self._k * n**3 / _WORK_A_TASK)))
            with Workers(deadline) as workers:
                for _ in workers.map(fill, tasks, "Preparing bounds"):
                    if deadline.reached:
                        return False
        return True

    def _bounds_from(self, start: int, deadline: Deadline) -> np.ndarray:
        if self._k == 1:
            return self._gains.singles[start:].copy()
        with Workers(deadline) as workers:
            (bounds,) = workers.map(
                lambda at: bounds_by_first_pick(self._gains, self._k, at, workers.stop), [start], "Bounding"
            )
        return bounds


def _mirrored(leaders: Leaders, k: int) -> dict[int, Terms] | None:
    """For k over n / 2, the energy of what is left out, unless large terms would then cancel."""
    problem = leaders.problem
    if 2 * k <= problem.n or problem.constraints or not leaders.ranked:
        return None
    mirrored = active_terms(
        Problem(Hamiltonian(problem.n, expand(leaders.by_order, 1.0, -1.0)), problem.n - k)
    )
    blur, usual = tolerance(mirrored, problem.n - k), tolerance(leaders.by_order, k, leaders.best)
    is_precise = blur <= usual or is_negligible(blur, problem.hamiltonian)
    return mirrored if is_precise and blur <= _MIRROR_PRECISION_LOSS * usual else None


def _ranked_gains(by_order: Mapping[int, Terms], n: int, k: int) -> tuple[Gains, np.ndarray]:
    """The gains with the variables renumbered, most promising first, and each one's original number."""
    expected = np.zeros(n)
    for order, (indices, coefficients) in by_order.items():
        others_chosen = math.comb(k - 1, order - 1) / math.comb(n - 1, order - 1)
        expected += others_chosen * np.bincount(indices.ravel(), coefficients.repeat(order), n)
    variables = np.argsort(expected, kind="stable")
    rank = np.argsort(variables)
    ranked = {order: Terms(rank[terms.indices], -terms.coefficients) for order, terms in by_order.items()}
    triples, tails, stride = np.empty((0, 0, 0)), np.empty((0, 0, 0, 0)), 1
    if 3 in ranked:
        triples = np.zeros((n, n, n))
        for columns in itertools.permutations(ranked[3].indices.T):
            triples[columns] = ranked[3].coefficients
        stride = math.ceil(8 * (k - 2) * n**3 / _TAILS_BYTES)
        tails = np.empty((math.ceil(n / stride), k - 2, n, n))
    return Gains(linear_vector(ranked, n), coupling_matrix(ranked, n), triples, tails, stride), variables


def _gain(gains: Gains, picks: np.ndarray) -> float:
    triples = gains.triples[np.ix_(picks, picks, picks)].sum() if len(gains.triples) else 0.0
    return float(gains.singles[picks].sum() + gains.pairs[np.ix_(picks, picks)].sum() / 2 + triples / 6)
