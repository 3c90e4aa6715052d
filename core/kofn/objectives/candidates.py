"""The features that an objective is built on."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from kofn.errors import InputError
from kofn.information.binned import BinnedInformation
from kofn.information.binning import bin_columns
from kofn.information.codes import Codes
from kofn.matrices.columns import Columns
from kofn.model.objective import Estimator, Information
from kofn.targets.target import Target

Model = TypeVar("Model")


@dataclass
class FeatureTable:
    """A table with its target, binned at most once however many problems are built from it.

    Attributes:
        target: None for an objective that needs no labels.
        usable: Which columns may be read.
        modalities, groups, covariates, cohorts: As in `Candidates`, where they are known.
    """

    columns: Columns
    target: Target | None
    bins: np.ndarray
    estimator: Estimator
    usable: np.ndarray
    modalities: Sequence[str] | None = None
    groups: np.ndarray | None = None
    covariates: np.ndarray | None = None
    cohorts: np.ndarray | None = None
    _last: tuple[list[int], Information] | None = field(default=None, init=False, repr=False)
    _fitted: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def independent_samples(self) -> float:
        """What the samples are worth to a test if those of one group are all alike (Kish's rule)."""
        if self.groups is None:
            return self.columns.n_samples
        sizes = np.unique(self.groups, return_counts=True)[1]
        return float(sizes.sum() ** 2 / np.square(sizes).sum())

    def fitted(self, fit: Callable[["FeatureTable"], Model]) -> Model:
        """`fit(self)`, made once for the screening and for every problem."""
        if fit not in self._fitted:
            self._fitted[fit] = fit(self)
        return self._fitted[fit]

    @functools.cached_property
    def codes(self) -> Codes:
        return bin_columns(self.columns, self.bins, self.usable)

    @functools.cached_property
    def varies(self) -> np.ndarray:
        """Which columns are usable and have more than one value."""
        return self.codes.levels > 1

    @functools.cached_property
    def binned(self) -> BinnedInformation:
        return BinnedInformation(self.codes, None if self.target is None else self.target.codes)

    def halves(self, chosen: Sequence[int] | np.ndarray) -> np.ndarray:
        """Each chosen column as a row of bits, cut on whichever side of its median is the more even."""
        return self.columns.read(chosen) > self.codes.middles[np.asarray(chosen), None]

    def known_causes(self) -> np.ndarray:
        """Samples x columns of what is in the model in any case: each cohort's mean, and covariates."""
        cohorts = np.zeros(self.columns.n_samples, int) if self.cohorts is None else self.cohorts
        means = np.eye(cohorts.max() + 1)[cohorts]
        return means if self.covariates is None else np.hstack([means, self.covariates])

    def codes_of(self, indices: Sequence[int]) -> Codes:
        is_whole_table = list(indices) == list(range(self.columns.n_features))
        return self.codes if is_whole_table else self.codes.take(indices)

    def information(self, candidates: "TableCandidates") -> Information:
        """The last estimates are kept, for the next k of a sweep."""
        last = self._last  # Read once: a cluster worker's threads share the table.
        if last is None or last[0] != list(candidates.indices):
            self._last = last = list(candidates.indices), self.estimator.estimate(candidates)
        return last[1]


@dataclass
class TableCandidates:
    """Some columns of a `FeatureTable`, as `kofn.Candidates`."""

    table: FeatureTable
    indices: Sequence[int]
    k: int
    included: Sequence[int]

    @property
    def n(self) -> int:
        return len(self.indices)

    @property
    def names(self) -> list[str]:
        return [self.table.columns.names[index] for index in self.indices]

    @property
    def modalities(self) -> list[str]:
        known = self.table.modalities
        return ["data"] * self.n if known is None else [known[index] for index in self.indices]

    @functools.cached_property
    def values(self) -> np.ndarray:
        return self.table.columns.read(list(self.indices)).T

    @functools.cached_property
    def codes(self) -> np.ndarray:
        return self.table.codes_of(self.indices).to_array().astype(np.int64)

    @property
    def target(self) -> Target:
        if self.table.target is None:
            raise InputError("This objective reads y, so it must set needs_labels.")
        return self.table.target

    @property
    def y(self) -> np.ndarray:
        return self.target.codes

    @property
    def groups(self) -> np.ndarray | None:
        return self.table.groups

    @property
    def covariates(self) -> np.ndarray | None:
        return self.table.covariates

    @property
    def cohorts(self) -> np.ndarray | None:
        return self.table.cohorts

    @functools.cached_property
    def information(self) -> Information:
        return self.table.information(self)
