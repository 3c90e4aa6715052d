"""Hazard and odds ratios with intervals, from models without a penalty."""

import functools

import numpy as np

from kofn.matrices.encoding import Encoding
from kofn.runtime.parts import Part
from kofn.runtime.sections import Section, Table
from kofn.targets.likelihood import Likelihood, fit_ridge
from kofn.targets.scorer import Z_95, Estimate
from kofn.targets.statistics import Association

# It keeps the fit finite where the likelihood has no maximum, and the variance then shows that.
_TRACE_PENALTY = 1e-6
_MOST_VARIANCE = 400


class Ratio(Part):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Effect(Part):
    """What one feature, or one of its categories, does to the hazard or the odds.

    Attributes:
        step: The change in the feature that the ratios are for, in words.
        alone: In a model of this feature alone. None where the samples allow no estimate.
        together: In a model of the whole panel, without a penalty.
        shrunk: In the panel's own ridge model, which makes the predictions.
    """

    feature: str
    step: str
    alone: Ratio | None
    together: Ratio | None
    shrunk: float


class Coefficients:
    """The likeliest, unless others are given. Wald's errors are infinite where the samples allow none."""

    def __init__(
        self, inputs: np.ndarray, likelihood: Likelihood, coefficients: np.ndarray | None = None
    ) -> None:
        self._inputs = inputs
        self._likelihood = likelihood
        width = inputs.shape[1]
        self.coefficients = np.zeros(width)
        self.errors = np.full(width, np.inf)
        self._covariance = np.zeros((width, width))
        self.is_fitted = 0 < width < likelihood.n_events
        if not self.is_fitted:
            return
        self.coefficients = (
            fit_ridge(inputs, likelihood, _TRACE_PENALTY) if coefficients is None else coefficients
        )
        self._covariance = np.linalg.inv(_information(self.coefficients, inputs, likelihood))
        variances = self._covariance.diagonal()
        self.errors = np.sqrt(np.where((variances > 0) & (variances < _MOST_VARIANCE), variances, np.inf))

    @functools.cached_property
    def influence(self) -> np.ndarray:
        """Samples x columns: how far each sample moves each coefficient."""
        if not self.is_fitted:
            return np.zeros(self._inputs.shape)
        parts = self._likelihood.gradient_by_sample(self._inputs @ self.coefficients, self._inputs)
        return parts @ self._covariance

    def ratios(self, groups: np.ndarray | None) -> list[Ratio | None]:
        """Where samples are related, the errors are those of whole groups if these are larger."""
        errors = self.errors
        if groups is not None:
            by_group = np.array([np.bincount(groups, column) for column in self.influence.T])
            errors = np.maximum(errors, np.linalg.norm(by_group, axis=1))
        with np.errstate(over="ignore"):
            ratios = np.exp(self.coefficients[:, None] + np.outer(errors, [-Z_95, Z_95]))
        return [
            Ratio(value=float(np.exp(log)), low=low, high=high) if np.isfinite(high) else None
            for log, (low, high) in zip(self.coefficients, ratios.tolist(), strict=True)
        ]


def _information(coefficients: np.ndarray, inputs: np.ndarray, likelihood: Likelihood) -> np.ndarray:
    return likelihood.information(inputs @ coefficients, inputs) + _TRACE_PENALTY * np.eye(len(coefficients))


def association_in(
    likelihood: Likelihood, inputs: np.ndarray, directions: tuple[str, str], difference: float | None = None
) -> Association:
    """Of the first column. Where it separates the outcomes, Firth's (1993) penalty keeps it finite."""
    from scipy.optimize import minimize  # Predicting need not wait for it.

    def penalised(point: np.ndarray) -> float:
        return (
            likelihood.loss(inputs @ point)
            - np.linalg.slogdet(_information(point, inputs, likelihood))[1] / 2
        )

    fitted = Coefficients(inputs, likelihood)
    if fitted.is_fitted and np.isinf(fitted.errors[0]) and abs(fitted.coefficients[0]) > 1:
        fitted = Coefficients(inputs, likelihood, minimize(penalised, np.zeros(inputs.shape[1])).x)
    return Association(
        fitted.coefficients[0], fitted.errors[0], fitted.influence[:, 0], directions, difference
    )


def slope_in(likelihood: Likelihood, scores: np.ndarray) -> dict[str, Estimate]:
    """The coefficient of held-out scores (van Houwelingen 2000), if the samples allow an estimate."""
    fitted = Coefficients(scores[:, None], likelihood)
    if np.isinf(fitted.errors[0]):
        return {}
    return {"calibration_slope": Estimate.normal(float(fitted.coefficients[0]), float(fitted.errors[0]))}


def effects_of(
    encoding: Encoding,
    values: np.ndarray,
    weights: np.ndarray,
    likelihood: Likelihood,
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

    def ratios(own: np.ndarray) -> list[Ratio | None]:
        return Coefficients(np.hstack([own, terms]), likelihood).ratios(groups)[: own.shape[1]]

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
        size, words = column.std(), f"1 SD ({column.std():.3g})"
    return [(words, column / size, slopes[0] * size)]


def written_ratio(ratio: Estimate | Ratio | None) -> str:
    if ratio is None:
        return "no estimate"
    value, low, high = (
        f"{each:.2f}" if 0.01 <= each < 1000 else f"{each:.2g}"
        for each in (ratio.value, ratio.low, ratio.high)
    )
    return f"{value} ({low} to {high})"


def ratio_sections(title: str, key: str, effects: list[Effect]) -> list[Section]:
    """Their table. In JSON they stand under `key`."""
    if not effects:
        return [Section("", data={key: []})]
    rows = [
        [
            each.feature,
            each.step,
            written_ratio(each.alone),
            written_ratio(each.together),
            f"{each.shrunk:.2f}",
        ]
        for each in effects
    ]
    caption = (
        "These samples also chose the features. So the ratios alone and with the others lie further "
        "from 1 than new samples will show, and their 95% intervals test nothing: noise that is picked "
        "from many features excludes 1 too. The panel's model shrinks them."
    )
    table = Table(
        ["feature", "for", "alone", "with the others", "in the panel's model"], rows, "<<>>>", caption
    )
    return [Section(title, [table], {key: [each.model_dump() for each in effects]}, is_minor=True)]
