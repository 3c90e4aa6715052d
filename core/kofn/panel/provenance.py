"""What a panel records of its input and its settings."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kofn.dataset.dataset import Dataset
from kofn.panel.file import Input
from kofn.runtime.credentials import is_credential
from kofn.selection.selector import SelectKofN
from kofn.targets.target import Target

_HASHED_WIDTH = 512


def input_of(dataset: Dataset, target: Target) -> Input:
    return Input(
        sha256=_digest(dataset),
        files={name: _file_digest(path) for name, path in _by_name(dataset.files).items() if path.is_file()},
        n_samples=len(dataset.X),
        n_features=dataset.X.shape[1],
        target=str(dataset.y.name or "y"),
        classes=target.counts,
    )


def settings_of(selector: SelectKofN) -> dict[str, Any]:
    """The options that decide the panel."""
    options = selector.get_params(deep=False) | selector.resolved_parts()
    options["seed"] = options.pop("random_state")
    del options["n_jobs"]
    return _plain(options)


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
