"""A cohort from another platform: its own kind of measurement, and whether its values run the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement, Modality, checked_measurement, modalities_in
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.harmonise.scale import LEVELS, TrainingScale, moments
from kofn.preprocess.detection import HIGHEST_LOG, could_be_ct
from kofn.preprocess.kinds import LAST_CYCLE, UNLOGGED, WITH_DETECTION_LIMIT, Kind, checked_kind
from kofn.preprocess.libraries import MIN_SHARE, fit_library
from kofn.preprocess.logs import scale_against
from kofn.preprocess.state import NormaliserState
from kofn.runtime.wording import few, option

_MODALITY = re.compile(r"([A-Za-z_]+):.")
# The largest qPCR arrays hold under this many assays.
_MOST_QPCR_ASSAYS = 1000
# Pipetting alone moves a difference of cycles by nearly this much.
_LEAST_CYCLE_SPREAD = 0.5
# How often unrelated scales are taken to run the same way, or opposite ways.
_DIRECTION_ERROR_RATE = 0.002


def is_other_kind(scale: TrainingScale, measurement: Measurement) -> bool:
    """Whether a kind is stated that the panel does not take as it comes."""
    kinds = scale.kinds
    own = {kinds.get(name, "as-is") for name in scale.encoding.features}
    stated = [measurement] if isinstance(measurement, str) else (measurement or {}).values()
    return any(checked_kind(kind) not in own for kind in stated)


def own_normaliser(scale: TrainingScale, cohort: pd.DataFrame, measurement: Measurement) -> NormaliserState:
    """The preprocessing that makes the scale's features in this unlabelled cohort rise with the amounts."""
    state = NormaliserState(libraries=[], corrected=[], offsets={})
    for assay in _assays(scale, cohort, measurement):
        modality, kind = assay.modality, assay.kind
        if kind == "counts" and not assay.references and len(modality.features) > len(assay.features):
            genes = cohort.loc[:, modality.features[modality.can_be("counts")]]
            state.libraries.append(fit_library(genes, "auto", MIN_SHARE, assay.features, 0))
        elif assay.references or kind in WITH_DETECTION_LIMIT:
            if kind == "counts":
                kind = "abundances"
            state.scales.append(scale_against(kind, cohort, assay.features, assay.references))
    return state


def check_direction(scale: TrainingScale, cohort: pd.DataFrame, measurement: Measurement) -> None:
    """Ask, where one cohort's values may fall with expression, as qPCR's do, while the other's rise.

    Raises:
        InputError: The question.
    """
    for assay in _assays(scale, cohort, measurement):
        training = _training_points(scale, assay.features)
        agreement = _agreement(scale, assay, training)
        if agreement > 0:
            continue
        is_ct_like = assay.stated is None and could_be_ct(assay.values)
        names = few(assay.features)
        if assay.trained == "as-is" and could_be_ct(training):
            if is_ct_like or assay.stated == "as-is":
                continue
            raise InputError(
                f"The training values of {names} lie where qPCR's Ct values do, which fall as expression "
                "rises. Fit the panel again, with their measurement stated as ct, if they are such. Give "
                f"{option('measurement', 'as-is')} if both cohorts' values run the same way."
            )
        if is_ct_like and assay.trained in ("ct", "log-intensities"):
            continue
        if is_ct_like or _may_be_delta_ct(scale, assay, training, agreement):
            raise InputError(
                f"The values of {names} may be qPCR's Ct values, or differences of those. Ct falls as "
                "expression rises, so taking one for the other would invert every result. Give "
                f"{option('measurement', 'ct')} if they are such, or {option('measurement', 'as-is')} if "
                "they rise with expression."
            )


@dataclass(frozen=True)
class _Assay:
    """The scale's `features` in one modality of the cohort, with their `values` as read."""

    modality: Modality
    features: list[str]
    references: list[str]
    trained: Kind
    stated: Kind | None

    @property
    def values(self) -> np.ndarray:
        return self.read([*self.features, *self.references])

    @property
    def kind(self) -> Any:
        if self.stated:
            return self.stated
        values = self.values
        if could_be_ct(values):
            return self.trained
        verdict = self.modality.judge()
        if verdict in UNLOGGED:
            has_limit = verdict != "counts" and self.trained in WITH_DETECTION_LIMIT
            return "intensities" if has_limit else verdict
        is_unlogged = not (values < 0).any() and np.nanmax(values, initial=0) > HIGHEST_LOG
        return "abundances" if is_unlogged else "as-is"

    def read(self, names: Any) -> np.ndarray:
        return self.modality.rows[:, self.modality.features.get_indexer(names)]


