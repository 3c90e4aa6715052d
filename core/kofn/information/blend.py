"""The default estimator: bins see any shape of effect but need many samples, and the copula the reverse."""

import functools

import numpy as np

from kofn.information.binned import BinnedInformation
from kofn.information.codes import Codes
from kofn.information.copula import CopulaInformation
from kofn.information.measures import entropy_of_counts

# Smaller classes are weighted as if they were this large, so that one odd sample cannot pick a feature.
_LEAST_CLASS_SIZE = 4
_WEIGHT_OF_LARGEST_CLASS = 4
_MOST_TOTAL_WEIGHT = 4_000_000
_LEAST_SPREAD = 1e-9
_CHANCE_GRID = 12
_CHANCE_SAMPLES = 4000


class BlendedInformation:
    """The mean of a binned and two Gaussian-copula estimates, in which every class counts alike."""

    def __init__(self, codes: Codes, rows: np.ndarray, classes: np.ndarray) -> None:
        self._sizes = np.bincount(classes)
        self._class_weights = balancing_weights(self._sizes)
        self._binned = BinnedInformation(codes, classes, self._class_weights)
        self._copula = CopulaInformation(rows, classes, self._class_weights)
        self._label_entropy = entropy_of_counts(self._sizes * self._class_weights)
        self._by_order: dict[int, np.ndarray] = {}

    def about_label(self, order: int) -> np.ndarray:
        if order not in self._by_order:
            binned = self._beyond_chance(order)
            gaussian = self._copula.about_label(order), self._copula.about_discriminant(order)
            self._by_order[order] = (binned + sum(_shrunk(part, binned) for part in gaussian)) / 3
        return self._by_order[order]

    def between_pairs(self) -> np.ndarray:
        return self._binned.between_pairs()

    def _beyond_chance(self, order: int) -> np.ndarray:
        """The binned estimate, stretched so that chance scores 0 and a perfect subset what it did.

        Otherwise a five-bin column would beat a 0/1 mutation by having more cells.
        """
        plug_in = self._binned.about_label(order)
        chance = np.interp(_subset_sums(self._binned.entropies, order), *self._chance_curve)
        room = (self._label_entropy - chance).clip(min=0.05 * self._label_entropy)
        return self._label_entropy * (plug_in - chance) / room

    @functools.cached_property
    def _chance_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The plug-in estimate for samples thrown into cells at random, against the cells' entropy."""
        by_size = np.argsort(self._sizes, kind="stable")  # The same curve for any order of the rows.
        classes = np.repeat(np.arange(len(by_size)), self._sizes[by_size])
        weights = self._class_weights[by_size][classes]
        repeats = -(-_CHANCE_SAMPLES // len(classes))
        trial = np.repeat(np.arange(repeats), len(classes))
        classes, weights = np.tile(classes, repeats), np.tile(weights, repeats)
        draws = np.random.default_rng(0).random(len(classes))

        def entropy(symbols: np.ndarray) -> float:
            return entropy_of_counts(np.bincount(np.unique(symbols, return_inverse=True)[1], weights))

        def information(n_cells: int) -> float:
            cells = trial * n_cells + (draws * n_cells).astype(np.int64)
            return self._label_entropy + entropy(cells) - entropy(cells * len(by_size) + classes)

        most_cells = float(self._binned.codes.levels.max()) ** 3
        grid = np.unique(np.geomspace(1, max(2, most_cells), _CHANCE_GRID).round().astype(int))
        return np.log2(grid), np.maximum.accumulate([information(n_cells) for n_cells in grid.tolist()])


def balancing_weights(sizes: np.ndarray) -> np.ndarray:
    """A whole weight for each class, so that all classes weigh about the same."""
    ratios = sizes.max() / sizes.clip(min=min(_LEAST_CLASS_SIZE, sizes.max()))
    scale = min(_WEIGHT_OF_LARGEST_CLASS, _MOST_TOTAL_WEIGHT / (ratios * sizes).sum())
    return np.round(scale * ratios).clip(min=1).astype(np.int64)


def _shrunk(gaussian: np.ndarray, binned: np.ndarray) -> np.ndarray:
    """A Gaussian estimate has no upper bound, so it is shrunk until it has no more say than the bins.

    It is never stretched: where only the bins see a signal, that would amplify noise.
    """
    if len(gaussian) and gaussian.std() > binned.std() > _LEAST_SPREAD:
        return gaussian * (binned.std() / gaussian.std())
    return gaussian


def _subset_sums(values: np.ndarray, order: int) -> np.ndarray:
    """The sum over every subset of that order, in lexicographic order."""
    if order == 1:
        return values
    if order == 2:
        return np.add.outer(values, values)[~np.tri(len(values), dtype=bool)]
    return np.concatenate([value + _subset_sums(values[i + 1 :], 2) for i, value in enumerate(values)])
