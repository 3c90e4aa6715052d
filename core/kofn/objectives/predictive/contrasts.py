"""What a panel has to tell apart: each pair of classes, or high from low values of a number.

A feature's signal in a contrast is its effect there over its noise. A panel's distance in a contrast is
the squared Mahalanobis length of its features' signals, and the loss falls as the distances grow.
"""

import functools
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kofn.objectives.predictive.inputs import Inputs
from kofn.targets.matched.target import Matched
from kofn.targets.target import Target

# A class's own variance is pooled with the common one as if that came from so many samples.
_POOLED_SAMPLES = 10
# The same for a variance within sets and the table's median one, as in a moderated t-test (Smyth 2004).
_POOLED_DIFFERENCES = 4
# Two Gaussian classes at a squared distance d are confused at a rate near exp(-d / 8). Real tails are
# heavier, so the loss uses (1 + d / 16)^-2, which starts alike.
_CONFUSION_DISTANCE = 16
_MOST_CLASSES_FULLY_PAIRED = 45


class Moments(NamedTuple):
    """Of some inputs, one a column.

    Attributes:
        effects: [class, input] means, or one row of slopes.
        variances: What is left about each of those effects.
        noise: What is left over all samples.
        explained: The share of the input's variance that the target explains.
    """

    effects: np.ndarray
    variances: np.ndarray
    noise: np.ndarray
    explained: np.ndarray


