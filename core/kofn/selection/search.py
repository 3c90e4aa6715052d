"""One selection, from the table to the panel."""

import copy
import math
import numbers
from dataclasses import replace
from typing import Any, Literal, Self, get_args

import numpy as np

from kofn.errors import InputError, LimitError
from kofn.information.binned import BinnedInformation
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Objective
from kofn.model.problem import Problem
from kofn.objectives.build import checked_k
from kofn.objectives.candidates import FeatureTable
from kofn.runtime.checks import checked_seed, whole_number
from kofn.selection.copies import DistinctColumns, by_relevance, copies_of
from kofn.selection.filters import screen_by_filters
from kofn.selection.groups import group_winners
from kofn.selection.interactions import DEFAULT_SCAN_WORK, Interaction, members
from kofn.selection.optimiser import Optimiser, Solution
from kofn.selection.outcome import ChosenFeature, Selection, shares_of
from kofn.selection.reservations import Reservations
from kofn.selection.screening import screen_by_objective
from kofn.solvers.chain import SolverChain
from kofn.targets.target import Target

Strategy = Literal["pool", "groups"]

DEFAULT_POOL_SIZE = 90
_SPARE_CANDIDATES = 30
_FEWEST_SPARE_CANDIDATES = 2


class PanelSearch:
    """A selector's options, checked against its training samples. `SelectKofN.search` makes one.

    Attributes:
        X: The training samples after preprocessing.
        target: Also where the objective needs no labels, and `table` therefore has none.
    """

    def __init__(
        self,
        selector: Any,
        objective: Objective,
        X: Any,
        table: FeatureTable,
        target: Target | None,
        included: list[int],
    ) -> None:
        if selector.strategy not in get_args(Strategy):
            raise InputError(f"strategy must be one of {get_args(Strategy)}; got {selector.strategy!r}.")
        self.X, self.table, self.target, self.included = X, table, target, included
        self.free = np.setdiff1d(np.flatnonzero(table.usable), included, assume_unique=True)
        self._objective = objective
        work = _checked_scan_work(selector.scan_work, table.estimator.scans_interactions)
        self._reservations = Reservations(table, included, self.free, work)
        self._filtered: dict[int, list[int]] = {}  # By the pool's size: the filters do not depend on k.
        self._configure(selector)

    def _configure(self, selector: Any) -> None:
        self._selector = selector
        chain = SolverChain(
            selector.solver, selector.solver_options, selector.sparsifier, selector.sparsifier_options
        )
        self._optimiser = Optimiser(self._objective, chain, checked_seed(selector.random_state))
        self.k = checked_k(selector.k, self.table.columns.n_features)
        self._places = self.k - len(self.included)
        if self._places < 0:
            raise InputError(f"include names {len(self.included)} features, which is more than k = {self.k}.")
        if (usable := self.table.usable.sum()) < self.k:
            raise InputError(
                f"Cannot choose k = {self.k} of the {usable} features that exclude and the audit leave."
            )
        pool_size = max(DEFAULT_POOL_SIZE, self.k + _SPARE_CANDIDATES)
        asked = self._objective.default_pool_size(self._places), chain.solver.default_pool_size()
        if sizes := [size for size in asked if size is not None]:
            pool_size = max(min(sizes) + len(self.included), self.k + _FEWEST_SPARE_CANDIDATES)
        if selector.pool_size is not None:
            pool_size = whole_number(f"With k = {self.k}, pool_size", selector.pool_size, self.k)
        self._room = pool_size - len(self.included)

    def with_params(self, **params: Any) -> Self:
        """The search with another `k` or solver. It shares the bins, the scan and the filters."""
        other = copy.copy(self)
        other._configure(self._selector.with_params(**params))
        return other

    def candidates(self) -> list[int]:
        """The columns of the last problem, in the table's order."""
        pool = self._pool() if self._places else []
        if len(pool) < self._places:  # Too few distinct columns: copies fill up, and constants last.
            pool = pool + by_relevance(self.table, np.setdiff1d(self.free, pool))[: self._places - len(pool)]
        return sorted(pool + self.included)

    def problem(self) -> Problem:
        """What `run` first hands to the solver."""
        return self._optimiser.problem(self.table, self.candidates(), self.k, self.included)

    def run(self, list_copies: bool = True) -> Selection:
        """Without `list_copies`, which can cost more than the choice, none is listed as interchangeable."""
        columns = self.candidates()
        try:
            solution = self._solve(columns, self.included)
        except LimitError:
            if len(columns) > self.k:
                raise
            return self._selection(columns, columns, None, [], set(), list_copies)
        wanted = self._reservations.in_panel(columns, self._places) if self._places else []
        reserved = [one for one in wanted if not set(one.columns) <= set(solution.panel)]
        placed = set(members(reserved)).difference(self.included)
        if reserved:
            fixed = sorted({*self.included, *members(wanted)})
            solution = self._solve(columns, fixed)
            if swaps := self._reservations.replacements(solution.panel, fixed):
                placed.update(swaps.values())
                columns = sorted({*columns, *swaps.values()}.difference(swaps))
                solution = self._solve(columns, sorted({*fixed, *swaps.values()}))
        return replace(
            self._selection(
                columns, solution.panel, solution.problem.hamiltonian, reserved, placed, list_copies
            ),
            status=solution.result.status,
            bound=solution.result.bound,
            sparsified_energy=None if self._optimiser.chain.sparsifier is None else solution.result.energy,
            details=solution.result.details,
        )

    def chosen_elsewhere(self, panel: list[int], chooser: str, list_copies: bool) -> Selection:
        """The columns that another selector chose, described as `run` describes its own."""
        selection = self._selection(panel, panel, None, [], set(), list_copies, is_scanned=False)
        return replace(selection, status="feasible", chosen_by=chooser)

    def _solve(self, columns: list[int], given: list[int]) -> Solution:
        return self._optimiser.solve(self.table, columns, self.k, given)

    def _pool(self) -> list[int]:
        table, included, room = self.table, self.included, self._room
        eligible, leads = self.free[table.varies[self.free]], self._reservations.in_pool(room, self._places)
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
        if room not in self._filtered:
            self._filtered[room] = screen_by_filters(table, eligible, included, leads, room)
        return self._filtered[room]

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
        notes = [scanned.describe(names)] if scanned and scanned.pair_reach else []
        notes += [
            f"{' + '.join(names[column] for column in one.columns)} say {one.synergy:.2f} bits more together "
            "than apart. They were given their places; the objective alone left them out."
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
        )


def _checked_scan_work(work: Any, by_default: bool) -> float:
    if work is None:
        return DEFAULT_SCAN_WORK if by_default else 0.0
    if not isinstance(work, numbers.Real) or not 0 <= float(work) < math.inf:
        raise InputError(f"scan_work must be a number from 0 up, such as 1e10; got {work!r}.")
    return float(work)
