"""One selection, from the table to the panel."""

import copy
import math
import numbers
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from kofn.errors import InputError, LimitError
from kofn.information.binned import BinnedInformation
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Objective
from kofn.model.problem import Problem
from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.objective import Predictive
from kofn.runtime.checks import checked_seed, whole_number
from kofn.selection.affordable import AffordableSearch
from kofn.selection.alternatives import Alternatives
from kofn.selection.copies import DistinctColumns, by_relevance, copies_of
from kofn.selection.filters import screen_by_filters
from kofn.selection.groups import group_winners
from kofn.selection.interactions import DEFAULT_SCAN_WORK, Interaction, members
from kofn.selection.limits import Limits
from kofn.selection.optimiser import Optimiser, Solution
from kofn.selection.outcome import ChosenFeature, Selection, shares_of
from kofn.selection.prices import Prices
from kofn.selection.reservations import Reservations
from kofn.selection.scope import scope_of
from kofn.selection.screening import screen_by_objective
from kofn.solvers.chain import SolverChain
from kofn.targets.target import Target

Strategy = Literal["pool", "groups"]

DEFAULT_POOL_SIZE = 90
_SPARE_CANDIDATES = 30
_FEWEST_SPARE_CANDIDATES = 2
_MOST_ALTERNATIVES = 1000


class _Choice(NamedTuple):
    """`fixed` was given to the solver, and `placed` is the part of it that is there for `reserved`."""

    solution: Solution
    candidates: list[int]
    fixed: list[int]
    reserved: list[Interaction]
    placed: set[int]
    n_settled: int = 0


