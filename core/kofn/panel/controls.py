"""Features outside the panel that do not follow the target, and so show whether a sample's scale is right."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from kofn.matrices.frames import dense, to_matrix
from kofn.panel.encoding import quantiles
from kofn.preprocess.detection import are_codes
from kofn.runtime.parts import Array, Part
from kofn.targets.target import Target

_COUNT = 12
_CANDIDATES = 100
_FEWEST = 5
_TYPICAL_DEVIATIONS = 1.5
_OUTSIDE_DEVIATIONS = 0.5


class Controls(Part):
    """Each control's mean, standard deviation and range in training, after preprocessing."""

    features: list[str]
    centre: Array
    scale: Array
    low: Array
    high: Array

    @classmethod
    def fit(cls, X: pd.DataFrame, candidates: Collection[str], target: Target) -> "Controls":
        """The `candidates` that follow the target least, among some that always vary and are never empty."""
        names = X.columns[X.columns.isin(candidates) & [kind.kind in "iuf" for kind in X.dtypes]]
        names = names[:: 1 + len(names) // _CANDIDATES]
        values = dense(to_matrix(X[names]))
        values = np.where(np.isfinite(values).all(axis=0), values, 0)
        lower, upper = quantiles(values, np.array([0.25, 0.75]))
        usable = np.flatnonzero((upper > lower) & ~are_codes(values))
        by_stratum = pd.DataFrame(values[:, usable]).groupby(target.strata).transform("mean")
        explained = by_stratum.var(ddof=0).to_numpy() / values[:, usable].var(axis=0)
        by_chance = (3 * len(np.unique(target.strata)) + 3) / len(values)
        chosen = usable[np.argsort(explained, kind="stable")][: min(_COUNT, np.sum(explained < by_chance))]
        values = values[:, chosen]
        return cls(
            features=names[chosen].tolist(),
            centre=values.mean(axis=0),
            scale=values.std(axis=0),
            low=values.min(axis=0),
            high=values.max(axis=0),
        )

    def verdicts(self, X: pd.DataFrame) -> np.ndarray:
        """For each sample: 1 if its controls are typical, -1 if half are out of range, and otherwise 0."""
        values = self._values(X)
        measured = np.sum(values == values, axis=1)
        typical = np.sum(abs(values - self.centre) < _TYPICAL_DEVIATIONS * self.scale, axis=1)
        beyond = np.maximum(self.low - values, values - self.high) > _OUTSIDE_DEVIATIONS * self.scale
        verdicts = np.select([2 * beyond.sum(axis=1) >= measured, 2 * typical > measured], [-1, 1])
        return np.where(measured >= _FEWEST, verdicts, 0)

    def shift(self, X: pd.DataFrame) -> float | None:
        """How many standard deviations the typical control's mean has moved; None without enough controls."""
        means = pd.DataFrame((self._values(X) - self.centre) / self.scale).mean().dropna()
        return float(means.abs().median()) if len(means) >= _FEWEST else None

    def _values(self, X: pd.DataFrame) -> np.ndarray:
        present = [name for name in self.features if name in X.columns]
        values = pd.DataFrame(dense(to_matrix(X[present])), X.index, present)
        return values.reindex(columns=self.features).to_numpy(float)
