"""Columns as the model takes them: standardised, and less what the covariates and the cohorts explain."""

from collections.abc import Callable

import numpy as np

from kofn.matrices.correlation import standardise
from kofn.objectives.candidates import FeatureTable

# Directions of the covariates this much weaker than one covariate repeat the others, or the matched sets.
_RANK_TOLERANCE = 1e-8
# What the sets were matched on is zero within them but for rounding, which must not be standardised.
_DECIMALS = 9


class Inputs:
    """Reads a table's columns as rows of variance 1 (within any matched sets), and then adjusts them.

    Attributes:
        varying: The columns that may be read.
        shapes: {column: a score for each of its bins}, for the columns that enter by those scores.
    """

    def __init__(self, table: FeatureTable) -> None:
        # Not the table itself, which keeps the model: the cycle would keep each fold's data alive.
        self._columns, self._codes = table.columns, table.codes
        self.varying, self.n_samples = np.flatnonzero(table.varies), table.columns.n_samples
        self.independent_samples = table.independent_samples
        self.shapes: dict[int, np.ndarray] = {}
        assert table.target is not None
        self._within_sets = table.target.within_sets
        self._nuisance = _nuisance_basis(table, self._within_sets)

    def read(self, columns: np.ndarray) -> np.ndarray:
        values = self._columns.read(columns)
        if self.shapes:
            for row, column in enumerate(columns.tolist()):
                if column in self.shapes:
                    values[row] = self.shapes[column][self._codes.column(column)]
        return self.prepared(values)[0]

    def prepared(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`values`, overwritten, and each row's standard deviation before."""
        spreads = standardise(values)
        if (differences := self._within_sets(values)) is not values:
            values = differences.round(_DECIMALS)
            spreads *= standardise(values)
        return self.adjusted(values), spreads

    def adjusted(self, rows: np.ndarray) -> np.ndarray:
        """Centred rows, less each matched set's mean and their regression on covariates and cohorts."""
        rows = self._within_sets(rows)
        if self._nuisance is None:
            return rows
        return rows - rows @ self._nuisance @ self._nuisance.T


def _nuisance_basis(
    table: FeatureTable, within_sets: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray | None:
    """Samples x orthonormal columns that span the centred covariates and cohort indicators."""
    if table.covariates is None and table.cohorts is None:
        return None
    rows = table.known_causes().T.copy()
    standardise(rows)
    basis, strengths, _ = np.linalg.svd(within_sets(rows).T, full_matrices=False)
    return basis[:, strengths > _RANK_TOLERANCE * np.sqrt(len(basis))]
