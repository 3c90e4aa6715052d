"""Whether an unlabelled cohort holds a mix of the classes, whatever its scale.

Markers of a class rise and fall together only where classes are mixed, and rank correlations show that on
any scale.
"""

import numpy as np
import pandas as pd

from kofn.matrices.correlation import normal_scores, standardised
from kofn.panel.encoding import quantiles
from kofn.runtime.parts import Array, Part
from kofn.targets.classes import Classes
from kofn.targets.target import Target

_MOST_COLUMNS = 50
_FEWEST_PAIRS = 3
# Below this, the classes move the correlations too little to be seen in them.
_LEAST_EFFECT = 0.15


class Mixture(Part):
    """The correlation of each pair of columns in training: over all samples, and within the classes."""

    overall: Array
    within: Array

    @classmethod
    def fit(cls, values: np.ndarray, target: Target) -> "Mixture":
        scores = _normal_scores(values)
        overall = _correlations(scores)
        if isinstance(target, Classes):
            scores -= pd.DataFrame(scores).groupby(target.values).transform("mean").to_numpy()
        return cls(overall=overall, within=_correlations(scores))

    def mixing(self, values: np.ndarray) -> float:
        """Where these samples' correlations lie, from 0 at `within` to 1 at `overall`; 1 if none can tell."""
        effect = self.overall - self.within
        if len(effect) < _FEWEST_PAIRS or np.mean(effect**2) < _LEAST_EFFECT**2:
            return 1.0
        return float((_correlations(_normal_scores(values)) - self.within) @ effect / (effect @ effect))


def pairs_among(columns: int) -> int:
    return min(columns, _MOST_COLUMNS) * (min(columns, _MOST_COLUMNS) - 1) // 2


def _normal_scores(values: np.ndarray) -> np.ndarray:
    values = values[:, :_MOST_COLUMNS]
    filled = np.where(np.isnan(values), quantiles(values, np.array([0.5])), values)
    return normal_scores(filled.T).T


def _correlations(scores: np.ndarray) -> np.ndarray:
    rows = standardised(scores.T)
    return np.einsum("is,js->ij", rows, rows)[np.triu_indices(len(rows), 1)]
