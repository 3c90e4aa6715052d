"""Scores of held-out predictions, with intervals. docs/methods.md gives the method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.targets.predictor import Predictions, Predictor
from kofn.targets.target import Label, Target

METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "weighted_f1": "weighted F1",
    "auc": "AUC",
    "r2": "R²",
    "c_index": "Harrell's C",
    "calibration_slope": "calibration slope",
    "brier": "Brier score",
}
Z_95 = NormalDist().inv_cdf(0.975)

# Of a class, or of events, for a part of the samples to get a score: fewer have no spread to speak of.
FEWEST_ALIKE = 3

# A standard error from so many draws is good to 4%. Large tables get as few as a quarter, to bound memory.
_DRAWS = 400
_MOST_WEIGHTS = 10_000_000
# A faint separation grows as this power of the samples: 1/2 for given features, and about 1 where more
# samples also find better ones. With 1/2, intervals for faint markers covered 91% of the time.
_LEARNING_POWER = 0.75


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. `standard_error` is the bootstrap's, before any widening.

    Example:
        >>> kofn.evaluation.Estimate(0.8, low=0.7, high=0.9, standard_error=0.05).low
        0.7
    """

    value: float
    low: float
    high: float
    standard_error: float

    @classmethod
    def normal(cls, value: float, error: float) -> Self:
        """With Wald's interval."""
        return cls(value, value - Z_95 * error, value + Z_95 * error, error)

    def written(self, sign: str = "") -> str:
        """As in "0.800 (0.700 to 0.900)". A `sign` of "+" marks a difference."""
        return f"{self.value:{sign}z.3f} ({self.low:{sign}z.3f} to {self.high:{sign}z.3f})"


@dataclass(frozen=True)
class Diagnostics:
    """The test for the `positive` class, on held-out samples.

    Attributes:
        cut_off: The least probability at which that class is called. None for one of several classes
            that has no cut-off of its own.
        prevalence: The share of that class for which the probabilities, `ppv` and `npv` hold.
        roc: The false and the true positive rate at every cut-off, as two rows.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> result = kofn.evaluate(X, y, k=3, sweep=[], baselines="none", positive=1, specificity=0.9)
        >>> result.validation.diagnostics.specificity.value >= 0.9
        True
    """

    positive: Label
    cut_off: float | None
    prevalence: float
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    roc: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class RiskGroup:
    """`median` survival is None if it was not reached. `hazard_ratio` is to the lowest group, if known."""

    n_samples: int
    n_events: int
    median: float | None
    hazard_ratio: Estimate | None


@dataclass(frozen=True)
class Scores:
    """How one way of choosing features did.

    Attributes:
        metrics: balanced_accuracy, weighted_f1 and auc; r2; or c_index.
        recall: For each class that the samples have.
        confusion: True x predicted classes, averaged over the repeats.
        lead: For a baseline: kofn's metrics less its own, on the same samples.
        risk_groups: For survival: how the samples fared that were called low, middle and high risk.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> result = kofn.evaluate(X, y, k=3, sweep=[], baselines="none")
        >>> list(result.validation.scores.metrics)
        ['balanced_accuracy', 'weighted_f1', 'auc']
    """

    metrics: dict[str, Estimate]
    recall: dict[str, Estimate] = field(default_factory=dict)
    confusion: list[list[float]] = field(default_factory=list)
    lead: dict[str, Estimate] = field(default_factory=dict)
    risk_groups: dict[str, RiskGroup] = field(default_factory=dict)

    @property
    def compared(self) -> list[str]:
        """The metrics on which panels are judged. Weighted F1 rises by favouring the largest class."""
        return [name for name in self.metrics if name != "weighted_f1"]

    @property
    def headline(self) -> Estimate:
        """Balanced accuracy, R² or Harrell's C."""
        return next(iter(self.metrics.values()))


@dataclass(frozen=True)
class Tested:
    """A panel's predictions for samples that it had not seen, and their scores.

    Attributes:
        predictions: For each repeat.
        truth: The samples' labels.
        chance: What guessing scores, for each metric.
        predictor: The panel's, with the mix of classes for which `predictions` hold.
        diagnostics: The panel as a test for its positive class, if it has one.
        calibration: `calibration_slope` and `brier`, as far as they apply.
    """

    scores: Scores
    predictions: list[Predictions] = field(repr=False)
    truth: pd.Series = field(repr=False)
    target: Target = field(repr=False)
    chance: dict[str, float]
    predictor: Predictor = field(repr=False)
    diagnostics: Diagnostics | None
    calibration: dict[str, Estimate]


