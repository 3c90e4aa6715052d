"""The features that an objective is built on."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kofn.errors import InputError
from kofn.information.binned import BinnedInformation
from kofn.information.binning import bin_columns
from kofn.information.blend import BlendedInformation
from kofn.information.codes import Codes
from kofn.information.target import Target
from kofn.matrices.columns import Columns
from kofn.model.estimator import Information

ESTIMATORS = ("blend", "binned")


@dataclass
class FeatureTable:
    """A table with its label, binned once however many problems are built from it.

    Attributes:
        usable: Which columns may be read. None is all of them.
    """

    columns: Columns
    target: Target | None
    bins: np.ndarray
    estimator: str
    usable: np.ndarray | None = None
    _last: tuple[list[int], Information] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.estimator not in ESTIMATORS:
            raise InputError(
                f"There is no estimator {self.estimator!r}. The known ones are: {', '.join(ESTIMATORS)}."
            )

    @functools.cached_property
    def codes(self) -> Codes:
        return bin_columns(self.columns, self.bins, self.usable)

    @functools.cached_property
    def binned(self) -> BinnedInformation:
        return BinnedInformation(self.codes, self.target)

    def codes_of(self, indices: Sequence[int]) -> Codes:
        is_whole_table = list(indices) == list(range(self.columns.n_features))
        return self.codes if is_whole_table else self.codes.take(indices)

    def information(self, indices: Sequence[int]) -> Information:
        """The estimates for these columns. The last are kept, for the next k of a sweep."""
        last = self._last  # Read once: a cluster worker's threads share the table.
        if last is None or last[0] != list(indices):
            self._last = last = list(indices), self._estimates(list(indices))
        return last[1]

    def _estimates(self, indices: list[int]) -> Information:
        if self.estimator == "binned" or self.target is None:
            return BinnedInformation(self.codes_of(indices), self.target)
        return BlendedInformation(self.codes_of(indices), self.columns.read(indices), self.target)


@dataclass
class TableCandidates:
    """Some columns of a `FeatureTable`, as `kofn.Candidates`."""

    table: FeatureTable
    indices: Sequence[int]
    k: int

    @property
    def n(self) -> int:
        return len(self.indices)

    @functools.cached_property
    def values(self) -> np.ndarray:
        return self.table.columns.read(list(self.indices)).T

    @functools.cached_property
    def codes(self) -> np.ndarray:
        return self.table.codes_of(self.indices).to_array().astype(np.int64)

    @property
    def y(self) -> np.ndarray:
        if self.table.target is None:
            raise InputError("This objective reads y, so it must set needs_labels.")
        return self.table.target.codes

    @functools.cached_property
    def information(self) -> Information:
        return self.table.information(self.indices)
