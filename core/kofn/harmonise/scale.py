"""What a panel stores of its training samples' scale, to check new samples and to bring them to it."""

from collections.abc import Collection
from typing import Self

import numpy as np
import pandas as pd

from kofn.harmonise.mixing import Mixture
from kofn.matrices.encoding import Encoding, quantiles
from kofn.matrices.frames import dense, distinct_counts, to_matrix
from kofn.preprocess.detection import are_codes
from kofn.preprocess.kinds import Kind
from kofn.preprocess.state import NormaliserState
from kofn.runtime.parts import Array, Part

LEVELS = (np.arange(25) + 0.5) / 25
_MOST_CODES = 5

# More would only swell the file, and fewer could all move by chance.
_MOST_CONTROLS = 200
_FEWEST_CONTROLS = 5
# 87% of a control's values lie within the first, and nearly none so far outside its range as the second.
_TYPICAL_DEVIATIONS = 1.5
_OUTSIDE_DEVIATIONS = 0.5


class Profile(Part):
    """The training values, by class or by fifth of a continuous target.

    Attributes:
        quantiles: Classes x 25 evenly spaced levels x columns.
        shares: Each class's share of the samples.
        coded: Whether each column has at most five values, as 0/1 mutations do.
        least_spread: The smallest difference between one sample's highest and lowest measured value.
        keeps_floors: Whether a mapping keeps what is undetected apart from what is not. Version 1 did not.
    """

    quantiles: Array
    shares: Array
    low: Array
    high: Array
    coded: list[bool]
    least_spread: float
    keeps_floors: bool = False

    @classmethod
    def fit(cls, values: np.ndarray, strata: np.ndarray, fill: np.ndarray) -> Self:
        strata = np.unique(strata, return_inverse=True)[1]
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


def moments(values: np.ndarray) -> np.ndarray:
    """Each column's mean, standard deviation and skewness, from quantiles so that outliers count little."""
    points = quantiles(values, LEVELS)
    means = points.mean(axis=0)
    spreads = points.std(axis=0)
    skews = (((points - means) / spreads.clip(min=1e-300)) ** 3).mean(axis=0)
    return np.array([means, spreads, skews])


class Controls(Part):
    """Features outside the panel that do not follow the target, and so show whether a scale is right.

    Attributes:
        centre, scale, low, high: Each one's mean, standard deviation and range in training.
        moments: As `moments` gives them. Version 2 had none.
    """

    features: list[str]
    centre: Array
    scale: Array
    low: Array
    high: Array
    moments: Array | None = None

    @classmethod
    def fit(cls, X: pd.DataFrame, candidates: Collection[str], strata: np.ndarray) -> Self:
        """Those of some evenly spaced `candidates` that vary, are never empty, and do not follow `strata`."""
        names = X.columns[X.columns.isin(candidates) & [kind.kind in "iuf" for kind in X.dtypes]]
        names = names[:: 1 + len(names) // _MOST_CONTROLS]
        values = dense(to_matrix(X[names]))
        values = np.where(np.isfinite(values).all(axis=0), values, 0)
        lower, upper = quantiles(values, np.array([0.25, 0.75]))
        varies = (upper > lower) & ~are_codes(values)
        names, values = names[varies], values[:, varies]
        stratum_means = pd.DataFrame(values).groupby(strata).transform("mean").to_numpy()
        by_chance = (3 * len(np.unique(strata)) + 3) / len(values)
        is_unrelated = stratum_means.var(axis=0) < by_chance * values.var(axis=0)
        values = values[:, is_unrelated]
        return cls(
            features=names[is_unrelated].tolist(),
            centre=values.mean(axis=0),
            scale=values.std(axis=0),
            low=values.min(axis=0),
            high=values.max(axis=0),
            moments=moments(values),
        )

    def verdicts(self, X: pd.DataFrame) -> np.ndarray:
        """For each sample: 1 if its controls are typical, -1 if half are out of range, and otherwise 0."""
        values = self.values(X)
        measured = np.sum(values == values, axis=1)
        typical = np.sum(abs(values - self.centre) < _TYPICAL_DEVIATIONS * self.scale, axis=1)
        beyond = np.maximum(self.low - values, values - self.high) > _OUTSIDE_DEVIATIONS * self.scale
        verdicts = np.select([2 * beyond.sum(axis=1) >= measured, 2 * typical > measured], [-1, 1])
        return np.where(measured >= _FEWEST_CONTROLS, verdicts, 0)

    def shift(self, X: pd.DataFrame) -> float | None:
        """How many standard deviations the typical control's mean has moved; None without enough controls."""
        means = pd.DataFrame((self.values(X) - self.centre) / self.scale).mean().dropna()
        return float(means.abs().median()) if len(means) >= _FEWEST_CONTROLS else None

    def values(self, X: pd.DataFrame) -> np.ndarray:
        """Samples x controls, with NaN for those that `X` lacks."""
        present = [name for name in self.features if name in X.columns]
        values = pd.DataFrame(dense(to_matrix(X[present])), X.index, present)
        return values.reindex(columns=self.features).to_numpy(float)


class TrainingScale(Part):
    """How a panel's features were preprocessed, and how their values then lay.

    Without `controls` it is from version 1, and keeps that version's checks and calibration.
    """

    normaliser: NormaliserState | None
    batch_column: str | None
    encoding: Encoding
    profile: Profile
    mixture: Mixture
    controls: Controls | None = None

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.normaliser.kinds if self.normaliser else {}

    @property
    def references(self) -> list[str]:
        return self.normaliser.references if self.normaliser else []

    @property
    def columns(self) -> list[str]:
        """The features, and those that measure a sample's depth or level."""
        parts = self.normaliser.parts if self.normaliser else []
        measuring = [name for part in parts for name in part.reference]
        return list(dict.fromkeys([*self.encoding.features, *measuring]))

    @property
    def control_features(self) -> list[str]:
        return self.controls.features if self.controls else []

    @property
    def columns_with_controls(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.control_features]))
