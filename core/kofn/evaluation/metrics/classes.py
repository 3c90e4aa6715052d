"""Balanced accuracy, weighted F1, AUC, recall and calibration."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from kofn.evaluation.scores import FEWEST_ALIKE, Estimate, Scorer, Scores
from kofn.targets.classes import Classes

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
            np.add.at(confusion, (self.target.values, run.argmax(axis=1)), 1)
        return replace(
            super().scores(runs, against), recall=recall, confusion=(confusion / len(runs)).tolist()
        )

    def rate(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        """The mean of `hits`, each from 0 to 1, over the samples in the mask `among`."""
        weights = self._weights[:, among]
        return self._proportion((weights * hits[among]).sum(axis=1) / weights.sum(axis=1), among.sum())

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        if name == "auc":
            tested = self._present[1:] if run.shape[1] == 2 else self._present
            return np.mean([self._auc(run[:, place], self.target.values == place) for place in tested], 0)
        if name == "weighted_f1":
            called = self._by_class(run.argmax(axis=1))[:, self._present]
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
        n = len(classes)
        members = (np.ones(n) * counted, (np.arange(n), classes))
        return self._weights @ sparse.csc_array(members, shape=(n, len(self.target.labels)))

    def _hits(self, run: np.ndarray) -> np.ndarray:
        truth = self.target.values
        return self._by_class(truth, run.argmax(axis=1) == truth)[:, self._present]

    def _auc(self, scores: np.ndarray, members: np.ndarray) -> np.ndarray:
        others = np.flatnonzero(~members)[np.argsort(scores[~members], kind="stable")]
        below = np.pad(self._weights[:, others].cumsum(axis=1), ((0, 0), (1, 0)))
        under, up_to = (np.searchsorted(scores[others], scores[members], side) for side in ("left", "right"))
        beaten = (below[:, under] + below[:, up_to]) / 2 / below[:, -1:]
        return np.average(beaten, axis=1, weights=self._weights[:, members])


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
