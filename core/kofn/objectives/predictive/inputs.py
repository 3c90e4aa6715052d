"""Columns as the model takes them: standardised, and less what the covariates and the cohorts explain."""

import numpy as np

from kofn.matrices.correlation import standardise
from kofn.objectives.candidates import FeatureTable

# Directions of the covariates this much weaker than the strongest repeat the others.
_RANK_TOLERANCE = 1e-8


class Inputs:
    """Reads a table's columns as rows of variance 1, before the adjustment takes its part.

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
        self._nuisance = _nuisance_basis(table)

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
        return self.adjusted(values), spreads

    def adjusted(self, rows: np.ndarray) -> np.ndarray:
        """Centred rows, less their regression on the covariates and the cohorts."""
        if self._nuisance is None:
            return rows
        return rows - rows @ self._nuisance @ self._nuisance.T


def _nuisance_basis(table: FeatureTable) -> np.ndarray | None:
    """Samples x orthonormal columns that span the centred covariates and cohort indicators."""
    if table.covariates is None and table.cohorts is None:
        return None
    rows = table.known_causes().T.copy()
    standardise(rows)
    basis, strengths, _ = np.linalg.svd(rows.T, full_matrices=False)
    return basis[:, strengths > _RANK_TOLERANCE * strengths[0]]
