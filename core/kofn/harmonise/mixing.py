"""Whether an unlabelled cohort holds a mix of the classes, whatever its scale.

Markers of a class rise and fall together where classes are mixed, and rank correlations show that on any
scale.
"""

import math
from typing import Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.matrices.correlation import normal_scores, standardised
from kofn.matrices.encoding import quantiles
from kofn.runtime.parts import Array, Part
from kofn.runtime.wording import option

_MOST_COLUMNS = 50
# Shares of the correlation that a mix of classes would give. docs/second-cohort.md has their error rates.
_PLAINLY_ONE_CLASS = 0.2
_PERHAPS_ONE_CLASS = 0.5
_ONE_CLASS = (
    "The reference cohort looks like one class: the panel's features do not rise and fall together in it as "
    "they do where classes are mixed. Calibrating on one class spreads its samples over all the classes."
)


class Mixture(Part):
    """The rank correlation of each pair of columns in training: over all samples, and within the classes."""

    overall: Array
    within: Array

    @classmethod
    def fit(cls, values: np.ndarray, strata: np.ndarray) -> Self:
        scores = _normal_scores(values)
        class_means = pd.DataFrame(scores).groupby(strata).transform("mean").to_numpy()
        return cls(overall=_correlations(scores), within=_correlations(scores - class_means))

    def check(self, reference: np.ndarray, points: np.ndarray, shares: np.ndarray, slope: float) -> list[str]:
        """A warning if the reference may hold one class only.

        Args:
            points, shares: The training classes' quantiles, and their shares.
            slope: The panel's held-out slope, which is how much of the classes' differences new samples show.

        Raises:
            InputError: The reference plainly holds one class.
        """
        within, mixed, found, error = self._strengths(reference, points, shares)
        # Correlation that the features have for other reasons may not carry over, so it is not counted on.
        one_class = min(within, 0)
        expected = min(slope, 1) * (mixed - one_class)
        found -= one_class
        if expected < 2 * error or found >= min(expected - 2 * error, _PERHAPS_ONE_CLASS * expected):
            return []
        if found < _PLAINLY_ONE_CLASS * expected:
            raise InputError(
                f"{_ONE_CLASS} Give a cohort that has all the classes, or {option('mixed', True)} if you "
                "know that this one does."
            )
        return [f"Warning: {_ONE_CLASS} A cohort in which the panel's markers are weaker looks the same."]

    def is_plainly_mixed(self, reference: np.ndarray, points: np.ndarray, shares: np.ndarray) -> bool:
        """Whether the features correlate in the reference as they do only where classes are mixed."""
        within, mixed, found, error = self._strengths(reference, points, shares)
        one_class = max(within, 0)
        return bool(found - one_class > max(2 * error, _PERHAPS_ONE_CLASS * (mixed - one_class)))

    def _strengths(self, reference: np.ndarray, points: np.ndarray, shares: np.ndarray) -> list[float]:
        """How much of the classes' pattern of correlations there is within the training classes, over them,
        and in the reference; and the error of the last."""
        pattern = _between_classes(points[..., :_MOST_COLUMNS], shares)
        size = max(float(pattern @ pattern), 1e-300)
        found = _correlations(_normal_scores(reference))
        within, overall, found = np.array([self.within, self.overall, found]) @ pattern / size
        return [within, min(overall, 1), found, 1 / np.sqrt(len(reference) * size)]


def pairs_among(columns: int) -> int:
    return math.comb(min(columns, _MOST_COLUMNS), 2)


def _between_classes(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each pair of columns, the correlation that the classes' means alone give them."""
    means = points.mean(axis=1)
    means -= shares @ means
    variances = shares @ (points.var(axis=1) + means**2)
    effects = means / np.sqrt(variances).clip(min=1e-300)
    return ((effects.T * shares) @ effects)[np.triu_indices(len(variances), 1)]


def _normal_scores(values: np.ndarray) -> np.ndarray:
    values = values[:, :_MOST_COLUMNS]
    filled = np.where(np.isnan(values), quantiles(values, np.array([0.5])), values)
    return normal_scores(filled.T).T


def _correlations(scores: np.ndarray) -> np.ndarray:
    rows = standardised(scores.T)
    return np.einsum("is,js->ij", rows, rows)[np.triu_indices(len(rows), 1)]
