"""Arrays and frames that a caller passes, as a Dataset."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.dataset import Dataset
from kofn.dataset.matching import matched_if_pairs, with_sets
from kofn.dataset.sample_ids import aligned
from kofn.errors import InputError
from kofn.matrices.columns import Columns
from kofn.matrices.frames import to_frame
from kofn.targets.survival.target import from_records


def as_frame(X: Any) -> pd.DataFrame:
    """`X` with distinct names as text: x0, x1, ... where it has none."""
    if not isinstance(X, pd.DataFrame):
        names = Columns(X).names
        X = to_frame(X if sparse.issparse(X) else np.ma.filled(np.ma.asarray(X, float), np.nan), None, names)
    elif X.columns.inferred_type != "string":
        X = X.rename(columns=str)
    if X.columns.has_duplicates:
        raise InputError(
            f"Two columns are called {X.columns[X.columns.duplicated()][0]!r}. A panel finds its features "
            "by name, so give each its own."
        )
    return X


def as_dataset(X: Any, y: Any, groups: Any = None) -> Dataset:
    if not isinstance(X, Dataset):
        if y is None:
            raise InputError("Give the labels as y, or a kofn.Dataset in the place of X.")
        frame, y = as_frame(X), from_records(y)
        feature_facts = pd.DataFrame({"modality": "data"}, frame.columns)
        labels = by_sample("y", y, frame)
        if getattr(getattr(y, "dtype", None), "ordered", False):  # An ordinal target needs the order.
            labels = labels.astype(y.dtype)
        X = Dataset(frame, labels, pd.DataFrame(index=frame.index), feature_facts)
    elif y is not None:
        raise InputError("A Dataset brings its own labels; leave out y.")
    if groups is None:
        return X
    dataset = replace(X, groups=by_sample("groups", groups, X.X))
    return matched_if_pairs(dataset, dataset.groups) if X.sets is None else with_sets(dataset, X.sets)


def by_sample(name: str, values: Any, X: pd.DataFrame) -> pd.Series:
    array = np.asarray(aligned(X, values, name), dtype=object)
    if array.shape not in [(len(X),), (len(X), 1)]:
        raise InputError(f"{name} must hold one value for each of {len(X)} samples; got shape {array.shape}.")
    return pd.Series(array.ravel(), X.index, name=getattr(values, "name", None)).infer_objects()
