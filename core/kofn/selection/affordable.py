"""The best panel within a budget and quotas: greedy starts, which the solver then improves on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kofn.model.problem import Problem
from kofn.objectives.build import build_on
from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.model import TableModel
from kofn.objectives.predictive.objective import Predictive, shortlist_length
from kofn.objectives.predictive.worth import Worth
from kofn.selection.copies import DistinctColumns
from kofn.selection.limits import Limits
from kofn.selection.optimiser import Optimiser, Solution

# How much a feature's share of the money counts in a greedy start, against its share of the places.
_THRIFTS = (0.0, 0.6, 0.99)
_MOST_ASSAYS_TRIED = 3
_MOST_ROUNDS = 5
_LEAST_SETUP_TRIED = 0.05  # Of the budget.
# A knapsack is decided among the items near its break (Balas and Zemel 1980), so a solver gets only those.
_MOST_OPEN_MEMBERS = 16
_MOST_OUTSIDERS = 16


class AffordableSearch:
    """Inside, features go by their place in a shortlist. `solve` and `candidates` give columns.

    Args:
        limits: Before `given`, which are in the panel in any case.
        size: The most candidates besides `given`.
        leads: Columns to offer the solver, if they can be afforded.
        may_settle: Whether the first picks of a large panel may join `given`.

    Attributes:
        n_settled: How many did.
    """

    def __init__(
        self,
        table: FeatureTable,
        optimiser: Optimiser,
        limits: Limits,
        given: Sequence[int],
        size: int,
        leads: Sequence[int],
        may_settle: bool,
    ) -> None:
        self._table = table
        self._optimiser = optimiser
        self._columns = shortlist(table, limits.after(given), [*given, *leads], size)
        self._place = {column: place for place, column in enumerate(self._columns.tolist())}
        self._given = [self._place[column] for column in given]
        self._limits = limits.among(self._columns).after(self._given)
        self._worth = Worth(table, self._columns, is_sceptical=limits.money < math.inf)
        starts = sorted(self._starts(), key=self._worth.loss)
        self._start = sorted(starts[0])
        size += len(given)
        self.n_settled = 0
        if may_settle:
            settled = starts[0][len(given) : -_MOST_OPEN_MEMBERS]
            self.n_settled = len(settled)
            self._given += settled
            self._limits = self._limits.after(settled)
            size = min(size, len(self._start) + _MOST_OUTSIDERS)
        offered = [*(self._place[lead] for lead in leads), *(each for start in starts for each in start)]
        self._pool = self._pooled(offered, size)

    @property
    def candidates(self) -> list[int]:
        return self._columns[self._pool].tolist()

    @property
    def given(self) -> list[int]:
        return sorted(self._columns[self._given].tolist())

    def problem(self) -> Problem:
        """What the solver gets first."""
        return self._optimiser.chain.sparsify(self._problems(self._start)[1], self._optimiser.seed)

    def solve(self) -> Solution:
        """An expansion misjudges far-off panels, so it is made again about each better one that is found."""
        optimiser, best = self._optimiser, self._start
        free = [feature for feature in self._pool if feature not in self._given]
        for _ in range(_MOST_ROUNDS):
            whole, posed = self._problems(best)
            result = optimiser.chain.solve(posed, optimiser.seed)[1]
            found = sorted([*self._given, *(free[i] for i in result.selected if i < len(free))])
            is_settled = found == best or not isinstance(optimiser.objective, Predictive)
            if is_settled or self._worth.loss(found) >= self._worth.loss(best):
                break
            best = found
        if is_settled:
            best = found
        else:
            result = replace(result, status="feasible", bound=None)
        return Solution(whole, result, sorted(self._columns[best].tolist()), posed)

    def _problems(self, about: list[int]) -> tuple[Problem, Problem]:
        """The energy of all the candidates, and what is left to solve once the given ones are fixed."""
        limits, objective = self._limits, self._optimiser.objective
        names = [self._table.columns.names[column] for column in self.candidates]
        if isinstance(objective, Predictive):
            whole = Problem(self._worth.expansion(self._pool, about), names=names)
            fewest = limits.places if limits.must_fill else int(not self._given)
        else:  # Other energies compare only panels of one size.
            whole = build_on(self._table, self.candidates, len(about), objective, self.given)
            fewest = len(about) - len(self._given)
            limits = replace(limits, places=fewest)
        energy = whole.hamiltonian.fix({self._pool.index(feature): 1 for feature in self._given})
        free = [place for place, feature in enumerate(self._pool) if feature not in self._given]
        among = limits.among([self._pool[place] for place in free])
        return whole, among.problem(energy, [names[place] for place in free], fewest)

    def _starts(self) -> Iterator[list[int]]:
        limits = self._limits
        if limits.money == math.inf:
            yield self._greedy(0.0)
        else:
            yield from map(self._greedy, _THRIFTS)
        # One feature seldom pays for a set-up that several would, and a quota is otherwise met last.
        fits = limits.fitting()
        is_shared = np.bincount(limits.assays, fits)[limits.assays] > 1
        is_tried = (
            fits
            & is_shared
            & ((limits.setups[limits.assays] > _LEAST_SETUP_TRIED * limits.money) | limits.is_wanted)
        )
        if is_tried.any():
            gains = self._worth.gains(self._worth.grown_from(self._given, len(self._given)))
            ranked = np.flatnonzero(is_tried)[np.argsort(-gains[is_tried], kind="stable")]
            by_assay = [
                ranked[limits.assays[ranked] == assay] for assay in set(limits.assays[ranked].tolist())
            ]
            by_assay.sort(key=lambda own: -gains[own[: limits.places]].clip(min=0).sum())
            for own in by_assay[:_MOST_ASSAYS_TRIED]:
                yield self._greedy(_THRIFTS[1], first=int(own[0]))

    def _greedy(self, thrift: float, first: int | None = None) -> list[int]:
        """Add what gains most for its price, while anything does and a panel is not yet whole."""
        limits = self._limits
        panel = self._worth.grown_from(self._given, len(self._given) + limits.places)
        distinct = DistinctColumns(self._table, self.given, limits.places)
        is_copy = np.zeros(len(self._columns), bool)
        while (fits := limits.fitting()).any():
            gains = self._worth.gains(panel)
            scores = gains / self._burdens(limits, thrift)
            choices = fits & ~is_copy & (gains > 0)
            if not choices.any():
                is_needed = fits & (limits.is_wanted | limits.must_fill | (not panel.members))
                choices = is_needed & ~is_copy if (is_needed & ~is_copy).any() else is_needed
                scores = gains
            if not choices.any():
                break
            pick = int(np.where(choices, scores, -np.inf).argmax()) if first is None else first
            first = None
            if is_copy[pick] or distinct.admit(int(self._columns[pick])):
                panel.add(pick)
                limits = limits.after([pick])
            else:
                is_copy[pick] = True
        return panel.members

    def _burdens(self, limits: Limits, thrift: float) -> np.ndarray:
        """What each feature would use up, as a share of all the money and the places."""
        whole = self._limits
        return thrift * limits.next_costs / max(whole.money, 1e-300) + (1 - thrift) / max(whole.places, 1)

    def _pooled(self, offered: list[int], size: int) -> list[int]:
        """The best start, then `offered`, then what would add most to that start. In the table's order."""
        gains = self._worth.gains(self._worth.grown_from(self._start, len(self._start)))
        rest = self._limits.after([feature for feature in self._start if feature not in self._given])
        ranks = [_ranks(gains / self._burdens(rest, thrift)) for thrift in (_THRIFTS[0], _THRIFTS[-1])]
        room = max(0, size - len(self._start))
        pool = DistinctColumns(self._table, self._columns[self._start].tolist(), room)
        fits = self._limits.fitting()
        for feature in [*offered, *np.argsort(np.minimum(*ranks), kind="stable").tolist()]:
            if pool.is_full:
                break
            if fits[feature]:
                pool.admit(int(self._columns[feature]))
        columns = sorted([*self._columns[self._start].tolist(), *pool.admitted])
        return [self._place[column] for column in columns]


