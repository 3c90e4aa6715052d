"""Carries another cohort's values onto the training scale, without its labels."""

from dataclasses import dataclass

import numpy as np

from kofn.panel.encoding import quantiles
from kofn.panel.model import Model
from kofn.runtime.parts import Array, Part
from kofn.targets.target import Target

FEWEST_REFERENCE_SAMPLES = 20
METHOD = (
    "Each feature's ranks in that cohort were mapped to the training cohort's values at the same ranks, "
    "allowing for another mix of classes. No label of that cohort was used."
)

_LEVELS = (np.arange(25) + 0.5) / 25
_MOST_CODES = 5
_MIX_ROUNDS = 10
# The training mix counts for this many samples in the estimate of the other cohort's.
_MIX_PRIOR = 10


class Profile(Part):
    """The training values, by class or by fifth of a continuous target.

    Attributes:
        quantiles: Classes x 25 evenly spaced levels x columns.
        shares: Each class's share of the samples.
        coded: Whether each column has at most five values, as 0/1 mutations do.
        least_spread: The smallest difference between one sample's highest and lowest measured value.
    """

    quantiles: Array
    shares: Array
    low: Array
    high: Array
    coded: list[bool]
    least_spread: float

    @classmethod
    def fit(cls, values: np.ndarray, target: Target, fill: np.ndarray) -> "Profile":
        strata = np.unique(target.strata, return_inverse=True)[1]
        values = np.where(np.isnan(values), fill, values)
        coded = (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) < _MOST_CODES
        return cls(
            quantiles=np.stack([quantiles(values[strata == s], _LEVELS) for s in range(strata.max() + 1)]),
            shares=np.bincount(strata) / len(strata),
            low=values.min(axis=0),
            high=values.max(axis=0),
            coded=coded.tolist(),
            least_spread=0.0 if coded.all() else float(np.ptp(values[:, ~coded], axis=1).min()),
        )

    def values_at(self, ranks: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The values at `ranks`, from 0 to 1, in a training cohort with these shares of the classes."""
        points = self.quantiles.reshape(-1, len(self.low)).T
        order = np.argsort(points, axis=1, kind="stable")
        weights = (shares / shares.sum() / self.quantiles.shape[1]).repeat(self.quantiles.shape[1])[order]
        levels = weights.cumsum(axis=1) - weights / 2
        # The columns are laid end to end, so that one interpolation serves them all.
        offsets = np.arange(len(points))[:, None]
        wanted = ranks.T.clip(levels[:, :1], levels[:, -1:]) + offsets
        return np.interp(wanted, (levels + offsets).ravel(), np.take_along_axis(points, order, 1).ravel()).T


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

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self._mapped(values, _ranks(values, self.reference))

    def _mapped(self, values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        beyond = (self.reference < self.profile.low) | (self.reference > self.profile.high)
        same_codes = np.array(self.profile.coded) & ~beyond.any(axis=0)
        return np.where(same_codes, values, self.profile.values_at(ranks, self.shares))


def _ranks(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Where each value lies in its column of `reference`, from 0 to 1. Ties take their middle."""
    ranks = np.full(values.shape, np.nan)
    for column, known in enumerate(reference.T):
        distinct, counts = np.unique(known[known == known], return_counts=True)
        if len(distinct):
            middles = (counts.cumsum() - counts / 2) / counts.sum()
            ranks[:, column] = np.interp(values[:, column], distinct, middles)
    return np.where(np.isnan(values), np.nan, ranks)
