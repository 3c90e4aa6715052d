"""Maps each feature's ranks in a reference cohort to the training values at the same ranks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kofn.harmonise.scale import Profile
from kofn.preprocess.cohort_maps import LEAST_AT_FLOOR

_MIX_ROUNDS = 10
# The training mix counts for this many samples in the estimate of the other cohort's.
_MIX_PRIOR = 10
# Where the shares that are undetected differ more, the platforms differ in sensitivity, and ranks serve best.
_MOST_FLOOR_DIFFERENCE = 0.35


@dataclass(frozen=True)
class QuantileMapping:
    """A map that is fixed by a reference cohort. `shares` is the mix of classes estimated for that."""

    profile: Profile
    reference: np.ndarray
    shares: np.ndarray

    def with_estimated_mix(self, classify: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Matching ranks alone would force the training mix of classes on the cohort.

        So the classes are predicted, the training cohort is reweighted to that mix, and the two steps are
        repeated, as in Saerens, Latinne and Decaestecker (2002).
        """
        mapping = self
        ranks = _ranks(self.reference, self.reference)
        for _ in range(_MIX_ROUNDS):
            called = classify(mapping._mapped(self.reference, ranks))
            counts = np.bincount(called, minlength=len(self.shares)) + _MIX_PRIOR * self.profile.shares
            shares = counts / counts.sum()
            if np.array_equal(shares, mapping.shares):
                break
            mapping = replace(mapping, shares=shares)
        return mapping

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self._mapped(values, _ranks(values, self.reference))

    def _mapped(self, values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        beyond = (self.reference < self.profile.low) | (self.reference > self.profile.high)
        same_codes = np.array(self.profile.coded) & ~beyond.any(axis=0)
        ranks = self._above_floors(values, ranks) if self.profile.keeps_floors else ranks
        return np.where(same_codes, values, self.profile.values_at(ranks, self.shares))

    def _above_floors(self, values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Plain ranks would lose some detections of a marker in a cohort that detects it more often."""
        known = self.shares @ (self.profile.quantiles == self.profile.low).mean(axis=1) / self.shares.sum()
        floors = np.fmin.reduce(self.reference)
        counts = (self.reference == floors).sum(axis=0)
        seen = counts / (self.reference == self.reference).sum(axis=0).clip(min=1)
        has_floor = (known > LEAST_AT_FLOOR) & (counts > 1) & (abs(seen - known) < _MOST_FLOOR_DIFFERENCE)
        above = known + (1 - known) * (ranks - seen).clip(min=0) / (1 - seen).clip(min=1e-9)
        return np.where(has_floor, np.where(values <= floors, 0, above), ranks)


def _ranks(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Where each value lies in its column of `reference`, from 0 to 1. Ties take their middle."""
    ranks = np.full(values.shape, np.nan)
    for column, known in enumerate(reference.T):
        distinct, counts = np.unique(known[known == known], return_counts=True)
        if len(distinct):
            middles = (counts.cumsum() - counts / 2) / counts.sum()
            ranks[:, column] = np.interp(values[:, column], distinct, middles)
    return np.where(np.isnan(values), np.nan, ranks)
