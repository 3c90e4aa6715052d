"""What every kind of target offers."""

import functools
from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
import pandas as pd

Label = bool | int | float | str


class Target(ABC):
    """The outcome of each sample.

    Attributes:
        kind: Its name as a `target_type`.
        values: A number for each sample, by which the samples can be sorted.
        is_censored: Whether some values are only lower bounds, so that `values` and `codes` mislead a model.
        ends: What the samples are called in which `design` is low, and high.

    Example:
        >>> target = kofn.SelectKofN(1).fit([[0], [1], [2]], ["b", "a", "b"]).selection_.target
        >>> target.kind, target.counts
        ('classes', {'b': 2, 'a': 1})
    """

    kind: ClassVar[str]
    is_censored: ClassVar[bool] = False
    ends: ClassVar[tuple[str, str]] = ("low values", "high values")
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    @abstractmethod
    def of(cls, y: pd.Series) -> Self:
        """From the outcomes as `Dataset.y` holds them."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The target of the samples at these positions."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """Each sample's stratum, from 0. Folds hold a like share of each."""

    @property
    @abstractmethod
    def design(self) -> np.ndarray:
        """Samples x columns of numbers, which a linear model can stand in for the target."""

    @property
    @abstractmethod
    def counts(self) -> dict[str, int]:
        """{a stratum's name: its samples}."""

    @property
    @abstractmethod
    def outcomes(self) -> np.ndarray:
        """Each sample's outcome as scikit-learn's tools take it for `y`."""

    @abstractmethod
    def describe(self) -> str:
        """How the target was read, in a sentence."""

    @property
    def facets(self) -> list[np.ndarray]:
        """The numbers that make up each sample's outcome, the last being the first to sort by."""
        return [self.values]

    def within_sets(self, rows: np.ndarray) -> np.ndarray:
        """Columns x samples, less each matched set's mean if the study has such."""
        return rows

    def outcome_in_words(self, row: int) -> str:
        return f"{self.values[row]:.3g}"

    def as_series(self, index: pd.Index) -> pd.Series:
        """Each sample's outcome as `Dataset.y` holds it."""
        return pd.Series(self.outcomes, index)

    def as_columns(self) -> dict[str, np.ndarray]:
        """Each sample's outcome as columns of a CSV file."""
        return {"truth": self.outcomes}

    @functools.cached_property
    def codes(self) -> np.ndarray:
        """The strata as the counts of information need them: numbered from 0, with none empty."""
        return np.unique(self.strata, return_inverse=True)[1]

    @property
    def n_codes(self) -> int:
        return int(self.codes.max()) + 1
