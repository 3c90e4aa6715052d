"""What the predictor of every kind of target offers, as plain numbers. Only fitting imports scikit-learn."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse

from kofn.errors import InputError, LimitError
from kofn.runtime.checks import checked_share
from kofn.runtime.parts import Array, Part
from kofn.runtime.sections import Section
from kofn.runtime.wording import option
from kofn.targets.formula import Formula
from kofn.targets.target import Label, Target

ModelKind = Literal["logistic", "svc", "cox"]

MOST_SVC_SAMPLES = 10_000
_WIDEST_PANEL = 1000


@dataclass(frozen=True)
class Predictions:
    """One row for each sample.

    Attributes:
        predicted: The class or value; missing where the sample was not scored.
        probabilities: Samples x classes, for the training samples' mix of classes or a stated prevalence.
        remarks: Why a sample was not scored, or how many of its features were filled in.
        margins: The model's raw scores, from which all the rest follows. NaN where there are none.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> kofn.fit_panel(X, y, k=3).predict(X.head(2)).probabilities.shape
        (2, 3)
    """

    title: ClassVar[str] = "predicted"

    predicted: pd.Series
    probabilities: pd.DataFrame
    remarks: pd.Series
    notes: tuple[str, ...]
    margins: np.ndarray = field(repr=False)

    @property
    def details(self) -> pd.DataFrame:
        """The further columns that this kind of target has in a table of predictions."""
        return pd.DataFrame(index=self.predicted.index)


@dataclass(frozen=True)
class OperatingPoint:
    """The `metric`, "specificity" or "sensitivity", that a cut-off is to reach."""

    metric: str
    level: float

    @classmethod
    def of(cls, specificity: float | None, sensitivity: float | None) -> Self | None:
        if specificity is not None and sensitivity is not None:
            raise InputError(
                f"One cut-off serves {option('specificity')} or {option('sensitivity')}, not both."
            )
        if specificity is not None:
            return cls("specificity", checked_share("specificity", specificity))
        if sensitivity is not None:
            return cls("sensitivity", checked_share("sensitivity", sensitivity))
        return None


class Predictor(Part):
    """margins = weights . inputs + intercepts. An SVC's inputs are its kernel against `support`.

    Attributes:
        titles: What each kind of model is called for this kind of target.
        states_probabilities: Whether its margins become probabilities, which held-out samples then scale.
        classes: Empty unless the target is classes.
        slope: The factor by which held-out samples scaled the margins. The weights already include it.
    """

    titles: ClassVar[dict[str, str]]
    states_probabilities: ClassVar[bool] = False

    kind: ModelKind
    classes: list[Label] = Field(default_factory=list)
    weights: Array
    intercepts: Array
    support: Array | None = None
    gamma: float | None = Field(default=None, gt=0)
    slope: float = Field(default=1.0, gt=0)

    @classmethod
    @abstractmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Any) -> Self: ...

    @classmethod
    @abstractmethod
    def penalty(cls, width: int) -> float:
        """The linear model's ridge penalty on each of this many standardised inputs."""

    @abstractmethod
    def outputs(self, margins: np.ndarray, folds: np.ndarray | int = 0) -> np.ndarray:
        """Samples x columns, as this kind's scorer reads them. `folds` says which fit scored each sample."""

    @abstractmethod
    def strata(self, margins: np.ndarray) -> np.ndarray:
        """Each sample's predicted class, or its range of predicted values, as a number."""

    @abstractmethod
    def read_outcomes(self, y: pd.Series, sets: Any = None) -> tuple[np.ndarray, Target, list[str]]:
        """From other samples' `y` and matched `sets`: the rows to score, their target, and notes."""

    @abstractmethod
    def add_results(self, formula: Formula, margins: list[str]) -> None:
        """Add the steps from the margins to the predictions."""

    @abstractmethod
    def _predictions(self, outputs: np.ndarray, index: pd.Index, **common: Any) -> Predictions:
        """`outputs` is NaN for the samples that were not scored."""

    @classmethod
    def checked_kind(cls, kind: Any, n_samples: int) -> ModelKind:
        if not isinstance(kind, str) or kind not in cls.titles:
            raise InputError(f"classifier must be {' or '.join(cls.titles)}; got {kind!r}.")
        if kind == "svc" and n_samples > MOST_SVC_SAMPLES:
            raise LimitError(
                f"An SVC takes up to {MOST_SVC_SAMPLES:,} samples; got {n_samples:,}. Use logistic."
            )
        return kind  # type: ignore[return-value]

    @classmethod
    def check_cut_off(cls, point: OperatingPoint, target: Any, positive: Label | None) -> None:
        """Refuse, before any work, a cut-off that these samples cannot set."""
        raise InputError(f"{option(point.metric)} is for a target of classes.")

    @property
    def title(self) -> str:
        return self.titles[self.kind]

    @property
    def positive(self) -> Label | None:
        """The class that it is a test for, if there is one."""
        return None

    @property
    def margin_names(self) -> list[str]:
        """What each margin is for. A single one needs no name."""
        return list(map(str, self.classes)) if len(self.classes) > 2 else [""]

    def margins(self, inputs: Any) -> np.ndarray:
        return self._products(inputs) + self.intercepts

    def predictions(
        self, margins: np.ndarray, index: pd.Index, remarks: Any = "", notes: Sequence[str] = ()
    ) -> Predictions:
        """`margins` is NaN for the samples that were not scored."""
        outputs = self.outputs(np.nan_to_num(margins))
        outputs[np.isnan(margins[:, 0])] = np.nan
        return self._predictions(
            outputs, index, remarks=pd.Series(remarks, index), notes=tuple(notes), margins=margins
        )

    def margins_for(self, margins: np.ndarray, target: Any) -> np.ndarray:
        """Its margins as a predictor of the whole `target` lays them out, though it learnt from a part."""
        return margins

    def held_out_slope(self, margins: np.ndarray, target: Any) -> float:
        """The factor on these held-out margins that makes the stated probabilities come true."""
        return 1.0

    def scaled(self, slope: float, inputs: Any, target: Any) -> Self:
        """With margins `slope` times as large. `inputs` and `target` are those that it was fitted to."""
        changes = {"weights": slope * self.weights, "intercepts": slope * self.intercepts, "slope": slope}
        return self.model_copy(update=changes)

    def with_cut_off(self, point: OperatingPoint, margins: np.ndarray, target: Any) -> Self:
        """With the cut-off at which these held-out margins reach `point`."""
        raise NotImplementedError("check_cut_off has refused this.")

    def on_first_inputs(self, inputs: Any, target: Any) -> Self:
        """The linear model without its last weights, and with its intercepts refitted on these inputs."""
        return self.model_copy(update={"weights": self.weights[:, : inputs.shape[1]].copy()})

    def for_population(self, positive: Label | None = None, prevalence: float | None = None) -> Self:
        """With this positive class, and probabilities that hold at its `prevalence`."""
        if positive is not None or prevalence is not None:
            raise InputError(f"{option('positive')} and {option('prevalence')} are for a target of classes.")
        return self

    def for_cohort(self, name: str | None) -> Self:
        """For samples from this one of its training cohorts, or with None from any."""
        return self

    def with_effects(
        self,
        encoding: Any,
        values: np.ndarray,
        target: Any,
        groups: np.ndarray | None,
        cohorts: np.ndarray | None,
    ) -> Self:
        """With what a saved panel records of each feature's effect in its training samples, if anything."""
        return self

    def at_times(self, times: Any) -> Self:
        """Giving the chance of survival at these times."""
        raise InputError(f"{option('times')} is for a panel that predicts survival.")

    def describe(self) -> list[str]:
        """What a reader must know to understand its predictions."""
        return []

    def sections(self) -> list[Section]:
        """What it has to show of itself in a report, beside its formula."""
        return []

    def require_width(self, width: int) -> None:
        """Refuse stored numbers that do not fit inputs of this many columns."""
        if not (self.kind == "svc") == (self.support is not None) == (self.gamma is not None):
            raise ValueError("an SVC, and only an SVC, has support and gamma")
        inputs = width if self.support is None else self.support.size // width
        if self.support is not None:
            self.require_shapes(support=(inputs, width))
        margins = len(self.margin_names)
        self.require_shapes(weights=(margins, inputs), intercepts=(margins,))

    def _called(self, places: np.ndarray, index: pd.Index) -> pd.Series:
        """The classes at these places, where -1 stands for none."""
        called = pd.Series(np.array([*self.classes, None], object)[places], index, object, "predicted")
        return called.infer_objects() if (places >= 0).all() else called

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
