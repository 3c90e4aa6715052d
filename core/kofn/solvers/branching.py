"""Runs the branch and bound on threads, with an outcome that does not depend on how many there are."""

import functools
import itertools
import math
from collections.abc import Mapping

import numpy as np

from kofn.model.terms import Terms
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.branching_kernel import Gains, bounds_by_first_pick, branch, fill_tails
from kofn.solvers.tables import ROUNDING, Search, coupling_matrix, linear_vector, tolerance

MAX_VARIABLES_BY_ORDER = {2: 2000, 3: 300}
_TAILS_BYTES = 64 << 20
_LAST_BOUND_SECONDS = 0.2


def branch_and_bound(
    by_order: Mapping[int, Terms],
    n: int,
    k: int,
    incumbent: list[int],
    budget: float,
    deadline: Deadline,
    wanted: float = math.inf,
) -> Search:
    """Improve on `incumbent` or prove it, for 2 <= k < n, within `budget` work.

    It stops early once it has lowered the energy by `wanted`.
    """
    gains, variables = _ranked_gains(by_order, n, k)
    if len(gains.triples):
        fill = functools.partial(fill_tails, gains.triples, gains.tails, gains.stride)
        with Workers(deadline) as workers:
            for _ in workers.map(fill, range(n), "Preparing bounds"):
                if deadline.reached:
                    return Search(incumbent, math.inf, 0)
    equal_within = tolerance(by_order, k)
    best = np.flatnonzero(np.isin(variables, incumbent))
    to_beat = _gain(gains, best)
    enough = to_beat + wanted
    bounds = _bounds_from(gains, k, 0, deadline)
    spent, start = 0.0, 0

    def can_improve(bound: float) -> bool:
        return bound > to_beat + equal_within + ROUNDING * abs(to_beat)

    def search(
        to_beat: float, budget: float, stop: np.ndarray, first: int
    ) -> tuple[bool, float, np.ndarray, float]:
        return branch(gains, k, first, to_beat, enough, equal_within, ROUNDING, budget, stop)

    # Subtrees count in order, each searched against the best of those before it. A subtree that improves
    # on that voids the later ones in flight, so neither the answer nor the work depends on timing.
    while firsts := [first for first in range(start, n) if can_improve(bounds[first])]:
        with Workers(deadline) as workers:
            subtrees = workers.map(
                functools.partial(search, to_beat, budget - spent, workers.stop), firsts, "Proving"
            )
            for first, (finished, gain, picks, work) in zip(firsts, subtrees, strict=True):
                counts = finished and spent + work <= budget
                is_kept = counts or deadline.reached or (gain >= enough and spent + work <= budget)
                improved = gain > to_beat and is_kept
                if improved:
                    to_beat, best = gain, picks
                spent, start = spent + work if is_kept else budget, first + counts
                if improved or not counts:
                    break
        if not counts or (to_beat >= enough and start < n):
            grace = Deadline(_LAST_BOUND_SECONDS) if deadline.reached else deadline
            bound = min(bounds[start:].max(), _bounds_from(gains, k, start, grace).max())
            return Search(
                sorted(variables[best].tolist()), bound - to_beat if can_improve(bound) else 0.0, spent
            )
    return Search(sorted(variables[best].tolist()), 0.0, spent)


def _bounds_from(gains: Gains, k: int, start: int, deadline: Deadline) -> np.ndarray:
    with Workers(deadline) as workers:
        (bounds,) = workers.map(
            lambda at: bounds_by_first_pick(gains, k, at, workers.stop), [start], "Bounding"
        )
    return bounds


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
