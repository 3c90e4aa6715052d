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
    """Takes the variance of an effect between cohorts (DerSimonian and Laird's) off its square.

    A feature that works in one cohort of three keeps nothing, however strong it is there.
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
        precisions = self._precisions[:, None]
        total = precisions.sum(axis=0).clip(min=1e-12)
        common = (scores.sum(axis=0) ** 2 / total).sum(axis=1)
        apart = (scores**2 / precisions.clip(min=1e-12)).sum(axis=(0, 2))
        freedom = ((self._precisions > 0).sum(axis=0) - 1).clip(min=0).sum()
        # The part of the precision that a comparison of cohorts has, which is 0 with one cohort.
        comparing = 1 - (np.square(precisions).sum(axis=0) / total).sum() / total.sum()
        between = (apart - common - freedom).clip(min=0) / max(comparing, 1e-12)
        return np.sqrt(1 - (between / common.clip(min=1e-12)).clip(max=1)) if freedom else np.ones(len(rows))