def _assays(scale: TrainingScale, cohort: pd.DataFrame, measurement: Measurement) -> Iterator[_Assay]:
    dataset = as_dataset(cohort, np.zeros(len(cohort)))
    owners = [found[1] if (found := _MODALITY.match(name)) else "data" for name in cohort.columns]
    dataset = replace(dataset, feature_facts=dataset.feature_facts.assign(modality=owners))
    for_all, by_name = checked_measurement(dataset, measurement)
    kinds = scale.kinds
    for modality in modalities_in(dataset):
        is_measured = modality.can_be("ct") | modality.features.isin(list(kinds))
        features = modality.features[is_measured & modality.features.isin(scale.encoding.features)].tolist()
        if not features:
            continue
        of_features = next((by_name[name] for name in features if name in by_name), None)
        yield _Assay(
            modality,
            features,
            [name for name in scale.references if name in modality.features],
            trained=next((kinds[name] for name in features if name in kinds), "as-is"),
            stated=by_name.get(modality.name) or for_all or of_features,
        )


def _training_points(scale: TrainingScale, features: list[str]) -> np.ndarray:
    """Evenly spaced quantiles of these features over all the training samples, after preprocessing."""
    profile = scale.profile
    points = profile.values_at(np.tile(LEVELS[:, None], len(profile.low)), profile.shares)
    return points[:, [scale.encoding.owners.index(name) for name in features]]


def _agreement(scale: TrainingScale, assay: _Assay, training: np.ndarray) -> int:
    """1 if the cohort's values plainly rise with the training ones, -1 if they plainly fall, and else 0.

    A feature that is high, or skewed to the right, stays so on any scale that runs the same way. So the
    features' levels, and their skews, are each tested for a correlation between the two cohorts.
    """
    from scipy.special import stdtrit

    known = moments(training)
    names = assay.features
    controls = scale.controls
    if controls is not None and controls.moments is not None:
        is_there = pd.Index(controls.features).isin(assay.modality.features)
        known = np.hstack([known, controls.moments[:, is_there]])
        names = [*names, *pd.Index(controls.features)[is_there]]
    freedom = len(names) - 2
    if freedom < 1:
        return 0
    seen = moments(assay.read(names) * (-1 if assay.stated == "ct" else 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = np.array([np.corrcoef(known[row], seen[row])[0, 1] for row in (0, 2)])
    critical = stdtrit(freedom, 1 - _DIRECTION_ERROR_RATE / 2)
    least = critical / np.sqrt(freedom + critical**2)
    level_error = np.median(seen[1]) / np.sqrt(len(assay.modality.rows))
    ours, theirs = known[0, : len(assay.features)], seen[0, : len(assay.features)]
    if np.mean((ours - theirs) ** 2) > 4 * max(np.mean((ours + theirs) ** 2), 4 * level_error**2):
        return -1  # The levels are the training ones, negated.
    if seen[0].std() < 2 * level_error:  # Levels that differ by chance alone say nothing.
        correlations[0] = 0
    elif _is_centred(training) or _is_centred(assay.values):
        correlations[0] = max(correlations[0], 0)  # Centring can leave levels that mirror the true ones.
    return int((correlations > least).any()) - int((correlations < -least).any())


def _may_be_delta_ct(scale: TrainingScale, assay: _Assay, training: np.ndarray, agreement: int) -> bool:
    """Whether the values are small, as differences of cycles are, and something else points to qPCR."""
    features = assay.modality.features
    if assay.stated or len(features) > _MOST_QPCR_ASSAYS or np.nanmax(abs(assay.values)) > LAST_CYCLE:
        return False
    if np.median(moments(assay.values)[1]) < _LEAST_CYCLE_SPREAD:
        return False
    has_panel_alone = bool(scale.control_features) and not features.isin(scale.control_features).any()
    has_become_centred = _is_centred(assay.values) and not _is_centred(training)
    has_become_centred |= _are_centred_each(assay.values) and not _are_centred_each(training)
    return agreement < 0 or has_panel_alone or has_become_centred


def _is_centred(values: np.ndarray) -> bool:
    """Whether the middle 80% of the values lie on both sides of zero."""
    low, high = np.nanquantile(values, [0.1, 0.9])
    return bool(low < 0 < high)


def _are_centred_each(values: np.ndarray) -> bool:
    """Whether the columns' means lie far nearer to zero than chance would leave them."""
    columns = pd.DataFrame(values)
    return bool((columns.mean().abs() < columns.sem() / 10).mean() > 0.5)
