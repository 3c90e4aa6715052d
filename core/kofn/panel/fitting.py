"""The second half of a fit: from the chosen features to a panel that scores samples and can be saved."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kofn import __version__
from kofn.dataset.dataset import Dataset, group_numbers
from kofn.dataset.feature_names import IDENTITY_FACTS
from kofn.harmonise.mixing import Mixture
from kofn.harmonise.scale import Controls, Profile, TrainingScale
from kofn.matrices.encoding import Encoding
from kofn.panel.file import FeatureRecord, FindingRecord, Input, PanelFile, SelectionRecord
from kofn.panel.panel import Panel
from kofn.panel.regression import Regression
from kofn.panel.training import Training
from kofn.runtime.credentials import is_credential
from kofn.targets.predictor import ModelKind, Predictor

_HASHED_WIDTH = 512


def draft_panel(training: Training, kind: ModelKind, has_controls: bool) -> Panel:
    """All that scoring needs. Its probabilities are not yet scaled, and it records nothing of its input."""
    dataset, selection, target = training.dataset, training.selection, training.target
    encoding, values = Encoding.fit(training.values)
    regression = Regression.fit(encoding, values, target, kind, dataset, training.interactions)
    controls = None
    if has_controls:
        controls = Controls.fit(training.search.X, _measured_alike(training), target.strata)
    scale = training_scale(training, encoding, values, controls)
    cohorts = getattr(training.selector.normaliser_, "scales_", {}).values()
    stored = PanelFile(
        kofn_version=__version__,
        features=selection.names,
        identities={},
        selection=SelectionRecord(
            features=[FeatureRecord(**asdict(feature)) for feature in selection.features],
            energy=selection.energy,
            proof=selection.proof,
            notes=list(selection.notes),
            cost=selection.cost,
        ),
        preprocessing=scale,
        cohorts=[cohort.restricted([*selection.names, *scale.control_features]) for cohort in cohorts],
        covariates=regression.design.covariates,
        interactions=list(regression.design.interactions),
        classifier=regression.predictor,  # type: ignore[arg-type]
        settings={},
        input=Input(
            sha256="",
            files={},
            n_samples=len(dataset.X),
            n_features=dataset.X.shape[1],
            target=str(dataset.y.name or "y"),
            classes=target.counts,
            survival_options=dict(dataset.survival_options),
        ),
        findings=[FindingRecord(**finding.record()) for finding in dataset.findings or ()],
    )
    return Panel(stored, training)


def training_scale(
    training: Training, encoding: Encoding, values: np.ndarray, controls: Controls | None = None
) -> TrainingScale:
    """The scale of the encoding's features, whose `values` in the training samples these are."""
    normaliser, batches = training.selector.normaliser_, training.dataset.batches
    features = [*encoding.features, *(controls.features if controls else ())]
    return TrainingScale(
        normaliser=normaliser.state(features) if normaliser else None,
        batch_column=None if batches is None else str(batches.name),
        encoding=encoding,
        profile=Profile.fit(values, training.target.strata, encoding.fill),
        mixture=Mixture.fit(values, training.target.strata),
        controls=controls,
    )


def scaled_predictor(panel: Panel, training: Training, slope: float) -> Predictor:
    """The panel's predictor with its margins scaled, and with each feature's effect in training."""
    dataset, design = training.dataset, panel.stored.model.design
    values = design.encoding.numbers(training.values)
    inputs = design.inputs(values, dataset.covariates)
    predictor = panel.predictor.scaled(slope, inputs, training.target)
    if design.covariates:
        values = np.hstack([values, design.covariates.numbers(dataset.covariates)])
    groups, cohorts = group_numbers(dataset.groups), group_numbers(dataset.cohorts)
    return predictor.with_effects(design.with_covariates(), values, training.target, groups, cohorts)


def with_provenance(panel: Panel, dataset: Dataset, settings: Mapping[str, Any]) -> Panel:
    """With the features' ids, the options that decided the panel, and hashes of its input."""
    stored = panel.stored
    facts = dataset.feature_facts.filter(IDENTITY_FACTS).loc[stored.preprocessing.columns_with_controls]
    identities = {
        fact: [None if pd.isna(cell) else str(cell) for cell in cells]
        for fact, cells in facts.dropna(axis=1, how="all").items()
    }
    files = {name: _file_digest(path) for name, path in _by_name(dataset.files).items() if path.is_file()}
    read = stored.input.model_copy(update={"sha256": table_digest(dataset), "files": files})
    changes = {"identities": identities, "settings": _as_json(settings), "input": read}
    return replace(panel, stored=stored.model_copy(update=changes))


def _measured_alike(training: Training) -> pd.Index:
    """The features that could have been chosen beside the panel's, of the same modalities and kinds."""
    features = training.selection.names
    facts = training.dataset.feature_facts.filter(["modality", "measurement"]).astype(str)
    assays = pd.MultiIndex.from_frame(facts)
    alike = facts.index[assays.isin(assays[facts.index.isin(features)])]
    return alike.intersection(training.search.X.columns[training.search.table.usable]).difference(features)


def _as_json(value: Any) -> Any:
    """A setting as JSON, without credentials. A solver or another part that is an object gives its name."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items() if not is_credential(str(key))}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return str(getattr(value, "name", type(value).__name__))


def table_digest(dataset: Dataset) -> str:
    if dataset.as_read is not None:
        dataset = replace(dataset, X=dataset.as_read)
    digest = hashlib.sha256(json.dumps([dataset.X.columns.tolist(), list(map(str, dataset.y))]).encode())
    is_numeric = np.array([kind.kind in "biuf" for kind in dataset.X.dtypes])
    for columns in np.split(
        np.flatnonzero(is_numeric), range(_HASHED_WIDTH, is_numeric.sum(), _HASHED_WIDTH)
    ):
        digest.update(dataset.X.iloc[:, columns].to_numpy("<f8", na_value=np.nan).tobytes("F"))
    for _, column in dataset.X.iloc[:, ~is_numeric].items():
        digest.update(json.dumps(list(map(str, column))).encode())
    return digest.hexdigest()


def _by_name(files: Sequence[Path]) -> dict[str, Path]:
    """Files without their folders, unless two have the same name."""
    names = [path.name for path in files]
    return {path.name if names.count(path.name) == 1 else str(path): path for path in files}


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
