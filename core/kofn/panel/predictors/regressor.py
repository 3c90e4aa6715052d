"""Ridge regression and SVR."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from kofn.panel.predictors.predictor import ModelKind, Predictor, on_support, rbf_kernel
from kofn.targets.continuous import Continuous


class Regressor(Predictor):
    """Its one output is the predicted value."""

    titles: ClassVar[dict[str, str]] = {"logistic": "ridge regression", "svc": "SVR"}

    target: Literal["continuous"] = "continuous"

    @classmethod
    def penalty(cls, width: int) -> float:
        return width

    @classmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Continuous) -> Self:
        from sklearn.linear_model import Ridge
        from sklearn.svm import SVR

        if kind == "logistic":
            ridge = Ridge(alpha=cls.penalty(inputs.shape[1])).fit(inputs, target.values)
            return cls(kind=kind, weights=ridge.coef_[None], intercepts=np.atleast_1d(ridge.intercept_))
        centre, scale = target.values.mean(), target.values.std() or 1.0
        fitted = SVR(kernel="precomputed").fit(rbf_kernel(inputs), target.design[:, 0])
        weights = np.zeros((1, len(target)))
        weights[0, fitted.support_] = fitted.dual_coef_[0] * scale
        return cls(kind=kind, intercepts=fitted.intercept_ * scale + centre, **on_support(inputs, weights))

    def predict(self, inputs: Any) -> np.ndarray:
        return self.margins(inputs)

    def as_target(self, outputs: np.ndarray) -> Continuous:
        return Continuous(outputs[:, 0])

    def _read(self, outputs: np.ndarray, index: pd.Index) -> tuple[pd.Series, pd.DataFrame]:
        return pd.Series(outputs[:, 0], index), pd.DataFrame(index=index)
