"""Batch correction on the log scale, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.matrices.frames import total
from kofn.preprocess.applying import corrected
from kofn.preprocess.design import batch_indicators, batch_names, label_columns, refuse_confounding


class BatchCorrection(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Subtracts each batch's offset from each column.

    Offsets are fitted by least squares beside the label, so a batch that is rich in one class keeps that
    class's signal. They average zero over the training samples. A batch that was not seen in training, or
    had under three samples there, counts as an average one and is left as it is.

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
        if y is not None:
            refuse_confounding(names, y)
        indicators = batch_indicators(names)
        covariates = pd.concat([indicators, *([] if y is None else [label_columns(y)])], axis=1).to_numpy()
        means = total(values, axis=0) / np.maximum(1, (values == values).sum(axis=0))
        effects = np.linalg.pinv(covariates - covariates.mean(axis=0), rtol=1e-9) @ np.nan_to_num(
            values - means
        )
        offsets = effects[: indicators.shape[1]]
        self.offsets_ = pd.DataFrame(offsets - indicators.mean().to_numpy() @ offsets, indicators.columns)
        return self

    def transform(self, X: Any, batches: Any = None) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return corrected(values, self.offsets_, batches)

    def fit_transform(self, X: Any, y: Any = None, batches: Any = None) -> np.ndarray:
        return self.fit(X, y, batches).transform(X, batches)
