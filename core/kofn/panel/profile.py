"""The training values of a panel's features, summed up for the scale checks and the alignment."""

import numpy as np

from kofn.matrices.frames import distinct_counts
from kofn.panel.encoding import quantiles
from kofn.runtime.parts import Array, Part
from kofn.targets.target import Target

LEVELS = (np.arange(25) + 0.5) / 25
_MOST_CODES = 5


class Profile(Part):
    """The training values, by class or by fifth of a continuous target.

    Attributes:
        quantiles: Classes x 25 evenly spaced levels x columns.
        shares: Each class's share of the samples.
        coded: Whether each column has at most five values, as 0/1 mutations do.
        least_spread: The smallest difference between one sample's highest and lowest measured value.
        keeps_floors: Whether alignment keeps what is undetected apart from what is not. Version 1 did not.
    """

    quantiles: Array
    shares: Array
    low: Array
    high: Array
    coded: list[bool]
    least_spread: float
    keeps_floors: bool = False

    @classmethod
    def fit(cls, values: np.ndarray, target: Target, fill: np.ndarray) -> "Profile":
        strata = np.unique(target.strata, return_inverse=True)[1]
        values = np.where(np.isnan(values), fill, values)
        coded = distinct_counts(values) <= _MOST_CODES
        return cls(
            quantiles=np.stack([quantiles(values[strata == s], LEVELS) for s in range(strata.max() + 1)]),
            shares=np.bincount(strata) / len(strata),
            low=values.min(axis=0),
            high=values.max(axis=0),
            coded=coded.tolist(),
            least_spread=0.0 if coded.all() else float(np.ptp(values[:, ~coded], axis=1).min()),
            keeps_floors=True,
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
