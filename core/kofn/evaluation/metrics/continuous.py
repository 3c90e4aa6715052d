"""R² of predicted values."""

from dataclasses import replace

import numpy as np

from kofn.evaluation.scores import Estimate, Scorer


class RegressionScorer(Scorer):
    @property
    def chance(self) -> dict[str, float]:
        return {"r2": 0.0}

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        truth, weights = self.target.values, self._weights
        means = (weights * truth).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        spread = (weights * (truth - means) ** 2).sum(axis=1)
        return 1 - (weights * (truth - run[:, 0]) ** 2).sum(axis=1) / spread

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        estimate = self._symmetric(drawn)
        return replace(estimate, high=min(1.0, estimate.high))