class Scorer(ABC):
    """Scores predictions for one set of samples under the same bootstrap weights, so that they are paired.

    A run is `Predictor.outputs` for every sample. The first row of weights is not drawn: it gives the value.
    """

    def __init__(self, target: Target, groups: np.ndarray | None, folds: int | None, seed: int) -> None:
        from scipy.special import stdtrit  # Predicting need not wait for these.

        from kofn.targets.association import design_effect

        self.target = target
        n = len(target)
        units = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
        draws = np.clip(_MOST_WEIGHTS // n, _DRAWS // 4, _DRAWS)
        # Exponential weights are the Bayesian bootstrap, which never loses a small class.
        drawn = np.random.default_rng(seed).exponential(size=(draws, units.max() + 1))
        self._weights = np.vstack([np.ones(n), drawn[:, units]])
        self.groups = None if groups is None else units
        self._freedom = max(1, units.max())
        self._quantile = stdtrit(self._freedom, 0.975)
        # Folds share most of their training samples, which makes their errors alike (Nadeau and Bengio).
        self._inflation = 1.0 if folds is None else 1 + folds / (folds - 1)
        # The saved panel learns from this many times as many samples as a fold's.
        self._growth = 1.0 if folds is None else folds / (folds - 1)
        self._design_effect = design_effect(target.design, self.groups)

    @property
    @abstractmethod
    def chance(self) -> dict[str, float]:
        """{metric: what guessing scores}, with the headline metric first."""

    @abstractmethod
    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        """The metric under each row of weights."""

    @abstractmethod
    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate: ...

    @classmethod
    def can_score(cls, target: Any) -> bool:
        """Whether these samples differ enough in their outcomes for a score to mean anything."""
        return len(np.unique(target.values)) > FEWEST_ALIKE

    def diagnostics(self, runs: Sequence[np.ndarray], predictor: Any) -> Diagnostics | None:
        """The predictor as a test for one class, if it is one."""
        return None

    def calibration(self, runs: Sequence[np.ndarray]) -> dict[str, Estimate]:
        """How far the stated probabilities or values came true."""
        return {}

    def headline(self, runs: Sequence[np.ndarray]) -> Estimate:
        name = next(iter(self.chance))
        return self._of_saved_panel(name, self._mean(name, runs))

    def draws(self, runs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        return {name: self._mean(name, runs) for name in self.chance}

    def scores(self, runs: Sequence[np.ndarray], against: dict[str, np.ndarray] | None = None) -> Scores:
        """`against` is kofn's `draws`, for the paired differences."""
        draws = self.draws(runs)
        return Scores(
            {name: self._of_saved_panel(name, drawn) for name, drawn in draws.items()},
            lead={name: self._symmetric(drawn - draws[name]) for name, drawn in (against or {}).items()},
        )

    def one_sided_p(self, z: float) -> float:
        """For a sum over the samples or groups, divided by the root of their sum of squares."""
        from scipy.special import stdtr

        left = self._freedom + 1 - z**2
        if left <= 0:
            return float(z < 0)
        return float(stdtr(self._freedom, -z * np.sqrt(self._freedom / left / self._inflation)))

    def _mean(self, name: str, runs: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean([self._metric(name, run) for run in runs], axis=0)

    def _of_saved_panel(self, name: str, drawn: np.ndarray) -> Estimate:
        """The estimate, with room above it for what the saved panel learns from its further samples.

        With many samples it learns hardly more, so the room is at most the interval's own reach.
        """
        estimate, chance = self._estimate(name, drawn), self.chance[name]
        if self._growth == 1 or not chance < estimate.high < 1:
            return estimate
        normal = NormalDist()
        skill = (estimate.high - chance) / (1 - chance)
        grown = 1 - 2 * normal.cdf(normal.inv_cdf((1 - skill) / 2) * self._growth**_LEARNING_POWER)
        return replace(estimate, high=min(chance + grown * (1 - chance), 2 * estimate.high - estimate.value))

    def _symmetric(self, drawn: np.ndarray) -> Estimate:
        value, error = float(drawn[0]), float(drawn[1:].std())
        reach = float(self._quantile * error * np.sqrt(self._inflation))
        return Estimate(value, value - reach, value + reach, error)

    def _proportion(self, drawn: np.ndarray, size: float) -> Estimate:
        """Wilson's interval at the number of samples that the bootstrap's variance is worth, at most `size`.

        The bootstrap alone would claim certainty for a class of eight that were all called rightly, and for
        six patients who agree. So the interval also allows for unseen groups that go the other way.
        """
        value, error = float(np.clip(drawn[0], 0, 1)), float(drawn[1:].std())
        seen = 1 / (1 + Z_95**2 * self._inflation * self._design_effect / size)
        if 0 < value * (1 - value) < size * error**2:
            size = value * (1 - value) / error**2
        pull = self._quantile**2 * self._inflation / size
        centre = (value + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
        low = max(0, min(centre - reach, seen * value))
        high = min(1, max(centre + reach, 1 - seen * (1 - value)))
        return Estimate(value, float(low), float(high), error)
