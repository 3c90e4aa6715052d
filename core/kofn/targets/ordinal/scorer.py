"""The C index of an ordinal outcome."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kofn.targets.classes.scorer import ClassScorer
from kofn.targets.ordinal.predictor import median_levels
from kofn.targets.ordinal.target import Ordinal
from kofn.targets.ratios import slope_in
from kofn.targets.scorer import Estimate, Scorer, Scores


class OrdinalScorer(Scorer):
    """`c_index` is the share of the pairs with different levels whose scores are in the right order."""

    target: Ordinal

    @property
    def chance(self) -> dict[str, float]:
        return {"c_index": 0.5}

    @classmethod
    def can_score(cls, target: Ordinal) -> bool:
        return ClassScorer.can_score(target)

    def scores(self, runs: Sequence[np.ndarray], against: dict[str, np.ndarray] | None = None) -> Scores:
        confusion = np.zeros((len(self.target.labels),) * 2)
        for run in runs:
            np.add.at(confusion, (self.target.values, median_levels(run)), 1 / len(runs))
        return replace(super().scores(runs, against), confusion=confusion.tolist())

    def calibration(self, runs: Sequence[np.ndarray]) -> dict[str, Estimate]:
        return slope_in(self.target.likelihood, runs[0][:, 0])

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        from kofn.targets.concordance import count_pairs

        # As Harrell's C, with a high level for an early event, and nothing censored.
        time = -self.target.values.astype(float)
        event = np.ones(len(time), bool)
        ordered, comparable = count_pairs(time, event, np.full(len(time), -np.inf), run[:, 0], self._weights)
        return ordered / comparable

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        return self._proportion(drawn, min(len(self.target), 2 * self.target.likelihood.n_events))
