"""A fitted linear or kernel model, as plain numbers."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse

from kofn.errors import InputError, LimitError
from kofn.panel.predictions import Predictions
from kofn.runtime.parts import Array, Part
from kofn.runtime.wording import option
from kofn.targets.classes import Label
from kofn.targets.target import Target

ModelKind = Literal["logistic", "svc", "cox"]

MOST_SVC_SAMPLES = 10_000
_WIDEST_PANEL = 1000


class Predictor(Part):
    """margins = weights . inputs + intercepts. An SVC's inputs are its kernel against `support`.

    Attributes:
        titles: What each kind of model is called for this kind of target.
        classes: Empty unless the target is classes.
    """

    titles: ClassVar[dict[str, str]]

    kind: ModelKind
    classes: list[Label] = Field(default_factory=list)
    weights: Array
    intercepts: Array
    support: Array | None = None
    gamma: float | None = Field(default=None, gt=0)

    @classmethod
    @abstractmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Any) -> Self: ...

    @classmethod
    @abstractmethod
    def penalty(cls, width: int) -> float:
        """The linear model's ridge penalty on each of this many standardised inputs."""

    @abstractmethod
    def predict(self, inputs: Any) -> np.ndarray:
        """Samples x outputs, as the metrics of this kind of target read them."""

    @abstractmethod
    def as_target(self, outputs: np.ndarray) -> Target:
        """The outcomes that these outputs predict."""

    @abstractmethod
    def _read(self, outputs: np.ndarray, index: pd.Index) -> tuple[pd.Series, pd.DataFrame]:
        """`Predictions.predicted` and `.probabilities`."""

    @classmethod
    def checked_kind(cls, kind: Any, n_samples: int) -> ModelKind:
        if kind not in get_args(ModelKind) or kind not in cls.titles:
            raise InputError(f"classifier must be {' or '.join(cls.titles)}; got {kind!r}.")
        if kind == "svc" and n_samples > MOST_SVC_SAMPLES:
            raise LimitError(
                f"An SVC takes up to {MOST_SVC_SAMPLES:,} samples; got {n_samples:,}. Use logistic."
            )
        return kind

    def on_first_inputs(self, inputs: Any, target: Any) -> Self:
        """The linear model without its last weights, set level again on these centred training inputs."""
        return self.model_copy(update={"weights": self.weights[:, : inputs.shape[1]].copy()})

    def for_population(self, positive: Label | None = None, prevalence: float | None = None) -> Self:
        """With this positive class, and probabilities that hold at its `prevalence`."""
        if positive is not None or prevalence is not None:
            raise InputError(f"{option('positive')} and {option('prevalence')} are for a target of classes.")
        return self

    def describe(self) -> list[str]:
        """What a reader must know to understand its predictions."""
        return []

    @property
    def title(self) -> str:
        return self.titles[self.kind]

    def predictions(
        self, outputs: np.ndarray, index: pd.Index, remarks: Any = "", notes: Sequence[str] = ()
    ) -> Predictions:
        """From `predict`'s outputs, with NaN for samples that were not scored."""
        predicted, probabilities = self._read(outputs, index)
        return Predictions(
            predicted.rename("predicted"),
            probabilities,
            pd.Series(remarks, index),
            tuple(notes),
        )

    def with_effects(
        self,
        encoding: Any,
        values: np.ndarray,
        target: Any,
        groups: np.ndarray | None,
        cohorts: np.ndarray | None = None,
    ) -> Self:
        """With what a saved panel records of each feature's effect in its training samples, if anything."""
        return self

    def at_times(self, times: Any) -> Self:
        """Giving the chance of survival at these times."""
        raise InputError(f"{option('times')} is for a panel that predicts survival.")

    def margins(self, inputs: Any) -> np.ndarray:
        return self._products(inputs) + self.intercepts

    def require_width(self, width: int) -> None:
        """Refuse stored numbers that do not fit inputs of this many columns."""
        if not (self.kind == "svc") == (self.support is not None) == (self.gamma is not None):
            raise ValueError("an SVC, and only an SVC, has support and gamma")
        inputs = width if self.support is None else self.support.size // width
        if self.support is not None:
            self.require_shapes(support=(inputs, width))
        margins = len(self.classes) if len(self.classes) > 2 else 1
        self.require_shapes(weights=(margins, inputs), intercepts=(margins,))

    def _products(self, inputs: Any) -> np.ndarray:
        if sparse.issparse(inputs) or sparse.issparse(self.support) or inputs.shape[1] > _WIDEST_PANEL:
            basis = inputs if self.support is None else rbf_kernel(inputs, self.support)
            return basis @ self.weights.T
        # No BLAS for a panel: its rounding depends on how many samples come together.
        if self.support is None or self.gamma is None:
            return functools.reduce(np.add, map(np.outer, inputs.T, self.weights.T))
        kernels = (np.exp(-self.gamma * ((self.support - row) ** 2).sum(axis=1)) for row in inputs.copy("C"))
        return np.array([(kernel * self.weights).sum(axis=1) for kernel in kernels])


def rbf_kernel(inputs: Any, support: Any = None) -> np.ndarray:
    """With gamma = 1 / columns."""
    from sklearn.metrics import pairwise

    return pairwise.rbf_kernel(inputs, support)


def on_support(inputs: Any, weights: np.ndarray) -> dict[str, Any]:
    """A kernel model's fields, from its weight on every training sample."""
    used = np.flatnonzero(weights.any(axis=0)) if weights.any() else [0]
    return {"weights": weights[:, used], "support": inputs[used], "gamma": 1 / inputs.shape[1]}
