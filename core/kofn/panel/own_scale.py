"""Preprocesses a cohort from another platform on its own, so that its values rise with the amounts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement, Modality, checked_measurement, modalities_in
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.panel.file import PanelFile
from kofn.preprocess.detection import HIGHEST_LOG, could_be_ct
from kofn.preprocess.kinds import UNLOGGED, WITH_DETECTION_LIMIT, Kind
from kofn.preprocess.libraries import MIN_SHARE, fit_library
from kofn.preprocess.logs import scale_against
from kofn.preprocess.state import NormaliserState
from kofn.runtime.wording import few, option

_MODALITY = re.compile(r"([A-Za-z_]+):.")


def fit_own_scale(panel: PanelFile, cohort: pd.DataFrame, measurement: Measurement) -> NormaliserState:
    """The preprocessing of the panel's features in this unlabelled cohort.

    Raises:
        InputError: It is open whether the cohort, or the training one, holds Ct values.
    """
    dataset = as_dataset(cohort, np.zeros(len(cohort)))
    owners = [found[1] if (found := _MODALITY.match(name)) else "data" for name in cohort.columns]
    dataset = replace(dataset, feature_facts=dataset.feature_facts.assign(modality=owners))
    for_all, by_name = checked_measurement(dataset, measurement)
    fitted, state = panel.preprocessing.normaliser, NormaliserState(libraries=[], corrected=[], offsets={})
    kinds, references = (fitted.kinds, fitted.references) if fitted else ({}, [])
    for modality in modalities_in(dataset):
        own_references = [name for name in references if name in modality.features]
        is_measured = modality.can_be("ct") | modality.features.isin(list(kinds))
        features = modality.features[is_measured & modality.features.isin(panel.features)].tolist()
        if not features:
            continue
        values = modality.rows[:, modality.features.get_indexer([*features, *own_references])]
        trained: Kind = next((kinds[name] for name in features if name in kinds), "as-is")
        stated = by_name.get(modality.name, for_all)
        if doubt := direction_in_doubt(trained, _training_values(panel, features), stated, values, features):
            raise InputError(doubt)
        kind = stated or _inferred(modality, values, trained)
        if kind == "counts" and not own_references and len(modality.features) > len(features):
            genes = cohort.loc[:, modality.features[modality.can_be("counts")]]
            state.libraries.append(fit_library(genes, "auto", MIN_SHARE, features, 0))
        elif own_references or kind in WITH_DETECTION_LIMIT:
            kind = "abundances" if kind == "counts" else kind
            state.scales.append(scale_against(kind, cohort, features, own_references))
    return state


def direction_in_doubt(
    trained: Kind,
    training: np.ndarray,
    stated: Kind | None,
    values: np.ndarray,
    features: Sequence[str],
    name: str = "measurement",
) -> str | None:
    """The question to ask if one cohort's values may fall with expression while the other's rise.

    Args:
        trained: The training cohort's kind, and `training` some of its preprocessed values.
        stated: The other cohort's kind if it is known, and `values` its values as read.
        name: The option that states it.
    """
    is_training_open = trained == "as-is" and could_be_ct(training)
    is_open = stated is None and could_be_ct(values)
    if is_open and not is_training_open and trained not in ("ct", "log-intensities"):
        return (
            f"The values of {few(features)} lie where qPCR's Ct values do. Ct falls as expression rises, so "
            f"taking one for the other would invert every result. Give {option(name, 'ct')} if they are Ct "
            f"values, or {option(name, 'as-is')} if they rise with expression."
        )
    if is_training_open and not is_open and stated != "as-is":
        return (
            f"The training values of {few(features)} lie where qPCR's Ct values do, which fall as expression "
            f"rises. Fit the panel again with {option('measurement', 'ct')} if they are such, or give "
            f"{option(name, 'as-is')} if both cohorts' values run the same way."
        )
    return None


def _inferred(modality: Modality, values: np.ndarray, trained: Kind) -> Kind:
    if could_be_ct(values):
        return trained
    verdict = modality.judge()
    if verdict in UNLOGGED:
        return "intensities" if verdict != "counts" and trained in WITH_DETECTION_LIMIT else verdict  # type: ignore[return-value]
    is_unlogged = not (values < 0).any() and np.nanmax(values, initial=0) > HIGHEST_LOG
    return "abundances" if is_unlogged else "as-is"


def _training_values(panel: PanelFile, features: Sequence[str]) -> np.ndarray:
    places: Mapping[str, int] = {name: i for i, name in enumerate(panel.preprocessing.encoding.owners)}
    points = panel.preprocessing.profile.quantiles
    return points.reshape(-1, points.shape[-1])[:, [places[name] for name in features]]