def shortlist(table: FeatureTable, limits: Limits, kept: Sequence[int], size: int) -> np.ndarray:
    """`kept`, and the columns that lead by merit, by merit for their price, or within an assay with a quota.

    The cheapest come first, so that a tie between copies goes to the cheaper.
    """
    fitting = np.flatnonzero(limits.fitting())
    length = shortlist_length(table.columns.n_samples, size)
    if len(fitting) > length:
        merits = np.ones(len(fitting)) if table.target is None else table.fitted(TableModel).merits[fitting]
        ranks = _ranks(merits)
        if limits.money < math.inf:
            floor = max(limits.money / limits.places * (1 - _THRIFTS[-1]), 1e-12)
            for costs in (limits.costs, limits.next_costs):
                ranks = np.minimum(ranks, _ranks(merits**2 / (costs[fitting] + floor)))
        has_quota = (limits.least > 0) | (limits.most < limits.places)
        groups = np.where(has_quota, np.arange(len(has_quota)), -1)[limits.assays[fitting]]
        is_listed = _ranks(-ranks) < length
        for group in np.unique(groups):
            own = np.flatnonzero(groups == group)
            is_listed[own[np.argsort(ranks[own], kind="stable")[: 2 * size]]] = True
        fitting = fitting[is_listed]
    columns = np.unique(np.concatenate([fitting, kept, limits.cheapest_for_quotas()]).astype(int))
    return columns[np.argsort(limits.next_costs[columns], kind="stable")]


def _ranks(scores: np.ndarray) -> np.ndarray:
    """0 for the highest."""
    ranks = np.empty(len(scores), int)
    ranks[np.argsort(-scores, kind="stable")] = np.arange(len(scores))
    return ranks