class Contrasts(ABC):
    """One kind of target, as the model sees it.

    Attributes:
        freedom: The effects that an input is free to have.
        typical_share: The part of each variance that is the table's median, so that none is small by luck.
        trusts_spread: Whether `trust_by_spread` applies.
    """

    freedom: int = 1
    typical_share: float = 0.2
    trusts_spread: bool = True

    @abstractmethod
    def __init__(self, target: Target, inputs: Inputs) -> None: ...

    @abstractmethod
    def doubt(self, n_samples: float) -> float:
        """The odds against believing a wide table's correlations. Each rule was fitted on real studies."""

    @abstractmethod
    def moments(self, rows: np.ndarray) -> Moments: ...

    @abstractmethod
    def residuals(self, rows: np.ndarray, stride: int) -> np.ndarray:
        """The rows less their effects, weighted, on one sample in every `stride`."""

    @abstractmethod
    def bin_scores(self, codes: np.ndarray) -> np.ndarray:
        """The numbers for a column's bins under which the target explains most of it."""

    @abstractmethod
    def differences(self, effects: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[contrast, input] effects and variances, from those of `Moments`."""

    def settled(self, moments: Moments, trust: np.ndarray) -> Moments:
        """The last word on the whole table's moments, before any contrast is taken."""
        return moments

    def chance_distances(self) -> np.ndarray:
        """What a feature of noise adds to each contrast's distance, times the number of samples."""
        return np.ones(1)

    def loss(self, distances: np.ndarray) -> np.ndarray:
        """The loss of each panel, from [contrast, panel] distances."""
        return -distances[0]


class ClassPairs(Contrasts):
    """Pairs of classes. Each class has the same say, so one that is still confused outweighs the rest."""

    def __init__(self, target: Target, inputs: Inputs) -> None:
        self._classes = target.codes
        self._sizes = np.bincount(self._classes)
        self._by_class = np.argsort(self._classes, kind="stable")
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.freedom = len(self._sizes) - 1
        # Halfway between the classes' equal say and the larger ones' better estimates.
        weights = self._sizes**-0.5
        self._weights = weights / max(float(weights @ (self._sizes - 1)), 1e-9)

    def doubt(self, n_samples: float) -> float:
        return (240 / n_samples) ** 2

    def moments(self, rows: np.ndarray) -> Moments:
        sizes, ordered = self._sizes[:, None], rows.take(self._by_class, axis=1)
        means = np.add.reduceat(ordered, self._starts, axis=1).T / sizes
        squares = np.add.reduceat(np.square(ordered, out=ordered), self._starts, axis=1).T
        scatter = np.maximum(squares - sizes * means**2, 0)
        noise = self._weights @ scatter
        variances = (scatter + _POOLED_SAMPLES * noise) / (sizes - 1 + _POOLED_SAMPLES)
        return Moments(means, variances, noise, self._sizes @ means**2 / len(self._classes))

    def residuals(self, rows: np.ndarray, stride: int) -> np.ndarray:
        ordered = rows.take(self._by_class, axis=1)
        means = np.add.reduceat(ordered, self._starts, axis=1) / self._sizes
        classes = self._classes[self._by_class[::stride]]
        return (ordered[:, ::stride] - means.take(classes, axis=1)) * np.sqrt(self._weights)[classes]

    def bin_scores(self, codes: np.ndarray) -> np.ndarray:
        """The first axis of a correspondence analysis."""
        shape = int(codes.max()) + 1, len(self._sizes)
        cells = np.ravel_multi_index((codes, self._classes), shape)
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        in_bin = counts.sum(axis=1)
        expected = np.outer(in_bin, self._sizes) / len(codes)
        axes = np.linalg.svd((counts - expected) / np.sqrt(expected), full_matrices=False).U
        return axes[:, 0] / np.sqrt(in_bin)

    def settled(self, moments: Moments, trust: np.ndarray) -> Moments:
        n_classes = len(self._sizes)
        if n_classes <= _MOST_CLASSES_FULLY_PAIRED:
            self._first, self._second = np.triu_indices(n_classes, 1)
        else:
            self._first, self._second = _some_pairs(moments.effects * trust)
        return moments

    @functools.cached_property
    def _in_pair(self) -> sparse.csr_array:
        """[class, pair]."""
        every = np.arange(len(self._sizes))[:, None]
        return sparse.csr_array((every == self._first) | (every == self._second), dtype=np.float32)

    def differences(self, effects: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = self._first, self._second
        return effects[first] - effects[second], (variances[first] + variances[second]) / 2

    def chance_distances(self) -> np.ndarray:
        return len(self._classes) * (1 / self._sizes[self._first] + 1 / self._sizes[self._second])

    def loss(self, distances: np.ndarray) -> np.ndarray:
        if len(distances) == 1:  # The same order of panels, in a form that is nearer to a quadratic.
            return super().loss(distances)
        confusion = distances + _CONFUSION_DISTANCE
        np.square(np.divide(_CONFUSION_DISTANCE, confusion, out=confusion), out=confusion)
        return np.log1p(self._in_pair @ confusion).mean(axis=0)


def _some_pairs(means: np.ndarray) -> np.ndarray:
    """Each class with its nearest classes, and with ever fewer of those further off."""
    products = means @ means.T
    distances = products.diagonal() - 2 * products
    np.fill_diagonal(distances, -np.inf)
    ranks = np.unique(np.geomspace(1, len(means) - 1, 10).round().astype(int))
    rivals = np.argsort(distances, axis=1, kind="stable")[:, ranks]
    pairs = np.stack([np.arange(len(means)).repeat(len(ranks)), rivals.ravel()])
    return np.unique(np.sort(pairs, axis=0), axis=1)


class Slope(Contrasts):
    """A number. The distance is R² / (1 - R²) of the panel's regression."""

    def __init__(self, target: Target, inputs: Inputs) -> None:
        self._inputs = inputs
        self._outcome = inputs.prepared(target.design.T.copy())[0][0]
        self._outcome /= self._outcome.std() or 1

    def doubt(self, n_samples: float) -> float:
        return (220 / n_samples) ** 0.5

    def moments(self, rows: np.ndarray) -> Moments:
        slopes = rows @ self._outcome / len(self._outcome)
        noise = np.maximum(np.einsum("ij,ij->i", rows, rows) / len(self._outcome) - slopes**2, 0)
        return Moments(slopes[None], noise[None], noise, slopes**2)

    def residuals(self, rows: np.ndarray, stride: int) -> np.ndarray:
        slopes = rows @ self._outcome / len(self._outcome)
        return rows[:, ::stride] - np.outer(slopes, self._outcome[::stride])

    def bin_scores(self, codes: np.ndarray) -> np.ndarray:
        return np.bincount(codes, self._outcome) / np.bincount(codes)

    def differences(self, effects: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return effects, variances


class WithinSets(Slope):
    """Cases against their own controls. With each set's mean taken out, a signal is a paired effect size."""

    trusts_spread = False  # A small spread within sets is what matching is for.

    def __init__(self, target: Target, inputs: Inputs) -> None:
        super().__init__(target, inputs)
        assert isinstance(target, Matched)
        self._independent_share = target.n_differences / len(target)
        self.typical_share = _POOLED_DIFFERENCES / (_POOLED_DIFFERENCES + target.n_differences)

    def doubt(self, n_samples: float) -> float:
        """As for classes, but each set has spent a sample on its mean."""
        return (240 / (self._independent_share * n_samples)) ** 2
