"""Carries another cohort's values onto the training scale, without its labels."""

from dataclasses import dataclass

import numpy as np

from kofn.panel.drift import Drift
from kofn.panel.model import Model
from kofn.panel.profile import Profile
from kofn.preprocess.cohort_maps import LEAST_AT_FLOOR

FEWEST_REFERENCE_SAMPLES = 20
METHOD = (
    "Each feature's ranks in that cohort were mapped to the training cohort's values at the same ranks, "
    "allowing for another mix of classes. No label of that cohort was used."
)

_MIX_ROUNDS = 10
# The training mix counts for this many samples in the estimate of the other cohort's.
_MIX_PRIOR = 10
# Where the shares that are undetected differ more, the platforms differ in sensitivity, and ranks serve best.
_MOST_FLOOR_DIFFERENCE = 0.35


@dataclass(frozen=True)
class Alignment:
    """A map that is fixed by a reference cohort. `shares` is the mix of classes estimated for that."""

    profile: Profile
    reference: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(cls, model: Model, profile: Profile, reference: np.ndarray) -> "Alignment":
        """Matching ranks alone would force the training mix of classes on the cohort. So the classes are
        predicted, the training cohort is reweighted to that mix, and the two steps are repeated."""
        shares, ranks = profile.shares, _ranks(reference, reference)
        for _ in range(_MIX_ROUNDS if model.predictor.classes else 0):
            called = model.predict(cls(profile, reference, shares)._mapped(reference, ranks)).argmax(axis=1)
            counts = np.bincount(called, minlength=len(shares)) + _MIX_PRIOR * profile.shares
            previous, shares = shares, counts / counts.sum()
            if np.array_equal(previous, shares):
                break
        return cls(profile, reference, shares)

    @classmethod
    def where_needed(cls, drift: Drift, profile: Profile, cohort: np.ndarray) -> np.ndarray:
        """The cohort with its drift undone, and ranks mapped only in the columns that still differ."""
        values = np.where(profile.coded, cohort, drift.undone(cohort))
        differs = drift.leaves_different(profile, cohort)
        if not differs.any():
            return values
        return np.where(differs, cls(profile, cohort, drift.shares.clip(1e-3)).apply(cohort), values)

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
