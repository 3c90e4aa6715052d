"""The plug-in estimator on binned columns: the papers' exact numbers."""

import functools
import itertools
import math

import numpy as np

from kofn.errors import InputError
from kofn.information.codes import LANES, Codes
from kofn.information.counting import Groupings, Scale, group_by_class, refine, score_columns
from kofn.information.measures import entropy_of_counts
from kofn.matrices.blocks import LEAST_THREADED_CELLS
from kofn.runtime.threads import parallel_map

# Samples over all the groupings of one task: enough to hide its overhead, few enough for the cache.
_BATCH_SAMPLES = 500_000
_ROUNDING_BITS = 1e-12


class BinnedInformation:
    """Information in bits among `codes`, and between them and the samples' `classes`.

    With `class_weights`, each sample counts that whole number of times.
    """

    def __init__(
        self, codes: Codes, classes: np.ndarray | None, class_weights: np.ndarray | None = None
    ) -> None:
        self.codes = codes
        n_samples = codes.n_samples
        self._labelled = classes is not None
        classes = np.zeros(n_samples, np.int64) if classes is None else classes
        weights = np.ones(n_samples) if class_weights is None else class_weights[classes]
        self._label_entropy = entropy_of_counts(np.bincount(classes, weights))
        self._total = int(weights.sum())
        counts = np.arange(self._total + 1)
        self._scale = Scale(weights.astype(np.uint32), counts * np.log2(counts.clip(min=1)))
        self._batch = min(LANES, max(1, _BATCH_SAMPLES // n_samples))
        self._ungrouped = group_by_class(classes)

    @property
    def entropies(self) -> np.ndarray:
        """H(f_i) for every column."""
        return self._singles[0]

    @functools.cached_property
    def relevance(self) -> np.ndarray:
        """I(f_i; y) for every column."""
        return np.minimum(self._singles[1], self.entropies)

    def against(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """I(f_column; f_j) and I(f_column, f_j; y) for every column j."""
        joint_entropy, about_label = self._score_all(self._grouped_by(self.codes, column))
        return _without_rounding(self.entropies[column] + self.entropies - joint_entropy), about_label

    def about_label(self, order: int) -> np.ndarray:
        """I(f_S; y) for every subset S of `order` columns, in lexicographic order."""
        if not self._labelled:
            raise InputError("Information about the label needs y; the objective must set needs_labels.")
        if order not in (1, 2, 3):
            raise InputError(f"Information is tabulated for 1, 2 or 3 features; got {order!r}.")
        return self.relevance if order == 1 else self._pairs[1] if order == 2 else self._triples

    def between_pairs(self) -> np.ndarray:
        """I(f_i; f_j) for every pair of columns, in lexicographic order."""
        first, second = np.triu_indices(self.codes.n_columns, 1)
        return _without_rounding(self.entropies[first] + self.entropies[second] - self._pairs[0])

    @functools.cached_property
    def _singles(self) -> np.ndarray:
        return self._score_all(self._ungrouped)

    @functools.cached_property
    def _pairs(self) -> np.ndarray:
        def pairs_from(firsts: range) -> np.ndarray:
            return self._score_extensions(self.codes, self._ungrouped, firsts)

        tasks = self._batches(0, self.codes.n_columns)
        return np.concatenate([np.empty((2, 0)), *parallel_map(pairs_from, tasks, "Scoring pairs")], axis=1)

    @functools.cached_property
    def _triples(self) -> np.ndarray:
        # Most triples end in the last columns, so padding in front lets most pairs read just one tile.
        padding = -self.codes.n_columns % LANES
        codes = self.codes.take([0] * padding + list(range(self.codes.n_columns)))
        n = codes.n_columns

        def triples_from(task: tuple[int, range]) -> np.ndarray:
            first, seconds = task
            return self._score_extensions(codes, self._grouped_by(codes, first), seconds)[1]

        tasks = [(first, seconds) for first in range(padding, n) for seconds in self._batches(first + 1, n)]
        return np.concatenate([np.empty(0), *parallel_map(triples_from, tasks, "Scoring triples")])

    def _batches(self, first: int, n: int) -> list[range]:
        return [range(start, min(start + self._batch, n - 1)) for start in range(first, n - 1, self._batch)]

    def _grouped_by(self, codes: Codes, column: int) -> Groupings:
        return refine(self._ungrouped, codes.tiles, codes.levels, column, column + 1)

    def _score_extensions(self, codes: Codes, grouping: Groupings, columns: range) -> np.ndarray:
        """Score the grouping joined with each of `columns` and with every column after that one."""
        refined = refine(grouping, codes.tiles, codes.levels, columns.start, columns.stop)
        return self._score(codes, refined, columns.start + 1, codes.n_columns)

    def _score_all(self, grouping: Groupings) -> np.ndarray:
        n = self.codes.n_columns
        if n * self.codes.n_samples < LEAST_THREADED_CELLS:
            return self._score(self.codes, grouping, 0, n)
        spans = itertools.pairwise([*range(0, n, LANES * self._batch), n])
        scores = parallel_map(
            lambda span: self._score(self.codes, grouping, *span), spans, "Scoring features"
        )
        return np.concatenate(scores, axis=1)

    def _score(self, codes: Codes, groupings: Groupings, first: int, last: int) -> np.ndarray:
        """Rows: the subsets' joint entropy, and their information about the label."""
        sums = score_columns(codes.tiles, codes.levels, groupings, first, last, self._scale)
        joint_entropy = math.log2(self._total) - sums[0] / self._total
        about_label = self._label_entropy - (sums[0] - sums[1]) / self._total
        return _without_rounding(np.stack([joint_entropy, about_label.clip(max=self._label_entropy)]))


def _without_rounding(bits: np.ndarray) -> np.ndarray:
    return np.where(bits < _ROUNDING_BITS, 0.0, bits)
