"""Batch correction on the log scale, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.matrices.frames import total
from kofn.preprocess.applying import corrected
from kofn.preprocess.design import batch_indicators, batch_names, label_columns, refuse_confounding

# A missed effect weakens a marker, and a false one lets a little of the batch back in.
_FALSE_DISCOVERY_RATE = 0.1


class BatchCorrection(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Subtracts each batch's offset from each column.

    Where a column plainly follows the label within the batches, its offsets are fitted beside the label, so a
    batch that is rich in one class keeps that class's signal. Any other column gets equal means: a chance
    effect of the label, if it were kept, would let the batch predict the label. Offsets average zero over
    the training samples. A batch that was not seen in training, or had under three samples there, counts as
    an average one and is left as it is.

    Attributes:
        offsets_: Batches x columns.

    Example:
        >>> from kofn.data import BatchCorrection
        >>> BatchCorrection().fit_transform([[1]] * 3 + [[3]] * 3, batches=list("aaabbb")).ravel().round(9)
        array([2., 2., 2., 2., 2., 2.])
    """

    def fit(self, X: Any, y: Any = None, batches: Any = None) -> Self:
        values = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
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
        self.offsets_ = pd.DataFrame(offsets - indicators.mean().to_numpy() @ offsets, indicators.columns)
        return self

    def transform(self, X: Any, batches: Any = None) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return corrected(values, self.offsets_, batches)

    def fit_transform(self, X: Any, y: Any = None, batches: Any = None) -> np.ndarray:
        return self.fit(X, y, batches).transform(X, batches)


def _plain_effects(values: np.ndarray, labels: np.ndarray, n_batches: int) -> np.ndarray:
    """The labels' effects within the batches; 0 in the columns that fail Benjamini and Hochberg's test."""
    effects, _, rank, _ = np.linalg.lstsq(labels, values, rcond=1e-9)
    freedom = len(values) - n_batches - rank
    if not rank or freedom < 1:
        return effects
    fitted = labels @ effects
    noise = ((values - fitted) ** 2).sum(axis=0) / freedom
    ratios = (fitted**2).sum(axis=0) / rank / noise.clip(min=1e-200)
    return effects * (
        stats.false_discovery_control(stats.f.sf(ratios, rank, freedom)) < _FALSE_DISCOVERY_RATE
    )
