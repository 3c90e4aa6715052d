"""Each marker's direction, fold change and ratio or slope, in the samples that chose it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kofn.dataset.dataset import group_numbers
from kofn.matrices.correlation import standardised
from kofn.matrices.encoding import Encoding
from kofn.panel.training import Training
from kofn.preprocess.kinds import UNLOGGED
from kofn.targets.kinds import KINDS
from kofn.targets.statistics import Statistics
from kofn.targets.target import Label


@dataclass(frozen=True)
class MarkerEffect:
    """One marker without the others, beside any covariates and cohorts, where it was measured.

    Attributes:
        direction: As in "higher in tumour". Empty if the marker alone has none.
        fold_change: The ratio of geometric means, where the values are known to be on a log2 scale.
        difference: Otherwise, the difference of means in the file's units. Both need a target of two sides.
        measure: "odds ratio", "hazard ratio" or "slope".
        step: The change in the marker that the measure is for.
        value, low, high: The measure with its 95% interval; None where the samples allow no estimate.
    """

    feature: str
    measure: str
    direction: str = ""
    fold_change: float | None = None
    difference: float | None = None
    step: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None


def statistics_of(training: Training, positive: Label | None = None) -> Statistics:
    return KINDS[training.target.kind].statistics(training.target, positive)


def marker_effects(
    training: Training, positive: Label | None = None, together: bool = False
) -> list[MarkerEffect]:
    """In the order of the selection's names.

    Args:
        positive: The class that a test is for, if one was named.
        together: Whether to adjust each for the other markers too, with medians in their gaps.
    """
    statistics = statistics_of(training, positive)
    encoding, values = Encoding.fit(training.values)
    owners = np.array(encoding.owners, object)
    adjusted_for = _adjusted_for(training)
    groups = group_numbers(training.dataset.groups)
    logged = _on_log2_scale(training)
    effects = []
    for feature in encoding.features:
        own = values[:, owners == feature]
        rows = np.flatnonzero(~np.isnan(own[:, 0]))
        if not len(rows):
            effects.append(MarkerEffect(feature, statistics.effect))
            continue
        measured = statistics
        if len(rows) < len(own):
            measured = replace(statistics, target=statistics.target.take(rows))
        place = _standing_out(own[rows], measured.target.design) if own.shape[1] > 1 else 0
        others = adjusted_for
        if together:
            others = np.hstack([others, encoding.filled(values)[:, owners != feature]])
        related = None if groups is None else groups[rows]
        effect = _effect(feature, own[rows, place], others[rows], measured, related)
        if feature in encoding.categories:
            effect = replace(effect, step=f"{encoding.categories[feature][place]} against the rest")
        if feature in logged and effect.difference is not None:
            effect = replace(effect, fold_change=2**effect.difference, difference=None)
        effects.append(effect)
    return effects


def _effect(
    feature: str,
    column: np.ndarray,
    others: np.ndarray,
    statistics: Statistics,
    groups: np.ndarray | None,
) -> MarkerEffect:
    effect = MarkerEffect(feature, statistics.effect)
    lowest, highest = column.min(), column.max()
    if lowest == highest:
        return effect
    size = column.std(ddof=1)
    step = f"1 SD ({size:.3g})"
    if np.all((column == lowest) | (column == highest)):
        size = highest - lowest
        step = f"{highest:.4g} against {lowest:.4g}"
    others = others[:, np.ptp(others, axis=0) > 0]
    inputs = np.column_stack([column / size, others / others.std(axis=0)])
    inputs -= inputs.mean(axis=0)
    if others.size and np.linalg.matrix_rank(inputs) == np.linalg.matrix_rank(inputs[:, 1:]):
        return effect  # The others give its value away.
    found = statistics.association(inputs)
    estimate = found.estimate(groups)
    effect = replace(effect, step=step)
    if found.difference is not None:
        effect = replace(effect, difference=float(found.difference * size))
    is_finite = np.isfinite(estimate.standard_error)
    if abs(estimate.value) > (estimate.standard_error if is_finite else 1):
        effect = replace(effect, direction=found.directions[int(estimate.value > 0)])
    ends = np.array([estimate.value, estimate.low, estimate.high])
    with np.errstate(over="ignore"):
        ends = np.exp(ends) if statistics.is_ratio else ends
    if not np.isfinite(ends).all():
        return effect
    value, low, high = ends.tolist()
    return replace(effect, value=value, low=low, high=high)


def _standing_out(categories: np.ndarray, design: np.ndarray) -> int:
    """The 0/1 column that correlates most with some column of the target."""
    return int(abs(standardised(categories.T) @ standardised(design.T).T).max(axis=1).argmax())


def _adjusted_for(training: Training) -> np.ndarray:
    """Samples x the columns of the covariates and the cohorts."""
    dataset = training.dataset
    columns = [np.zeros((len(dataset.X), 0))]
    if (covariates := dataset.covariate_design()) is not None:
        columns.append(covariates)
    if dataset.cohorts is not None:
        columns.append(pd.get_dummies(dataset.cohorts, drop_first=True).to_numpy(float))
    return np.hstack(columns)


def _on_log2_scale(training: Training) -> set[str]:
    """The features that kofn logged itself, and Ct values. A file's own logs may be to any base."""
    normaliser = training.selector.normaliser_
    if normaliser is None:
        return set()
    state = normaliser.state(training.selection.names)
    shifted = {name for scale in state.scales if scale.keeps_zeros for name in scale.features}
    return {name for name, kind in state.kinds.items() if kind in (*UNLOGGED, "ct")} - shifted
