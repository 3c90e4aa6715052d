"""One-versus-rest logistic regression and SVC, and their regressors, as plain numbers."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from kofn.errors import InputError, LimitError
from kofn.panel.logistic import NEVER, fit_logistic
from kofn.runtime.parts import Array, Part

Kind = Literal["logistic", "svc"]
Label = bool | int | float | str

MOST_SVC_SAMPLES = 10_000
# A sample on an SVC's margin gets 0.88.
_SVC_SHARPNESS = 2.0
_WIDEST_PANEL = 1000


@dataclass(frozen=True)
class Labels:
    """Each sample's place in `classes`, or its measured value if `classes` is empty."""

    values: np.ndarray
    classes: list[Label]

    @classmethod
    def of(cls, y: pd.Series, continuous: bool) -> "Labels":
        if continuous:
            return cls(y.to_numpy(float), [])
        codes, distinct = pd.factorize(y.astype(object), sort=True)
        plain = [label.item() if isinstance(label, np.generic) else label for label in distinct]
        return cls(codes, [label if isinstance(label, Label) else str(label) for label in plain])

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(self.values[rows], self.classes)

    def against_rest(self) -> list[np.ndarray]:
        """Each class against the others. Two classes make one such problem."""
        return [self.values == place for place in range(len(self.classes) == 2, len(self.classes))]


def describe_kind(kind: str, continuous: bool) -> str:
    names = ("ridge regression", "SVR") if continuous else ("logistic regression", "SVC")
    return names[kind == "svc"]


def checked_kind(kind: Any, n_samples: int) -> Kind:
    if kind not in get_args(Kind):
        raise InputError(f"classifier must be logistic or svc; got {kind!r}.")
    if kind == "svc" and n_samples > MOST_SVC_SAMPLES:
        raise LimitError(f"An SVC takes up to {MOST_SVC_SAMPLES:,} samples; got {n_samples:,}. Use logistic.")
    return kind


class Classifier(Part):
    """margins = weights . inputs + intercepts. An SVC's inputs are its kernel against `support`."""

    kind: Kind
    classes: list[Label]
    weights: Array
    intercepts: Array
    support: Array | None = None
    gamma: float | None = Field(None, gt=0)

    @classmethod
    def fit(cls, kind: Kind, inputs: Any, labels: Labels) -> "Classifier":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            parts = (_fit_svc if kind == "svc" else _fit_linear)(inputs, labels)
        return cls(kind=kind, classes=labels.classes, **parts)

    def predict(self, inputs: Any) -> np.ndarray:
        """Samples x classes probabilities, or the one column of a continuous target."""
        margins = self._products(inputs) + self.intercepts
        if not self.classes:
            return margins
        if len(self.classes) == 2:
            margins = np.hstack([np.zeros_like(margins), margins])
        return special.softmax(margins * (_SVC_SHARPNESS if self.kind == "svc" else 1), axis=1)

    def _products(self, inputs: Any) -> np.ndarray:
        if sparse.issparse(inputs) or sparse.issparse(self.support) or inputs.shape[1] > _WIDEST_PANEL:
            basis = inputs if self.support is None else rbf_kernel(inputs, self.support, gamma=self.gamma)
            return basis @ self.weights.T
        # No BLAS for a panel: its rounding depends on how many samples come together.
        if self.support is None or self.gamma is None:
            return functools.reduce(np.add, map(np.outer, inputs.T, self.weights.T))
        kernels = (np.exp(-self.gamma * ((self.support - row) ** 2).sum(axis=1)) for row in inputs.copy("C"))
        return np.array([(kernel * self.weights).sum(axis=1) for kernel in kernels])


def _fit_linear(inputs: Any, labels: Labels) -> dict[str, Any]:
    if labels.classes:
        fits = [fit_logistic(inputs, members) for members in labels.against_rest()]
    else:
        ridge = Ridge(alpha=inputs.shape[1]).fit(inputs, labels.values)
        fits = [(ridge.coef_, ridge.intercept_)]
    weights, intercepts = zip(*fits, strict=True)
    return {"weights": np.vstack(weights), "intercepts": np.hstack(intercepts)}


def _fit_svc(inputs: Any, labels: Labels) -> dict[str, Any]:
    gamma = 1 / inputs.shape[1]
    kernel = rbf_kernel(inputs, gamma=gamma)
    targets = labels.against_rest() if labels.classes else [labels.values]
    weights, intercepts = np.zeros((len(targets), len(kernel))), np.full(len(targets), NEVER)
    for place, target in enumerate(targets):
        if not labels.classes:
            centre, scale = target.mean(), target.std() or 1.0
            fitted = SVR(kernel="precomputed").fit(kernel, (target - centre) / scale)
        elif target.any():
            centre, scale = 0.0, 1.0
            fitted = SVC(kernel="precomputed", class_weight="balanced", random_state=0).fit(kernel, target)
        else:
            continue
        weights[place, fitted.support_] = fitted.dual_coef_[0] * scale
        intercepts[place] = fitted.intercept_[0] * scale + centre
    used = np.flatnonzero(weights.any(axis=0)) if weights.any() else [0]
    return {"weights": weights[:, used], "intercepts": intercepts, "support": inputs[used], "gamma": gamma}
