"""How far a feature's effect is believed, for reasons other than its size. 1 takes it as measured."""

import numpy as np

from kofn.objectives.candidates import FeatureTable

# Fewer features than this are seldom one assay, so their spreads say nothing about each other.
_LEAST_ASSAY = 200
_WIDEST_ASSAY = 30  # The 95th percentile of its spreads over the 5th.
_OTHER_UNITS = 3  # A spread this far beyond the 1st or the 99th percentile.
_RELATIVE_SPREADS = (0.3, 2.0)
_SPREAD_POWER = 0.4
# The chi-square at which the feature's own evidence has halved that power.
_HALVING_EVIDENCE = 500


def trust_by_spread(
    table: FeatureTable, spreads: np.ndarray, is_measured: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """Among the features of one assay, those that hardly vary are mostly the instrument's noise.

    Only the columns that `is_measured` marks are compared, each with its own modality.
    """
    trust = np.ones(len(spreads))
    modalities = np.zeros(len(spreads)) if table.modalities is None else np.asarray(table.modalities)
    for modality in np.unique(modalities):
        members = np.flatnonzero(is_measured & (modalities == modality))
        if len(members) < _LEAST_ASSAY:
            continue
        own = spreads[members]
        lowest, low, typical, high, highest = np.sort(own)[len(own) * np.array([1, 5, 50, 95, 99]) // 100]
        if high < _WIDEST_ASSAY * low:
            power = _SPREAD_POWER / (1 + evidence[members] / _HALVING_EVIDENCE)
            is_alike = (own > lowest / _OTHER_UNITS) & (own < highest * _OTHER_UNITS)
            trust[members] = np.where(is_alike, (own / typical).clip(*_RELATIVE_SPREADS) ** power, 1)
    return trust


class CohortAgreement:
    """Believes as much of an effect as is left without the cohort that does most for it.

    A feature that works in one cohort keeps nothing, however strong it is there and however large the cohort.
    """

    def __init__(self, design: np.ndarray, cohorts: np.ndarray) -> None:
        self._members = [np.flatnonzero(cohorts == cohort) for cohort in np.unique(cohorts)]
        self._designs = [design[rows] - design[rows].mean(axis=0) for rows in self._members]
        self._precisions = np.array([np.square(part).sum(axis=0) for part in self._designs])

    def trust(self, rows: np.ndarray) -> np.ndarray:
        """For each row of variance 1."""
        scores = np.array(
            [rows[:, own] @ part for own, part in zip(self._members, self._designs, strict=True)]
        )
        precisions, pooled = self._precisions[:, None], scores.sum(axis=0)
        total = precisions.sum(axis=0)
        effects, rest = pooled / total.clip(min=1e-12), total - precisions
        # A class that one cohort alone has cannot be checked in the others.
        without = np.where(rest > 1e-9, (pooled - scores) / rest.clip(min=1e-9), effects)
        kept = (without * pooled).sum(axis=2).min(axis=0) / (effects * pooled).sum(axis=1).clip(min=1e-12)
        return kept.clip(0, 1)
