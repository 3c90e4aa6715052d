"""The Gaussian-copula estimator: a few numbers for each feature, where bins need a count for each cell."""

import functools

import numpy as np

from kofn.matrices.blocks import one_blas_thread
from kofn.matrices.correlation import normal_scores

RIDGE = 0.1
DISCRIMINANT_RIDGE = 10.0


class CopulaInformation:
    """Information in bits about the label, if each class is Gaussian in the features' normal scores.

    That is half the log ratio of the total to the within-class determinant.
    """

    def __init__(self, rows: np.ndarray, classes: np.ndarray, class_weights: np.ndarray) -> None:
        """`rows` has a feature in each row; each sample counts as much as its class's weight."""
        self._rows, self._classes = rows, classes
        self._weights = class_weights[classes] / class_weights[classes].sum()

    def about_label(self, order: int) -> np.ndarray:
        return self._information(self._moments[1], order)

    def about_discriminant(self, order: int) -> np.ndarray:
        """The same about the scores of a ridge discriminant on all the features.

        The scores average the noise of many features, so this favours subsets that can stand for the rest.
        """
        return self._information(self._discriminant, order)

    def _information(self, explained: np.ndarray, order: int) -> np.ndarray:
        """`explained` times its transpose is the part of the covariance that is accounted for."""
        total = self._moments[0] + RIDGE * np.eye(len(explained))
        rest = total - np.einsum("ic,jc->ij", explained, explained)
        return 0.5 * np.log2(_minors(total, order) / _minors(rest, order))

    @functools.cached_property
    def _discriminant(self) -> np.ndarray:
        """The class means as the discriminant's scores predict them, scaled to the best score."""
        total, means = self._moments
        # More samples for each feature need less shrinking.
        ridge = DISCRIMINANT_RIDGE * min(1.0, len(total) / len(self._classes))
        with one_blas_thread():
            within = total - means @ means.T
            directions = np.linalg.solve(within + ridge * np.eye(len(total)), means)
            variances, axes = np.linalg.eigh(directions.T @ total @ directions)
            kept = variances > max(1e-9 * variances[-1], 1e-18)
            if not kept.any():
                return np.zeros_like(means)
            directions = directions @ axes[:, kept] / np.sqrt(variances[kept])
            separation = directions.T @ means
            return total @ directions @ separation / np.linalg.norm(separation, 2)

    @functools.cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The scores' covariance, and their class means times the root of each class's share."""
        # No BLAS: its sums depend on the thread count.
        weights, classes = self._weights, self._classes
        scores = normal_scores(self._rows)
        scores -= np.einsum("is,s->i", scores, weights)[:, None]
        spread = np.sqrt(np.einsum("is,is,s->i", scores, scores, weights))[:, None]
        scores = np.divide(scores, spread, out=np.zeros_like(scores), where=spread > 1e-9)
        sums = np.array([np.bincount(classes, row * weights) for row in scores])
        return np.einsum("is,js->ij", scores * weights, scores), sums / np.sqrt(np.bincount(classes, weights))


def _minors(matrix: np.ndarray, order: int) -> np.ndarray:
    """The determinant of every principal submatrix of that order, in lexicographic order."""
    diagonal = np.diag(matrix)
    if order == 1:
        return diagonal
    if order == 2:
        return (np.outer(diagonal, diagonal) - matrix**2)[~np.tri(len(matrix), dtype=bool)]
    blocks = [np.empty(0)]
    for first, pivot in enumerate(diagonal):
        row = matrix[first, first + 1 :]
        blocks.append(pivot * _minors(matrix[first + 1 :, first + 1 :] - np.outer(row, row) / pivot, 2))
    return np.concatenate(blocks)