class PanelSearch:
    """A selector's options, checked against its training samples. `SelectKofN.search` makes one.

    Attributes:
        X: The training samples after preprocessing.
        target: Also where the objective needs no labels, and `table` therefore has none.
        k: The panel's size, or under a budget the most that it may be.
    """

    def __init__(
        self,
        selector: Any,
        objective: Objective,
        X: Any,
        table: FeatureTable,
        target: Target | None,
        included: list[int],
        prices: Prices,
    ) -> None:
        if selector.strategy not in get_args(Strategy):
            raise InputError(f"strategy must be one of {get_args(Strategy)}; got {selector.strategy!r}.")
        self.X, self.table, self.target, self.included = X, table, target, included
        self.prices = prices
        self.free = np.setdiff1d(np.flatnonzero(table.usable), included, assume_unique=True)
        self._objective = objective
        work = _checked_scan_work(selector.scan_work, table.estimator.scans_interactions)
        self._reservations = Reservations(table, included, self.free, work)
        self._filtered: dict[tuple[int, int], list[int]] = {}  # The filters do not depend on k.
        self._configure(selector)

    def _configure(self, selector: Any) -> None:
        self._selector = selector
        chain = SolverChain(
            selector.solver, selector.solver_options, selector.sparsifier, selector.sparsifier_options
        )
        self._optimiser = Optimiser(self._objective, chain, checked_seed(selector.random_state))
        self._n_alternatives = whole_number("alternatives", selector.alternatives, 0, _MOST_ALTERNATIVES)
        self.scope = scope_of(selector, self.table, self.included, self.prices, self._reservations)
        self.k = self.scope.k
        self._places = self.k - len(self.included)
        pool_size = max(DEFAULT_POOL_SIZE, self.k + _SPARE_CANDIDATES)
        asked = self._objective.default_pool_size(self._places), chain.solver.default_pool_size()
        if sizes := [size for size in asked if size is not None]:
            pool_size = max(min(sizes) + len(self.included), self.k + _FEWEST_SPARE_CANDIDATES)
        if selector.pool_size is not None:
            pool_size = whole_number(f"With k = {self.k}, pool_size", selector.pool_size, self.k)
        self._room = pool_size - len(self.included)

    def with_params(self, **params: Any) -> Self:
        """The search with another `k`, budget or solver. It shares the bins, the scan and the filters."""
        other = copy.copy(self)
        other._configure(self._selector.with_params(**params))
        return other

    def candidates(self) -> list[int]:
        """The columns of the last problem, in the table's order, where there is no budget or quota."""
        pool = self._pool() if self._places else []
        if len(pool) < self._places:  # Too few distinct columns: copies fill up, and constants last.
            rest = np.setdiff1d(self.scope.eligible, pool)
            pool = pool + by_relevance(self.table, rest)[: self._places - len(pool)]
        return sorted(pool + self.included)

    def problem(self) -> Problem:
        """What `run` first hands to the solver."""
        if not self.k:
            raise InputError(f"There is no problem to write. {self.scope.note}")
        if self.scope.limits:
            return self._affordable(self.included).problem()
        return self._optimiser.problem(self.table, self.candidates(), self.k, self.included)

    def run(self, list_copies: bool = True) -> Selection:
        """Without `list_copies`, there are no copies or alternatives, which can cost more than the choice."""
        if not self.k:
            return self._selection([], [], None, [], set(), list_copies=False)
        if self.scope.limits:
            choice = self._within_limits(self.scope.limits)
        else:
            columns = self.candidates()
            try:
                choice = self._of_k(columns)
            except LimitError:
                if len(columns) > self.k:
                    raise
                return self._selection(columns, columns, None, [], set(), list_copies)
        solution, columns, _, reserved, placed, n_settled = choice
        selection = replace(
            self._selection(
                columns, solution.panel, solution.problem.hamiltonian, reserved, placed, list_copies
            ),
            status=solution.result.status,
            bound=solution.result.bound,
            sparsified_energy=None if self._optimiser.chain.sparsifier is None else solution.result.energy,
            details=solution.result.details,
            n_settled=n_settled,
        )
        if not (list_copies and self._n_alternatives):
            return selection
        limits = self.scope.limits or self.scope.without_limits(self.prices, self.included)
        near = Alternatives(self.table, limits, self.prices, solution, columns, choice.fixed)
        interacting = [name for names in selection.interactions_in_panel for name in names]
        return replace(
            selection,
            alternatives=tuple(near.panels(self._optimiser, self._n_alternatives)),
            replacements=tuple(near.replacements(interacting)),
        )

    def _of_k(self, columns: list[int]) -> _Choice:
        solution = self._solve(columns, self.included)
        wanted = self._reservations.in_panel(columns, self._places) if self._places else []
        reserved = [one for one in wanted if not set(one.columns) <= set(solution.panel)]
        placed = set(members(reserved)).difference(self.included)
        fixed = self.included
        if reserved:
            fixed = sorted({*self.included, *members(wanted)})
            solution = self._solve(columns, fixed)
            if swaps := self._reservations.replacements(solution.panel, fixed):
                placed.update(swaps.values())
                columns = sorted({*columns, *swaps.values()}.difference(swaps))
                fixed = sorted({*fixed, *swaps.values()})
                solution = self._solve(columns, fixed)
        return _Choice(solution, columns, fixed, reserved, placed)

    def _within_limits(self, limits: Limits) -> _Choice:
        """An interaction gets its places if the limits allow, and it says more than what it pushes out."""
        search = self._affordable(self.included)
        choice = _Choice(search.solve(), search.candidates, search.given, [], set(), search.n_settled)
        leads = self._reservations.in_pool(self._room, self._places) if self._places else []
        if not leads:
            return choice
        relevance = self.table.binned.relevance
        for one in self._reservations.in_panel(sorted({*search.candidates, *leads}), self._places):
            fixed = sorted({*self.included, *choice.placed, *one.columns})
            before = choice.solution.panel
            if set(one.columns) <= set(before) or not limits.admits(fixed):
                continue
            search = self._affordable(fixed)
            solution = search.solve()
            if one.synergy + relevance[solution.panel].sum() > relevance[before].sum():
                placed = set(fixed).difference(self.included)
                choice = _Choice(
                    solution,
                    search.candidates,
                    search.given,
                    [*choice.reserved, one],
                    placed,
                    search.n_settled,
                )
        return choice

    def _affordable(self, given: list[int]) -> AffordableSearch:
        assert self.scope.limits is not None
        is_predictive = isinstance(self._objective, Predictive)
        leads = self._pool() if self._places and not is_predictive else []
        may_settle = is_predictive and self._selector.pool_size is None
        size = self._room + len(self.included) - len(given)
        return AffordableSearch(
            self.table, self._optimiser, self.scope.limits, given, size, leads, may_settle
        )

    def chosen_elsewhere(self, panel: list[int], chooser: str, list_copies: bool) -> Selection:
        """The columns that another selector chose, described as `run` describes its own."""
        if self.scope.limits:
            raise InputError(f"{chooser} knows no budget or quota. Leave those out, or use SelectKofN.")
        selection = self._selection(panel, panel, None, [], set(), list_copies, is_scanned=False)
        return replace(selection, status="feasible", chosen_by=chooser)

    def _solve(self, columns: list[int], given: list[int]) -> Solution:
        return self._optimiser.solve(self.table, columns, self.k, given)

    def _pool(self) -> list[int]:
        table, included, room = self.table, self.included, self._room
        eligible = self.scope.eligible[table.varies[self.scope.eligible]]
        leads = [column for column in self._reservations.in_pool(room, self._places) if column in eligible]
        if self._selector.strategy == "groups":
            eligible = group_winners(table, self._optimiser, eligible, self.k, included, room)
        pool = screen_by_objective(self._objective, table, eligible, included, leads, k=self.k, size=room)
        if pool is not None:
            return pool
        if table.target is None:
            eligible = group_winners(table, self._optimiser, eligible, self.k, included, room)
        if len(eligible) <= room:
            ranked = self._optimiser.by_merit(table, eligible)
            return DistinctColumns(table, included, room, [*leads, *ranked]).admitted
        key = room, len(eligible)
        if key not in self._filtered:
            self._filtered[key] = screen_by_filters(table, eligible, included, leads, room)
        return self._filtered[key]

    def _selection(
        self,
        columns: list[int],
        panel: list[int],
        energies: Hamiltonian | None,
        reserved: list[Interaction],
        placed: set[int],
        list_copies: bool,
        is_scanned: bool = True,
    ) -> Selection:
        """The panel as the only choice there was. `energies` is None if it was too large to build."""
        table, names = self.table, self.table.columns.names
        variables = np.searchsorted(columns, panel).tolist()
        shares = shares_of(energies or Hamiltonian(len(columns)), variables)
        relevances = [None] * len(panel)
        if self.target is not None and not self.target.is_censored:
            # An objective without labels has a table without them.
            binned = (
                BinnedInformation(table.codes, self.target.codes) if table.target is None else table.binned
            )
            relevances = binned.relevance[panel].tolist()
        copies = copies_of(table, panel) if list_copies else {}
        features = [
            ChosenFeature(
                name=names[column],
                index=column,
                relevance=relevance,
                share=float(share),
                included=column in self.included,
                interchangeable=tuple(names[other] for other in copies.get(column, ())),
                reserved=column in placed,
            )
            for column, share, relevance in zip(panel, shares, relevances, strict=True)
        ]
        scanned = self._reservations.scan if self._places and is_scanned else None
        notes = [self.scope.note] if self.scope.note else []
        if scanned and scanned.pair_reach:
            notes.append(scanned.describe(names))
        notes += [
            f"{' + '.join(names[column] for column in one.columns)} say {one.synergy:.2f} bits more together "
            "than apart. They were given their places because the objective alone left them out."
            for one in reserved
        ]
        return Selection(
            features=tuple(sorted(features, key=lambda feature: -feature.share)),
            energy=None if energies is None else energies.energy_of(variables),
            status="optimal",
            bound=None,
            sparsified_energy=None,
            candidates=tuple(columns),
            n_features=table.columns.n_features,
            n_constant=int((~table.varies[self.free]).sum()),
            target=self.target,
            details={},
            notes=tuple(notes),
            energy_is=self._objective.energy_is,
            interactions=scanned.named(names) if scanned else (),
            cost=self.prices.cost(panel),
            false_discovery_rate=self.scope.false_discovery_rate,
        )


def _checked_scan_work(work: Any, by_default: bool) -> float:
    if work is None:
        return DEFAULT_SCAN_WORK if by_default else 0.0
    if not isinstance(work, numbers.Real) or not 0 <= float(work) < math.inf:
        raise InputError(f"scan_work must be a number from 0 up, such as 1e10; got {work!r}.")
    return float(work)
