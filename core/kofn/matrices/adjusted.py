"""Columns with their known causes regressed out, for objectives that cannot allow for those themselves."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth
from scipy.special import ndtri

from kofn.matrices.columns import Columns

_MOST_TIED = 0.1


class AdjustedColumns(Columns):
    """`columns`, less their regression on `covariates` and on each cohort's mean.

    Regression turns equal values into a copy of the covariates, which bins would then find. So a column with
    many ties, such as a mutation, first becomes normal scores within each cohort, with its ties broken at
    random. Categories stay as they are.
    """

    def __init__(self, columns: Columns, covariates: np.ndarray | None, cohorts: np.ndarray | None) -> None:
        vars(self).update(vars(columns))
        cohorts = np.zeros(self.n_samples, int) if cohorts is None else cohorts
        self._members = [np.flatnonzero(cohorts == cohort) for cohort in np.unique(cohorts)]
        causes = np.eye(cohorts.max() + 1)[cohorts]
        if covariates is not None:
            spreads = covariates.std(axis=0)
            causes = np.hstack(
                [causes, (covariates - covariates.mean(axis=0))[:, spreads > 0] / spreads[spreads > 0]]
            )
        self._basis = orth(causes)

    def read(self, columns: Sequence[int] | np.ndarray | slice, fill: bool = True) -> np.ndarray:
        """Gaps are always filled."""
        block = super().read(columns)
        positions = range(self.n_features)[columns] if isinstance(columns, slice) else columns
        is_number = np.array([position not in self.categories for position in positions], bool)
        is_number &= np.ptp(block, axis=1) > 0
        for row in np.flatnonzero(is_number & self._has_ties(block)).tolist():
            draws, spread = np.random.default_rng(positions[row]).random(self.n_samples), block[row].std()
            for members in self._members:
                order = members[np.lexsort((draws[members], block[row, members]))]
                block[row, order] = spread * ndtri((np.arange(len(order)) + 0.5) / len(order))
        # No BLAS: a column must round alike in any company.
        weights = np.einsum("ij,jk->ik", block[is_number], self._basis)
        block[is_number] -= np.einsum("ik,jk->ij", weights, self._basis)
        return block

    def _has_ties(self, block: np.ndarray) -> np.ndarray:
        """Whether one value fills a good part of some cohort."""
        found = np.zeros(len(block), bool)
        for members in self._members:
            ordered, reach = np.sort(block[:, members], axis=1), 1 + int(_MOST_TIED * len(members))
            found |= (ordered[:, reach:] == ordered[:, :-reach]).any(axis=1)
        return found
