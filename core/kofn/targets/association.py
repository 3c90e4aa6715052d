"""How strongly numbers go with an outcome, allowing for known causes and for groups of samples."""

import numpy as np
from scipy.linalg import orth

from kofn.matrices.correlation import standardised
from kofn.targets.target import Target


def design_effect(outcomes: np.ndarray, groups: np.ndarray | None) -> float:
    """How many samples are worth one, if a score is the same throughout each group (Kish 1965).

    It is the groups' size where each has one outcome, and 1 where outcomes mix freely within them.
    """
    centred = outcomes - outcomes.mean(axis=0)
    if groups is None or not centred.any():
        return 1.0
    between = sum(np.square(np.bincount(groups, column)).sum() for column in centred.T)
    return max(1.0, float(between / np.square(centred).sum()))


class KnownCauses:
    """An intercept, these columns and the target's matched sets, to be taken out by least squares.

    Attributes:
        freedom: The samples, less all that.
    """

    def __init__(self, columns: np.ndarray, target: Target) -> None:
        self._within_sets = target.within_sets
        within = self._within_sets(standardised(columns.T))
        self._basis = orth(np.column_stack([np.ones(len(columns)), within.T]))
        n_sets = len(np.unique(getattr(target, "sets", 0)))
        self.freedom = max(1, len(columns) - self._basis.shape[1] - n_sets + 1)

    def residuals(self, columns: np.ndarray) -> np.ndarray:
        columns = self._within_sets(columns.T).T
        return columns - self._basis @ (self._basis.T @ columns)

    def covariance_z(self, scores: np.ndarray, outcomes: np.ndarray, groups: np.ndarray | None) -> float:
        """The generalised covariance measure (Shah and Peters 2020), summed over pairs of columns.

        Its variance is the larger of the empirical one, by group, and that of independent residuals. Either
        alone is too small in the far tail of a rare feature and a rare class.
        """
        scores, outcomes = np.broadcast_arrays(self.residuals(scores), self.residuals(outcomes))
        products = (scores * outcomes).sum(axis=1)
        by_unit = products if groups is None else np.bincount(groups, products)
        empirical = by_unit @ by_unit * (self.freedom + self._basis.shape[1])
        independent = ((scores.T @ scores) * (outcomes.T @ outcomes)).sum()
        variance = max(empirical, independent) / self.freedom
        return float(products.sum() / np.sqrt(variance)) if variance else 0.0
