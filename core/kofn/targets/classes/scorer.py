"""Balanced accuracy, weighted F1, AUC, recall and calibration."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from kofn.targets.classes.logistic import calibration_slope
from kofn.targets.classes.predictor import Classifier
from kofn.targets.classes.target import Classes
from kofn.targets.scorer import FEWEST_ALIKE, Diagnostics, Estimate, Scorer, Scores

_RELIABILITY_BINS = 5


class ClassScorer(Scorer):
    target: Classes

    @property
    def chance(self) -> dict[str, float]:
        sizes = self._totals[0]
        shares, each = sizes / sizes.sum(), 1 / len(sizes)
        f1 = float((shares * 2 * shares * each / (shares + each)).sum())
        return {"balanced_accuracy": each, "weighted_f1": f1, "auc": 0.5}

    @classmethod
    def can_score(cls, target: Classes) -> bool:
        return bool(np.sum(np.bincount(target.values) >= FEWEST_ALIKE) > 1)

    def scores(self, runs: Sequence[np.ndarray], against: dict[str, np.ndarray] | None = None) -> Scores:
        labels = self.target.labels
        recalls = np.mean([self._hits(run) / self._totals for run in runs], axis=0)
        recall = {
            str(labels[place]): self._proportion(drawn, size)
            for place, drawn, size in zip(self._present, recalls.T, self._totals[0], strict=True)
        }
        confusion = np.zeros((len(labels), len(labels)))
        for run in runs:
            np.add.at(confusion, (self.target.values, _calls(run)), 1)
        return replace(
            super().scores(runs, against), recall=recall, confusion=(confusion / len(runs)).tolist()
        )

    def diagnostics(self, runs: Sequence[np.ndarray], predictor: Classifier) -> Diagnostics | None:
        """None without a positive class, or where the samples lack it."""
        decision = predictor.decision
        is_positive = self.target.values == decision.positive
        if decision.positive is None or not is_positive.any():
            return None
        called = np.mean([_calls(run) == decision.positive for run in runs], axis=0)
        sensitivity = self._rate(called, is_positive)
        specificity = self._rate(1 - called, ~is_positive)
        prevalence = decision.mix[decision.positive]
        stated = np.concatenate([run[:, decision.positive] for run in runs])
        return Diagnostics(
            positive=self.target.labels[decision.positive],
            cut_off=decision.cut_off,
            prevalence=prevalence,
            sensitivity=sensitivity,
            specificity=specificity,
            ppv=_predictive_value(sensitivity, specificity, prevalence),
            npv=_predictive_value(specificity, sensitivity, 1 - prevalence),
            roc=_roc(stated, np.tile(is_positive, len(runs))),
        )

    def calibration(self, runs: Sequence[np.ndarray]) -> dict[str, Estimate]:
        """Brier's (1950) score sums the squared errors over the classes; two classes count once."""
        truth = self.target.values
        happened = truth[:, None] == np.arange(len(self.target.labels))
        errors = np.mean([((run[:, :-1] - happened) ** 2).sum(axis=1) for run in runs], axis=0)
        if len(self.target.labels) == 2:
            errors /= 2
        brier = self._symmetric((self._weights * errors).sum(axis=1) / self._weights.sum(axis=1))
        slope = calibration_slope(np.log(runs[0][:, :-1].clip(min=1e-300)), truth)
        return {"calibration_slope": Estimate.normal(*slope), "brier": replace(brier, low=max(0, brier.low))}

    def _rate(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        """The mean of `hits`, each from 0 to 1, over the samples in the mask `among`."""
        weights = self._weights[:, among]
        return self._proportion((weights * hits[among]).sum(axis=1) / weights.sum(axis=1), among.sum())

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        if name == "auc":
            tested = self._present[1:] if len(self.target.labels) == 2 else self._present
            return np.mean([self._auc(run[:, place], self.target.values == place) for place in tested], 0)
        if name == "weighted_f1":
            called = self._by_class(_calls(run))[:, self._present]
            return np.average(2 * self._hits(run) / (self._totals + called), axis=1, weights=self._totals)
        return (self._hits(run) / self._totals).mean(axis=1)

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        sizes = self._totals[0]
        size = sizes.sum() if name == "weighted_f1" else len(sizes) ** 2 / (1 / sizes).sum()
        return self._proportion(drawn, size)

    @functools.cached_property
    def _present(self) -> np.ndarray:
        return np.unique(self.target.values)

    @functools.cached_property
    def _totals(self) -> np.ndarray:
        return self._by_class(self.target.values)[:, self._present]

    def _by_class(self, classes: np.ndarray, counted: np.ndarray | float = 1.0) -> np.ndarray:
        return self._sums(classes, len(self.target.labels), counted)

    def _sums(self, slots: np.ndarray, n_slots: int, counted: np.ndarray | float) -> np.ndarray:
        """[draw, slot]: the weight of the samples that are `counted`."""
        n = len(slots)
        members = sparse.csc_array((np.ones(n) * counted, slots, np.arange(n + 1)), shape=(n_slots, n))
        return (members @ self._weights_by_sample).T

    @functools.cached_property
    def _weights_by_sample(self) -> np.ndarray:
        return np.ascontiguousarray(self._weights.T)

    def _hits(self, run: np.ndarray) -> np.ndarray:
        truth = self.target.values
        return self._by_class(truth, _calls(run) == truth)[:, self._present]

    def _auc(self, scores: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The other samples are summed by where they fall among the members: below one, or level with it."""
        levels, places = np.unique(scores[members], return_inverse=True)
        slots = np.searchsorted(levels, scores, "left") + np.searchsorted(levels, scores, "right")
        in_slots = self._sums(slots, 2 * len(levels) + 1, ~members)
        up_to = in_slots.cumsum(axis=1)
        own = 2 * places + 1
        beaten = (up_to[:, own] - in_slots[:, own] / 2) / up_to[:, -1:]
        return np.average(beaten, axis=1, weights=self._weights[:, members])


def _calls(run: np.ndarray) -> np.ndarray:
    return run[:, -1].astype(int)


def _predictive_value(found: Estimate, cleared: Estimate, share: float) -> Estimate:
    """Bayes' rule. The interval joins the two rates' own on the log scale (Zou and Donner's MOVER)."""

    def logs(*rates: float) -> np.ndarray:
        return np.log(np.clip(rates, 1e-12, 1))

    true, true_low, true_high = logs(found.value, found.low, found.high)
    false, false_low, false_high = logs(1 - cleared.value, 1 - cleared.high, 1 - cleared.low)
    ratio = true - false
    lowest = ratio - np.hypot(true - true_low, false_high - false)
    highest = ratio + np.hypot(true_high - true, false - false_low)
    odds = np.exp([ratio, lowest, highest]) * share / (1 - share)
    value, low, high = (odds / (1 + odds)).tolist()
    return Estimate(value, low, high, (high - low) / 4)


def _roc(stated: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    places = np.unique(-stated, return_inverse=True)[1]
    counts = np.array([np.bincount(places, side) for side in (~is_positive, is_positive)])
    return np.pad(counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))


def reliability(
    probabilities: np.ndarray, truth: np.ndarray, mix: np.ndarray, judged: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the `judged` classes, by fifth of the range: the mean stated probability, how often it came true,
    and the effective number of statements. The classes weigh as in `mix`, which the probabilities assume."""
    stated, happened = probabilities[:, judged].ravel(), (truth[:, None] == judged).ravel()
    weights = (mix[truth] / np.bincount(truth)[truth]).repeat(len(judged))
    bins = np.unique(
        (stated * _RELIABILITY_BINS).astype(int).clip(max=_RELIABILITY_BINS - 1), return_inverse=True
    )[1]
    total, stated, happened, squares = (
        np.bincount(bins, weights * v) for v in (1, stated, happened, weights)
    )
    return stated / total, happened / total, total**2 / squares
