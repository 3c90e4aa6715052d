"""What a panel loses without each of its features.

A ridge model of the target's design has an exact leave-one-out error, with or without any of its columns, so
nothing is refitted. It has a column for each category, one for each interaction, and one for a feature that
matters at both ends, so that whatever a feature was chosen for counts.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth

from kofn.matrices.blocks import map_blocks, one_blas_thread
from kofn.matrices.correlation import standardised
from kofn.objectives.candidates import FeatureTable
from kofn.selection.interactions import halves
from kofn.targets.target import Target

_RIDGE = 1.0
_MOST_SAMPLES = 5000
_MOST_CATEGORIES = 30
_DEVIATIONS = 3.5


def importances(
    table: FeatureTable, target: Target, panel: Sequence[int], interactions: Sequence[Sequence[int]]
) -> np.ndarray:
    """For each column of `panel`, the share of the target's variance that goes unexplained without it."""
    with one_blas_thread():
        fit = LeaveOneOut(table, target, panel, interactions)
        return fit.explained() - np.array([fit.explained(without=column) for column in panel])


class LeaveOneOut:
    """The ridge model on these columns. What covariates and cohorts explain is taken out first."""

    def __init__(
        self,
        table: FeatureTable,
        target: Target,
        panel: Sequence[int],
        interactions: Sequence[Sequence[int]] = (),
    ) -> None:
        rows = np.arange(len(target))
        if len(rows) > _MOST_SAMPLES:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_SAMPLES, replace=False))
        known = orth(table.known_causes()[rows])
        outcomes = standardised(target.design[rows].T).T
        outcomes -= known @ (known.T @ outcomes)
        terms, self._owners = _terms(table, panel, interactions, rows, outcomes)
        inputs = np.sqrt(len(rows)) * standardised(terms).T
        inputs -= known @ (known.T @ inputs)
        self._inverse = np.linalg.inv(inputs.T @ inputs + _RIDGE * np.eye(len(terms)))
        self._influence = inputs @ self._inverse
        self._weights = self._influence.T @ outcomes
        self._residuals = outcomes - inputs @ self._weights
        self._leverage = (self._influence * inputs).sum(axis=1) + (known**2).sum(axis=1)
        self._total = _error(outcomes, (known**2).sum(axis=1))

    def explained(self, without: int | None = None) -> float:
        """The leave-one-out R²."""
        residuals, leverage = self._residuals, self._leverage
        if without is not None:
            own = [term for term, owners in enumerate(self._owners) if without in owners]
            undone = self._influence[:, own] @ np.linalg.inv(self._inverse[np.ix_(own, own)])
            residuals = residuals + undone @ self._weights[own]
            leverage = leverage - (undone * self._influence[:, own]).sum(axis=1)
        return 1 - _error(residuals, leverage) / self._total if self._total else 0.0


def _error(residuals: np.ndarray, leverage: np.ndarray) -> float:
    return float(((residuals / (1 - leverage).clip(min=1e-6)[:, None]) ** 2).sum())


def _terms(
    table: FeatureTable,
    panel: Sequence[int],
    interactions: Sequence[Sequence[int]],
    rows: np.ndarray,
    outcomes: np.ndarray,
) -> tuple[np.ndarray, list[Sequence[int]]]:
    """Terms x samples, and the columns that each term needs."""
    terms: list[np.ndarray] = []
    owners: list[Sequence[int]] = []
    blocks = map_blocks(
        lambda block: table.columns.read(block)[:, rows],
        np.array(panel),
        table.columns.n_samples,
        "Reading the panel",
    )
    values = np.concatenate(blocks)
    # Clipping keeps one outlier from deciding the error, and leaves a gap between classes as it is.
    lines = np.clip(np.sqrt(len(rows)) * standardised(values), -3, 3)
    distances = np.abs(lines - np.median(lines, axis=1, keepdims=True))
    bends = _matter(distances, lines, outcomes)
    for row, column in enumerate(panel):
        if column in table.columns.categories:
            own = [values[row] == level for level in np.unique(values[row])[:_MOST_CATEGORIES]]
        else:
            own = [lines[row], distances[row]] if bends[row] else [lines[row]]
        terms += own
        owners += [[column]] * len(own)
    for columns in interactions:
        terms.append(halves(table.columns, columns)[:, rows].sum(axis=0) % 2)
        owners.append(columns)
    return np.array(terms, float), owners


def _matter(terms: np.ndarray, beside: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Whether each term says more than its row of `beside`, beyond chance. An idle one adds only noise."""
    own, other = standardised(terms), standardised(beside)
    own -= other * np.einsum("ij,ij->i", own, other)[:, None]
    lengths = np.einsum("ij,ij->i", own, own)[:, None]
    left = (outcomes**2).sum(axis=0) - (other @ outcomes) ** 2
    is_clear = (own @ outcomes) ** 2 > _DEVIATIONS**2 * lengths * left.clip(min=1e-12) / len(outcomes)
    return (is_clear & (lengths >= 1e-9)).any(axis=1)
