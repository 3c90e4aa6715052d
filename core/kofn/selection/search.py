"""One selection, from the table to the panel."""

import copy
import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from kofn.data.join.features import locate
from kofn.errors import InputError, LimitError
from kofn.information.binning import bins_by_column
from kofn.information.target import encode_target
from kofn.matrices.columns import Columns
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.objectives.build import build_on, checked_k
from kofn.objectives.candidates import FeatureTable
from kofn.preprocess.marking import refuse_raw_counts
from kofn.runtime.checks import whole_number
from kofn.selection.chooser import Chooser
from kofn.selection.copies import by_merit, copies_of, without_copies
from kofn.selection.groups import survivors
from kofn.selection.interactions import DEFAULT_SCAN_WORK, Interaction, Scan, scan
from kofn.selection.outcome import ChosenFeature, Selection, shares_of
from kofn.selection.reservations import deserving, members
from kofn.selection.screening import screen
from kofn.selection.settings import Settings, Strategy

DEFAULT_POOL_SIZE = 90
_SPARE_CANDIDATES = 30
_FEWEST_SPARE_CANDIDATES = 2


class PanelSearch:
    """Checks the settings against the data when it is made; `run` then selects."""

    def __init__(self, X: Any, y: Any, settings: Settings) -> None:
        self.settings = settings
        self._chooser = Chooser(settings)
        if settings.strategy not in get_args(Strategy):
            raise InputError(f"strategy must be one of {get_args(Strategy)}; got {settings.strategy!r}.")
        self._scan_work = _checked_scan_work(settings)

        refuse_raw_counts(X)
        columns = Columns(X)
        target = None
        if y is not None or self._chooser.objective.needs_labels:
            target = encode_target(y, columns.n_samples, settings.target_type)
        self.k = checked_k(settings.k, columns.n_features)
        self.included = locate(columns.names, settings.include, "include")
        usable = self._usable(columns, locate(columns.names, settings.exclude, "exclude"))
        pool_size = max(DEFAULT_POOL_SIZE, self.k + _SPARE_CANDIDATES)
        if (fitting := self._chooser.default_pool_size) is not None:
            pool_size = max(fitting + len(self.included), self.k + _FEWEST_SPARE_CANDIDATES)
        if settings.pool_size is not None:
            least = self.k + (settings.strategy == "groups")
            pool_size = whole_number(f"With k = {self.k}, pool_size", settings.pool_size, least)
        self._room = pool_size - len(self.included)
        self.table = FeatureTable(
            columns, target, bins_by_column(columns, settings.bins, usable), settings.estimator, usable
        )
        self._free = np.setdiff1d(np.flatnonzero(usable), self.included)
        self._same_for_any_k: dict[str, Any] = {}

    def _usable(self, columns: Columns, excluded: list[int]) -> np.ndarray:
        if both := [columns.names[column] for column in self.included if column in excluded]:
            raise InputError(f"These features are in both include and exclude: {', '.join(both)}.")
        if len(self.included) > self.k:
            raise InputError(f"include names {len(self.included)} features, which is more than k = {self.k}.")
        usable = ~np.isin(np.arange(columns.n_features), excluded)
        if usable.sum() < self.k:
            raise InputError(
                f"Cannot choose k = {self.k} of the {usable.sum()} features that exclude leaves."
            )
        return usable

    def with_k(self, k: int) -> "PanelSearch":
        """The same search for a smaller panel. It shares the bins, the screening and the tables."""
        smaller = copy.copy(self)
        smaller.k = whole_number("k", k, max(1, len(self.included)), self.k)
        smaller.settings = replace(self.settings, k=smaller.k)
        return smaller

    def candidates(self) -> list[int]:
        """The columns of the last problem, in the table's order."""
        pool = self._pool() if self._places else []
        if len(pool) < self._places:  # Too few distinct columns: copies fill up, and constants last.
            pool = pool + by_merit(self.table, np.setdiff1d(self._free, pool))[: self._places - len(pool)]
        return sorted(pool + self.included)

    def problem(self) -> Problem:
        """What `run` first hands to the solver."""
        columns = self.candidates()
        whole = build_on(self.table, columns, self.k, self._chooser.objective)
        return self._chooser.for_solver(whole, columns, self.included)

    def run(self, list_copies: bool = True) -> Selection:
        """Without `list_copies`, which can cost more than the choice, none is listed as interchangeable."""
        columns = self.candidates()
        try:
            choice = self._chooser.choose(self.table, columns, self.k, self.included)
        except LimitError:
            if len(columns) > self.k:
                raise
            return self._selection(columns, columns, None, [], list_copies)
        worthy = self._worthy(columns)
        reserved = [one for one in worthy if not set(one.columns) <= set(choice.panel)]
        if reserved:
            given = sorted({*self.included, *members(worthy)})
            choice = self._chooser.choose(self.table, columns, self.k, given)
        return replace(
            self._selection(columns, choice.panel, choice.problem.hamiltonian, reserved, list_copies),
            status=choice.result.status,
            bound=choice.result.bound,
            sparsified_energy=None if self._chooser.sparsifier is None else choice.result.energy,
            details=choice.result.details,
        )

    @property
    def _places(self) -> int:
        return self.k - len(self.included)

    def _varying(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.asarray(columns, int)[self.table.codes.levels[columns] > 1]

    def _pool(self) -> list[int]:
        if "pool" in self._same_for_any_k:
            return self._same_for_any_k["pool"]
        table, room, eligible = self.table, self._room, self._varying(self._free)
        if len(eligible) > room and self.settings.strategy == "groups":
            winners = survivors(table, self._chooser, eligible, self.k, self.included, room)
            return self._distinct(winners)[:room]
        if len(eligible) <= room:
            pool = self._distinct(eligible)
        elif table.target is None:
            raise InputError(
                f"Screening {len(eligible):,} features to {room} needs labels. Pass y, raise pool_size, "
                "or use the strategy 'groups'."
            )
        else:
            pool = screen(table, eligible, self.included, self._leads(), room)
        return self._same_for_any_k.setdefault("pool", pool)

    def _distinct(self, columns: np.ndarray) -> list[int]:
        """The leads, then `columns` with the most relevant one of each set of copies."""
        ordered = dict.fromkeys([*self._leads(), *by_merit(self.table, columns)])
        return without_copies(self.table, list(ordered), self.included)

    def _scan(self) -> Scan | None:
        target = self.table.target
        if not (self._scan_work and self._places and target and self._chooser.objective.needs_labels):
            return None
        if "scan" not in self._same_for_any_k:
            ranked = [*self._varying(self.included), *by_merit(self.table, self._varying(self._free))]
            self._same_for_any_k["scan"] = scan(
                self.table.columns, target.codes, np.array(ranked, int), self._scan_work
            )
        return self._same_for_any_k["scan"]

    def _leads(self) -> list[int]:
        """The members of interactions that are worth more than the weakest third of the pool."""
        if (scanned := self._scan()) is None:
            return []
        rivals = by_merit(self.table, self._free)[: self._room][-max(3, self._room // 3) :]
        worthy = self._deserving(scanned.found, rivals)
        return [column for column in members(worthy) if column not in self.included]

    def _worthy(self, candidates: list[int]) -> list[Interaction]:
        """The interactions among `candidates` that are worth places in the panel."""
        if (scanned := self._scan()) is None:
            return []
        found = [one for one in scanned.found if set(one.columns) <= set(candidates)]
        rivals = by_merit(self.table, np.setdiff1d(candidates, self.included))[: self._places]
        return self._deserving(found, rivals)

    def _deserving(self, found: Sequence[Interaction], rivals: list[int]) -> list[Interaction]:
        return deserving(found, self.table.columns, self.included, self.table.binned.relevance[rivals])

    def _selection(
        self,
        columns: list[int],
        panel: list[int],
        energies: Hamiltonian | None,
        reserved: list[Interaction],
        list_copies: bool,
    ) -> Selection:
        """The panel as the only choice there was. `energies` is None if it was too large to build."""
        table, names = self.table, self.table.columns.names
        variables = np.searchsorted(columns, panel).tolist()
        shares = shares_of(energies or Hamiltonian(len(columns)), variables)
        given_places = set(members(reserved)).difference(self.included)
        features = [
            ChosenFeature(
                name=names[column],
                index=column,
                relevance=None if table.target is None else float(table.binned.relevance[column]),
                share=float(share),
                included=column in self.included,
                interchangeable=tuple(
                    names[c] for c in (copies_of(table, column, panel) if list_copies else ())
                ),
                reserved=column in given_places,
            )
            for column, share in zip(panel, shares, strict=True)
        ]
        scanned = self._scan()
        notes = [scanned.describe()] if scanned and scanned.pair_reach else []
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
            n_constant=int((table.codes.levels[self._free] == 1).sum()),
            target=table.target,
            details={},
            notes=tuple(notes),
        )


def _checked_scan_work(settings: Settings) -> float:
    work = settings.scan_work
    if work is None:
        return 0.0 if settings.estimator == "binned" else DEFAULT_SCAN_WORK
    if not isinstance(work, numbers.Real) or not 0 <= float(work) < math.inf:
        raise InputError(f"scan_work must be a number from 0 up, such as 1e10; got {work!r}.")
    return float(work)
