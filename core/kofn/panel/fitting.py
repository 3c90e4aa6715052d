"""From a selection to a panel that can be saved."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from kofn.data.dataset import Dataset
from kofn.data.memory import as_dataset
from kofn.panel.alignment import Profile
from kofn.panel.classifier import Kind, Labels, checked_kind
from kofn.panel.file import Choice, Chosen, Input, PanelFile, Preprocessing
from kofn.panel.mixture import Mixture
from kofn.panel.model import Model
from kofn.panel.panel import Panel
from kofn.runtime.credentials import is_credential
from kofn.runtime.threads import use_threads
from kofn.selection.inputs import Prepared, as_settings, prepare, settle_target
from kofn.selection.outcome import Selection
from kofn.selection.settings import Settings

_HASHED_WIDTH = 512


@dataclass(frozen=True)
class Training:
    """What a report shows of how a panel came about.

    Attributes:
        values: Samples x the panel's features, after normalisation.
        codes: The same as bin numbers.
        modalities: Each feature's modality, for all the features that were read.
        notes: The account of the import.
    """

    values: pd.DataFrame
    codes: np.ndarray
    labels: Labels
    modalities: dict[str, str]
    notes: tuple[str, ...]


def fit_panel(
    X: Any,
    y: Any = None,
    *,
    classifier: str = "logistic",
    n_jobs: int | None = None,
    random_state: Any = 0,
    **selector: Any,
) -> Panel:
    """Select a panel on all the samples, and fit a classifier to it.

    Args:
        X: Samples x features, or a `kofn.Dataset`, whose raw counts and batches are then handled.
        y: The labels, unless `X` is a Dataset.
        classifier: "logistic" or "svc".
        selector: `k` and the other options of `SelectKofN`.
    """
    dataset, settings = as_dataset(X, y), as_settings(selector, random_state)
    kind = checked_kind(classifier, len(dataset.X))
    with use_threads(n_jobs):
        prepared = prepare(dataset, settings)
        return panel_from(dataset, settings, prepared, prepared.select(settings.k), kind)


def panel_from(
    dataset: Dataset,
    settings: Settings,
    prepared: Prepared,
    selection: Selection,
    kind: Kind,
    files: Sequence[Path] = (),
) -> Panel:
    """`files` are those that `dataset` was read from."""
    target = settle_target(dataset, settings)[0]
    labels, values = Labels.of(dataset.y, target.continuous), prepared.X[selection.names]
    with threadpool_limits(1):
        model = Model.fit(values, labels, kind)
    numbers = model.encoding.numbers(values)
    stored = PanelFile(
        kofn_version=version("kofn"),
        features=selection.names,
        selection=Choice(
            features=[Chosen(**asdict(feature)) for feature in selection.features],
            energy=selection.energy,
            proof=selection.proof,
            notes=list(selection.notes),
        ),
        preprocessing=Preprocessing(
            normaliser=prepared.normaliser.state(selection.names) if prepared.normaliser else None,
            batch_column=None if dataset.batches is None else str(dataset.batches.name),
            encoding=model.encoding,
            profile=Profile.fit(numbers, labels, model.encoding.fill),
            mixture=Mixture.fit(numbers, labels),
        ),
        classifier=model.classifier,
        settings={field.name: _plain(getattr(settings, field.name)) for field in fields(settings)},
        input=Input(
            sha256=_digest(dataset),
            files={name: _file_digest(path) for name, path in _by_name(files).items() if path.is_file()},
            n_samples=len(dataset.X),
            n_features=dataset.X.shape[1],
            target=str(dataset.y.name or "y"),
            classes=target.classes,
        ),
    )
    codes = prepared.search.table.codes.take(prepared.X.columns.get_indexer(selection.names)).to_array()
    modalities = dict(zip(dataset.X.columns, dataset.modalities, strict=True))
    return Panel(stored, Training(values, codes, labels, modalities, dataset.notes))


def _plain(value: Any) -> Any:
    """A setting as JSON, without credentials. A solver or another part that is an object gives its name."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if not is_credential(str(key))}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return str(getattr(value, "name", type(value).__name__))


def _digest(dataset: Dataset) -> str:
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
