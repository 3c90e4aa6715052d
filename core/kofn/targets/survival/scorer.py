"""Harrell's C, and how the risk groups fared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kofn.errors import InputError
from kofn.targets.ratios import Coefficients, slope_in
from kofn.targets.scorer import FEWEST_ALIKE, Estimate, RiskGroup, Scorer, Scores
from kofn.targets.survival.kaplan_meier import kaplan_meier
from kofn.targets.survival.predictor import FIT, GROUP, RISK, RISK_GROUPS
from kofn.targets.survival.target import Survival

# By chance alone, C varies as a proportion of three trials for each event does, or more.
_TRIALS_PER_EVENT = 3


class SurvivalScorer(Scorer):
    """Only samples that one fitted model scored are compared.

    A fold that holds out the worst outcomes trains on better ones, and each fold's scores have their own
    spread, so pairs across folds would measure the folds and not the panel.
    """

    target: Survival
    _n_pairs = np.inf  # Set by scoring. The runs of one scorer have the same folds, or ones as large.

    @property
    def chance(self) -> dict[str, float]:
        return {"c_index": 0.5}

    @classmethod
    def can_score(cls, target: Survival) -> bool:
        return bool(np.sum(target.event & (target.time < target.time.max())) >= FEWEST_ALIKE)

    def scores(self, runs: Sequence[np.ndarray], against: dict[str, np.ndarray] | None = None) -> Scores:
        scores = super().scores(runs, against)
        # Of the first repeat: a vote of several fits would do better than the one panel does.
        return scores if against else replace(scores, risk_groups=self._risk_groups(runs[0][:, GROUP]))

    def calibration(self, runs: Sequence[np.ndarray]) -> dict[str, Estimate]:
        return slope_in(self.target.likelihood, runs[0][:, RISK])

    def _risk_groups(self, groups: np.ndarray) -> dict[str, RiskGroup]:
        present, found = np.unique(groups).astype(int), {}
        ratios = [None, *self._hazard_ratios((groups[:, None] == present[1:]).astype(float))]
        for group, ratio in zip(present, ratios, strict=True):
            members = self.target.take(np.flatnonzero(groups == group))
            median = kaplan_meier(members).median
            found[RISK_GROUPS[group]] = RiskGroup(len(members), int(members.event.sum()), median, ratio)
        return found

    def _hazard_ratios(self, inputs: np.ndarray) -> list[Estimate | None]:
        """The bootstrap sees related samples, but understates the error of a group with few events."""
        fitted = Coefficients(inputs, self.target.likelihood)
        errors = np.maximum(fitted.errors, ((self._weights[1:] - 1) @ fitted.influence).std(axis=0))
        reaches = self._quantile * np.sqrt(self._inflation) * errors
        with np.errstate(over="ignore"):
            values, lows, highs = (np.exp(fitted.coefficients + reach) for reach in (0, -reaches, reaches))
        rows = np.column_stack([values, lows, highs, values * errors]).tolist()
        return [Estimate(*row) if np.isfinite(row).all() else None for row in rows]

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        from kofn.targets.concordance import count_pairs

        time, event, entry = self.target.time, self.target.event, self.target.at_risk_after
        fits = (np.flatnonzero(run[:, FIT] == fit) for fit in np.unique(run[:, FIT]))
        ordered, comparable = np.sum(
            [
                count_pairs(time[own], event[own], entry[own], run[own, RISK], self._weights[:, own])
                for own in fits
            ],
            axis=0,
        )
        if not comparable[0]:
            raise InputError(
                "Harrell's C needs an event and a sample that was followed beyond it, tested together, and "
                f"there is no such pair among {len(time):,} samples with {event.sum():,} events."
            )
        self._n_pairs = min(self._n_pairs, comparable[0])
        return ordered / comparable

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        return self._proportion(drawn, min(self._n_pairs, _TRIALS_PER_EVENT * self.target.event.sum()))
