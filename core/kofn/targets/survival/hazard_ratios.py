"""Hazard ratios with intervals, from Cox models without a penalty."""

import functools

import numpy as np

from kofn.matrices.encoding import Encoding
from kofn.runtime.parts import Part
from kofn.targets.scorer import Z_95, Estimate
from kofn.targets.survival.risk_sets import fit_cox
from kofn.targets.survival.target import Survival

# It keeps the fit finite where the likelihood has no maximum, and the variance then shows that.
_TRACE_PENALTY = 1e-6
_MOST_VARIANCE = 400


class HazardRatio(Part):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Effect(Part):
    """What one feature, or one of its categories, does to the hazard.

    Attributes:
        step: The change in the feature that the ratios are for, in words.
        alone: In a model of this feature alone. None where the samples allow no estimate.
        together: In a model of the whole panel, without a penalty.
        shrunk: In the panel's own ridge model, which makes the predictions.
    """

    feature: str
    step: str
    alone: HazardRatio | None
    together: HazardRatio | None
    shrunk: float


class CoxEstimates:
    """Coefficients with Wald's standard errors, which are infinite where the samples allow no estimate."""

    def __init__(self, inputs: np.ndarray, target: Survival) -> None:
        self._inputs, self._risk_sets, width = inputs, target.risk_sets, inputs.shape[1]
        self.coefficients, self.errors = np.zeros(width), np.full(width, np.inf)
        self._covariance = np.zeros((width, width))
        if 0 < width < target.event.sum():
            self.coefficients = fit_cox(inputs, self._risk_sets, _TRACE_PENALTY)
            information = self._risk_sets.information(inputs @ self.coefficients, inputs)
            self._covariance = np.linalg.inv(information + _TRACE_PENALTY * np.eye(width))
            variances = self._covariance.diagonal()
            self.errors = np.sqrt(np.where((variances > 0) & (variances < _MOST_VARIANCE), variances, np.inf))

    @functools.cached_property
    def influence(self) -> np.ndarray:
        """Samples x columns: how far each sample moves each coefficient."""
        parts = self._risk_sets.gradient_by_sample(self._inputs @ self.coefficients, self._inputs)
        return parts @ self._covariance

    def hazard_ratios(self, groups: np.ndarray | None) -> list[HazardRatio | None]:
        """Where samples are related, the errors are those of whole groups if these are larger."""
        errors = self.errors
        if groups is not None:
            by_group = np.array([np.bincount(groups, column) for column in self.influence.T])
            errors = np.maximum(errors, np.linalg.norm(by_group, axis=1))
        with np.errstate(over="ignore"):
            ratios = np.exp(self.coefficients[:, None] + np.outer(errors, [-Z_95, Z_95]))
        return [
            HazardRatio(value=float(np.exp(log)), low=low, high=high) if np.isfinite(high) else None
            for log, (low, high) in zip(self.coefficients, ratios.tolist(), strict=True)
        ]


def effects_of(
    encoding: Encoding,
    values: np.ndarray,
    weights: np.ndarray,
    target: Survival,
    groups: np.ndarray | None,
    cohorts: np.ndarray | None = None,
) -> list[Effect]:
    """`values` are as `Encoding.numbers` gives them, and `weights` the panel's, on standardised columns.

    Each of several `cohorts` has a term of its own in every model.
    """
    values, slopes, owners = encoding.filled(values), weights / encoding.scale, np.array(encoding.owners)
    features, steps, columns, shrunk = [], [], [], []
    for feature in encoding.features:
        own = np.flatnonzero(owners == feature)
        for step, column, log in _steps(values[:, own], slopes[own], encoding.categories.get(feature)):
            features.append(feature)
            steps.append(step)
            columns.append(column - column.mean())
            shrunk.append(float(np.exp(log)))
    if not columns:
        return []
    inputs, alone = np.column_stack(columns), []
    terms = np.zeros((len(inputs), 0)) if cohorts is None else np.eye(cohorts.max() + 1)[cohorts, 1:]

    def ratios(own: np.ndarray) -> list[HazardRatio | None]:
        return CoxEstimates(np.hstack([own, terms]), target).hazard_ratios(groups)[: own.shape[1]]

    for feature in dict.fromkeys(features):
        alone += ratios(inputs[:, np.array(features) == feature])
    together = ratios(inputs)
    rows = zip(features, steps, alone, together, shrunk, strict=True)
    return [Effect.model_validate(dict(zip(Effect.model_fields, row, strict=True))) for row in rows]


def _steps(
    values: np.ndarray, slopes: np.ndarray, categories: list[str] | None
) -> list[tuple[str, np.ndarray, float]]:
    """One feature's steps: in words, as a column that rises by 1, and as the log of the panel's ratio."""
    if categories:
        usual = int(values.sum(axis=0).argmax())
        return [
            (f"{name} against {categories[usual]}", values[:, place], slopes[place] - slopes[usual])
            for place, name in enumerate(categories)
            if place != usual and values[:, place].any()
        ]
    column, distinct = values[:, 0], np.unique(values)
    if len(distinct) < 2:
        return []
    if len(distinct) == 2:
        size, words = np.ptp(distinct), f"{distinct[1]:.4g} against {distinct[0]:.4g}"
    else:
        size, words = column.std(), f"+1 SD ({column.std():.3g})"
    return [(words, column / size, slopes[0] * size)]


def written_ratio(ratio: Estimate | HazardRatio | None) -> str:
    if ratio is None:
        return "no estimate"
    value, low, high = (
        f"{each:.2f}" if 0.01 <= each < 1000 else f"{each:.2g}"
        for each in (ratio.value, ratio.low, ratio.high)
    )
    return f"{value} ({low} to {high})"
