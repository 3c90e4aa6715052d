"""Batch correction on the log scale."""

from typing import Any

import numpy as np
import pandas as pd

from kofn.matrices.frames import total
from kofn.preprocess.design import batch_indicators, batch_names, label_columns, refuse_confounding

# A missed effect weakens a marker, and a false one lets a little of the batch back in.
_FALSE_DISCOVERY_RATE = 0.1


def batch_offsets(values: np.ndarray, y: Any, batches: Any) -> pd.DataFrame:
    """Batches x columns. `BatchCorrection` describes the method."""
    names = batch_names(batches, len(values))
    indicators = batch_indicators(names)
    means = total(values, axis=0) / np.maximum(1, (values == values).sum(axis=0))
    centred = np.nan_to_num(values - means)
    members = (indicators - indicators.mean()).to_numpy()
    fit = np.linalg.pinv(members, rtol=1e-9)
    offsets = fit @ centred
    if y is not None:
        refuse_confounding(names, y)
        labels = label_columns(y).to_numpy()
        labels = labels - labels.mean(axis=0)
        mixes = fit @ labels
        offsets -= mixes @ _plain_effects(centred - members @ offsets, labels - members @ mixes, len(fit))
    return pd.DataFrame(offsets - indicators.mean().to_numpy() @ offsets, indicators.columns)


def _plain_effects(values: np.ndarray, labels: np.ndarray, n_batches: int) -> np.ndarray:
    """The labels' effects within the batches; 0 in the columns that fail Benjamini and Hochberg's test."""
    effects, _, rank, _ = np.linalg.lstsq(labels, values, rcond=1e-9)
    freedom = len(values) - n_batches - rank
    if not rank or freedom < 1:
        return effects
    fitted = labels @ effects
    noise = ((values - fitted) ** 2).sum(axis=0) / freedom
    ratios = (fitted**2).sum(axis=0) / rank / noise.clip(min=1e-200)
    from scipy import stats  # Tables without batches need not wait for it.

    p_values = stats.f.sf(ratios, rank, freedom)
    return effects * (stats.false_discovery_control(p_values) < _FALSE_DISCOVERY_RATE)
