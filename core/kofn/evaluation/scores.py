"""Scores of held-out predictions, with intervals. docs/evaluating.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse, stats

from kofn.panel.classifier import Labels

_DRAWS = 400
_MOST_WEIGHTS = 10_000_000
_RELIABILITY_BINS = 5


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. `standard_error` is the bootstrap's, before any widening."""

    value: float
    low: float
    high: float
    standard_error: float


@dataclass(frozen=True)
class Scores:
    """How one way of choosing features did.

    Attributes:
        metrics: balanced_accuracy, weighted_f1 and auc; or r2.
        recall: For each class that the samples have.
        confusion: True x predicted classes, averaged over the repeats.
        lead: For a baseline: kofn's metrics less its own, on the same samples.
    """

    metrics: dict[str, Estimate]
    recall: dict[str, Estimate] = field(default_factory=dict)
    confusion: list[list[float]] = field(default_factory=list)
    lead: dict[str, Estimate] = field(default_factory=dict)

    @property
    def headline(self) -> Estimate:
        """Balanced accuracy, or R²."""
        return next(iter(self.metrics.values()))


class Scorer:
    """Scores predictions for one set of samples under the same bootstrap weights, so that they are paired.

    A run is one prediction for every sample. The first row of weights is all ones, and gives the value.
    """

    def __init__(self, labels: Labels, groups: np.ndarray | None, folds: int | None, seed: int) -> None:
        self._labels = labels
        n = len(labels.values)
        units = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
        draws = np.clip(_MOST_WEIGHTS // n, 100, _DRAWS)
        # Exponential weights are the Bayesian bootstrap, which never loses a small class.
        drawn = np.random.default_rng(seed).exponential(size=(draws, units.max() + 1))
        self._weights = np.vstack([np.ones(n), drawn[:, units]])
        self._quantile = stats.t.ppf(0.975, max(1, units.max()))
        # Folds share most of their training samples, which makes their errors alike (Nadeau and Bengio).
        self._inflation = 1.0 if folds is None else 1 + folds / (folds - 1)
        if labels.classes:
            self._present = np.unique(labels.values)
            self._totals = self._by_class(labels.values)[:, self._present]

    def headline(self, runs: Sequence[np.ndarray]) -> Estimate:
        if not self._labels.classes:
            return self._estimate("r2", np.mean([self._r2(run) for run in runs], axis=0))
        recalls = np.mean([self._hits(run) / self._totals for run in runs], axis=0)
        return self._estimate("balanced_accuracy", recalls.mean(axis=1))

    def scores(self, runs: Sequence[np.ndarray], rival: dict[str, np.ndarray] | None = None) -> Scores:
        """`rival` is kofn's `draws`, for the paired differences."""
        draws = self.draws(runs)
        metrics = {name: self._estimate(name, drawn) for name, drawn in draws.items()}
        lead = {name: self._symmetric(drawn - draws[name]) for name, drawn in (rival or {}).items()}
        if not (classes := self._labels.classes):
            return Scores(metrics, lead=lead)
        recalls = np.mean([self._hits(run) / self._totals for run in runs], axis=0)
        recall = {
            str(classes[place]): self._proportion(drawn, size)
            for place, drawn, size in zip(self._present, recalls.T, self._totals[0], strict=True)
        }
        confusion = np.zeros((len(classes), len(classes)))
        for run in runs:
            np.add.at(confusion, (self._labels.values, run.argmax(axis=1)), 1)
        return Scores(metrics, recall, (confusion / len(runs)).tolist(), lead)

    def draws(self, runs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        each = [self._classified(run) if self._labels.classes else {"r2": self._r2(run)} for run in runs]
        return {name: np.mean([drawn[name] for drawn in each], axis=0) for name in each[0]}

    def _by_class(self, classes: np.ndarray, counted: np.ndarray | float = 1.0) -> np.ndarray:
        n = len(classes)
        members = (np.ones(n) * counted, (np.arange(n), classes))
        return self._weights @ sparse.csc_array(members, shape=(n, len(self._labels.classes)))

    def _hits(self, run: np.ndarray) -> np.ndarray:
        truth = self._labels.values
        return self._by_class(truth, run.argmax(axis=1) == truth)[:, self._present]

    def _classified(self, run: np.ndarray) -> dict[str, np.ndarray]:
        hits, called = self._hits(run), self._by_class(run.argmax(axis=1))[:, self._present]
        tested = self._present[1:] if run.shape[1] == 2 else self._present
        return {
            "balanced_accuracy": (hits / self._totals).mean(axis=1),
            "weighted_f1": np.average(2 * hits / (self._totals + called), axis=1, weights=self._totals),
            "auc": np.mean([self._auc(run[:, place], self._labels.values == place) for place in tested], 0),
        }

    def _auc(self, scores: np.ndarray, members: np.ndarray) -> np.ndarray:
        others = np.flatnonzero(~members)[np.argsort(scores[~members], kind="stable")]
        below = np.pad(self._weights[:, others].cumsum(axis=1), ((0, 0), (1, 0)))
        under, up_to = (np.searchsorted(scores[others], scores[members], side) for side in ("left", "right"))
        beaten = (below[:, under] + below[:, up_to]) / 2 / below[:, -1:]
        return np.average(beaten, axis=1, weights=self._weights[:, members])

    def _r2(self, run: np.ndarray) -> np.ndarray:
        truth, weights = self._labels.values, self._weights
        means = (weights * truth).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        spread = (weights * (truth - means) ** 2).sum(axis=1)
        return 1 - (weights * (truth - run[:, 0]) ** 2).sum(axis=1) / spread

    def _estimate(self, metric: str, drawn: np.ndarray) -> Estimate:
        if metric == "r2":
            estimate = self._symmetric(drawn)
            return Estimate(estimate.value, estimate.low, min(1.0, estimate.high), estimate.standard_error)
        sizes = self._totals[0]
        size = sizes.sum() if metric == "weighted_f1" else len(sizes) ** 2 / (1 / sizes).sum()
        return self._proportion(drawn, size)

    def _symmetric(self, drawn: np.ndarray) -> Estimate:
        value, error = float(drawn[0]), float(drawn[1:].std())
        reach = float(self._quantile * error * np.sqrt(self._inflation))
        return Estimate(value, value - reach, value + reach, error)

    def _proportion(self, drawn: np.ndarray, size: float) -> Estimate:
        """Wilson's interval at the number of samples that the bootstrap's variance is worth, at most `size`.

        The bootstrap alone would claim certainty for a class of eight that were all called rightly.
        """
        value, error = float(np.clip(drawn[0], 0, 1)), float(drawn[1:].std())
        if error > 1e-9:
            size = min(size, value * (1 - value) / error**2)
        pull = self._quantile**2 * self._inflation / size
        centre = (value + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
        low, high = np.clip([centre - reach, centre + reach], [0, value], [value, 1]).tolist()
        return Estimate(value, low, high, error)


def reliability(probabilities: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each fifth of the range that has any: the mean stated probability, how often it came true, and the
    effective number of statements. Each class weighs the same, as the probabilities assume."""
    judged = np.arange(probabilities.shape[1] == 2, probabilities.shape[1])
    stated, happened = probabilities[:, judged].ravel(), (truth[:, None] == judged).ravel()
    weights = (1 / np.bincount(truth)[truth]).repeat(len(judged))
    bins = np.unique(
        (stated * _RELIABILITY_BINS).astype(int).clip(max=_RELIABILITY_BINS - 1), return_inverse=True
    )[1]
    total, stated, happened, squares = (
        np.bincount(bins, weights * v) for v in (1, stated, happened, weights)
    )
    return stated / total, happened / total, total**2 / squares
