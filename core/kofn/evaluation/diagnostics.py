"""A panel as a test for one class: its cut-off, its ROC curve, and what a result is worth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kofn.errors import InputError
from kofn.evaluation.metrics.classes import ClassScorer
from kofn.evaluation.scores import Estimate
from kofn.panel.decision import Decision, checked_share
from kofn.panel.panel import Panel
from kofn.panel.predictors.classifier import Classifier
from kofn.runtime.wording import counted, option
from kofn.targets.classes import Classes, Label
from kofn.targets.target import Target

_MARGIN = 1e-9  # Rounding must not move the sample that sets the cut-off across it.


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
class Aim:
    """The `metric`, "specificity" or "sensitivity", that the cut-off is to reach."""

    metric: str
    level: float

    @classmethod
    def of(cls, specificity: float | None, sensitivity: float | None) -> "Aim | None":
        if specificity is not None and sensitivity is not None:
            raise InputError(
                f"One cut-off serves {option('specificity')} or {option('sensitivity')}, not both."
            )
        metric, level = ("sensitivity", sensitivity) if specificity is None else ("specificity", specificity)
        return None if level is None else cls(metric, checked_share(metric, level))

    def check(self, target: Target, positive: Label | None) -> None:
        """Refuse, before any work, a level that these samples are too few to vouch for."""
        if not isinstance(target, Classes):
            raise InputError(f"{option(self.metric)} is for a target of classes.")
        decision = Decision.of(target).for_population(target.labels, positive, None)
        count = self._members(target.values, decision.require_positive(target.labels, self.metric)).sum()
        if count < (needed := math.ceil(self.level / (1 - self.level) - 1e-9)):
            raise InputError(
                f"A {self.metric} of {self.level:g} takes {counted(needed, 'sample')} on its side of the "
                f"cut-off to set, and there are {count:,}. Lower {option(self.metric)}."
            )

    def with_cut_off(self, panel: Panel, runs: Sequence[np.ndarray], classes: np.ndarray) -> Panel:
        """A new sample takes any rank among n held-out ones alike, so the rank (n + 1) x level holds."""
        classifier = panel.stored.classifier
        assert isinstance(classifier, Classifier)
        decision, sign = classifier.decision, 1 if self.metric == "specificity" else -1
        members = self._members(classes, decision.require_positive(classifier.classes, self.metric))
        evidence = np.sort(sign * np.concatenate([decision.evidence(run)[members] for run in runs]))
        rank = min(len(evidence), math.ceil((members.sum() + 1) * self.level * len(runs) - 1e-9))
        threshold = float(np.clip(sign * (evidence[rank - 1] + _MARGIN), 0, 1))
        decision = decision.model_copy(update={"threshold": threshold})
        classifier = classifier.model_copy(update={"decision": decision})
        return replace(panel, stored=panel.stored.model_copy(update={"classifier": classifier}))

    def _members(self, classes: np.ndarray, positive: int) -> np.ndarray:
        return (classes == positive) == (self.metric == "sensitivity")


def diagnostics_of(runs: Sequence[np.ndarray], scorer: ClassScorer, decision: Decision) -> Diagnostics | None:
    """None without a positive class, or where the samples lack it."""
    if decision.positive is None or not (is_positive := scorer.target.values == decision.positive).any():
        return None
    called = np.mean([decision.calls(run) == decision.positive for run in runs], axis=0)
    sensitivity, specificity = scorer.rate(called, is_positive), scorer.rate(1 - called, ~is_positive)
    prevalence = decision.mix[decision.positive]
    outputs = np.concatenate([decision.evidence(run) for run in runs])
    return Diagnostics(
        positive=scorer.target.labels[decision.positive],
        cut_off=decision.cut_off,
        prevalence=prevalence,
        sensitivity=sensitivity,
        specificity=specificity,
        ppv=_predictive_value(sensitivity, specificity, prevalence),
        npv=_predictive_value(specificity, sensitivity, 1 - prevalence),
        roc=_roc(outputs, np.tile(is_positive, len(runs))),
    )


def _predictive_value(found: Estimate, cleared: Estimate, share: float) -> Estimate:
    """Bayes' rule. The interval joins the two rates' own on the log scale (Zou and Donner's MOVER)."""

    def logs(*rates: float) -> np.ndarray:
        return np.log(np.clip(rates, 1e-12, 1))

    true, true_low, true_high = logs(found.value, found.low, found.high)
    false, false_low, false_high = logs(1 - cleared.value, 1 - cleared.high, 1 - cleared.low)
    ratio = true - false
    ends = (
        ratio - np.hypot(true - true_low, false_high - false),
        ratio + np.hypot(true_high - true, false - false_low),
    )
    value, low, high = (1 / (1 + np.exp(-np.array([ratio, *ends])) * (1 - share) / share)).tolist()
    return Estimate(value, low, high, (high - low) / 4)


def _roc(outputs: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    places = np.unique(-outputs, return_inverse=True)[1]
    counts = np.array([np.bincount(places, side) for side in (~is_positive, is_positive)])
    return np.pad(counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))
