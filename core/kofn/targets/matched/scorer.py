"""The AUC within matched sets."""

import numpy as np
import pandas as pd

from kofn.targets.classes.scorer import ClassScorer
from kofn.targets.matched.target import Matched
from kofn.targets.scorer import FEWEST_ALIKE, Estimate


class MatchedScorer(ClassScorer):
    """`auc` is the share of the pairs of a case and one of its own controls that are in the right order.

    The other figures are for each sample on its own.
    """

    target: Matched

    @property
    def chance(self) -> dict[str, float]:
        return {"auc": 0.5} | super().chance

    @classmethod
    def can_score(cls, target: Matched) -> bool:  # type: ignore[override]
        return target.likelihood.n_events >= FEWEST_ALIKE

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        if name != "auc":
            return super()._metric(name, run)
        is_case, sets = self.target.values == 1, self.target.sets
        stated = pd.Series(run[:, 1])
        beaten = stated.groupby(sets).rank() - stated.groupby([sets, is_case]).rank()
        controls = np.bincount(sets, ~is_case)[sets]
        weights = self._weights[:, is_case]  # A set is drawn whole, so its pairs weigh as their cases do.
        return weights @ beaten.to_numpy()[is_case] / (weights @ controls[is_case])

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        if name != "auc":
            return super()._estimate(name, drawn)
        sizes = np.bincount(self.target.sets)
        cases = np.bincount(self.target.sets, self.target.values)
        return self._proportion(drawn, np.sum(2 * cases * (sizes - cases) / sizes))  # 1 for each pair.
