"""A target that is a measured number."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.wording import few, option
from kofn.targets.target import Target

TARGET_BINS = 5


@dataclass(frozen=True, eq=False)
class Continuous(Target):
    """Its strata are five quantile bins, from the lowest up."""

    kind = "continuous"

    values: np.ndarray

    @classmethod
    def of(cls, y: pd.Series) -> Self:
        if y.dtype.kind not in "iuf":
            raise InputError(f"A continuous target must be numeric; got values such as {y.iloc[0]!r}.")
        return cls(y.to_numpy(float))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows])

    @functools.cached_property
    def strata(self) -> np.ndarray:
        from kofn.information.binning import discretize  # Scoring new samples need not wait for Numba.

        return discretize(self.values, TARGET_BINS)

    @property
    def design(self) -> np.ndarray:
        return ((self.values - self.values.mean()) / (self.values.std() or 1))[:, None]

    @property
    def counts(self) -> dict[str, int]:
        ranges = pd.Series(self.values).groupby(self.strata).agg(["min", "max", "size"])
        ends = np.unique(ranges[["min", "max"]])
        digits = next((d for d in range(5, 17) if len({f"{end:.{d}g}" for end in ends}) == len(ends)), 17)
        return {
            f"{low:.{digits}g} to {high:.{digits}g}": int(size)
            for low, high, size in ranges.itertuples(index=False)
        }

    @property
    def outcomes(self) -> np.ndarray:
        return self.values

    def in_cohort(self, y: pd.Series) -> tuple[np.ndarray, Self, list[str]]:
        values = pd.to_numeric(y, errors="coerce").to_numpy(float)
        if not np.isfinite(values).all() or not np.ptp(values):
            raise InputError(f"The target is continuous, and the external labels are {few(y.unique())}.")
        return np.arange(len(values)), type(self)(values), []

    def describe(self) -> str:
        return (
            f"The target is continuous, from {self.values.min():g} to {self.values.max():g}. If its values "
            f"name classes, give {option('target_type', 'classes')}."
        )
