"""How batches and the label lie against each other."""

from typing import Any

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.wording import few, option
from kofn.targets.survival.target import Survival, holds_follow_ups

FEWEST_IN_BATCH = 3
# Past this, a few samples would carry all the comparison within the batches.
_MOST_EXPLAINED = 0.5
_MOST_NUMBERED_CLASSES = 10


def batch_names(batches: Any, n_samples: int) -> np.ndarray:
    names = np.asarray(batches).astype(str)
    if names.shape != (n_samples,):
        raise InputError(f"batches must name one batch for each of {n_samples} samples; got {names.shape}.")
    return names


def batch_indicators(batches: np.ndarray) -> pd.DataFrame:
    """A 0/1 column for each batch that is large enough to be corrected."""
    indicators = pd.get_dummies(batches, dtype=float)
    return indicators.loc[:, indicators.sum() >= FEWEST_IN_BATCH]


def label_columns(y: Any) -> pd.DataFrame:
    """A 0/1 column for each class, or the one column of a measured label."""
    labels = pd.Series(np.asarray(y).ravel()).infer_objects()
    if holds_follow_ups(labels):
        labels = pd.Series(Survival.of(labels).design[:, 0])
    if labels.dtype.kind in "iuf" and labels.nunique() > _MOST_NUMBERED_CLASSES:
        return ((labels - labels.mean()) / labels.std()).to_frame("the label")
    return pd.get_dummies(labels, dtype=float)


def class_numbers(y: Any) -> np.ndarray:
    """Each sample's class as a number; 0 for all where the label is measured."""
    return label_columns(y).to_numpy().argmax(axis=1)


def refuse_confounding(batches: np.ndarray, y: Any) -> None:
    """Refuse batches that explain over half of the variance of any class, beyond what chance would."""
    indicators, labels = batch_indicators(batches).to_numpy(), label_columns(y)
    design = np.column_stack([indicators, np.ones(len(batches))])
    centred = (labels - labels.mean()).to_numpy()
    fitted, _, rank, _ = np.linalg.lstsq(design, centred)
    left = ((centred - design @ fitted) ** 2).sum(axis=0) / max(1, len(batches) - rank)
    spread = (centred**2).sum(axis=0) / max(1, len(batches) - 1)
    explained = np.where(spread > 0, 1 - left / np.maximum(spread, 1e-300), 0)
    if (confounded := explained > _MOST_EXPLAINED).any():
        raise InputError(
            f"The batches are confounded with the label: they explain {explained.max():.0%} of the variance "
            f"of {few(labels.columns[confounded])}, and the limit is {_MOST_EXPLAINED:.0%}. No correction "
            f"can tell batch from biology here. Leave out {option('batch')}, and check the panel on another "
            "cohort."
        )
