"""A target that is a measured number: its ridge regression or SVR, its R², and its part of a report."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.sections import GREY, Figure, Section
from kofn.runtime.wording import few, option
from kofn.targets.formula import Formula
from kofn.targets.predictor import ModelKind, Predictions, Predictor, on_support, rbf_kernel
from kofn.targets.scorer import Estimate, Scorer, Tested
from kofn.targets.target import Target

TARGET_BINS = 5
_MOST_POINTS_DRAWN = 2000


@dataclass(frozen=True, eq=False)
class Continuous(Target):
    """Its strata are five quantile bins, from the lowest up."""

    kind = "continuous"

    values: np.ndarray

    @classmethod
    def of(cls, y: pd.Series) -> Self:
        if y.dtype.kind not in "iuf":
            raise InputError(f"A continuous target must be numeric; got values such as {y.iloc[0]!r}.")
        return cls(y.to_numpy(float))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows])

    @functools.cached_property
    def strata(self) -> np.ndarray:
        from kofn.information.binning import discretize  # Scoring new samples need not wait for Numba.

        return discretize(self.values, TARGET_BINS)

    @property
    def design(self) -> np.ndarray:
        return ((self.values - self.values.mean()) / (self.values.std() or 1))[:, None]

    @property
    def counts(self) -> dict[str, int]:
        ranges = pd.Series(self.values).groupby(self.strata).agg(["min", "max", "size"])
        ends = np.unique(ranges[["min", "max"]])
        digits = next((d for d in range(5, 17) if len({f"{end:.{d}g}" for end in ends}) == len(ends)), 17)
        return {
            f"{low:.{digits}g} to {high:.{digits}g}": int(size)
            for low, high, size in ranges.itertuples(index=False)
        }

    @property
    def outcomes(self) -> np.ndarray:
        return self.values

    def describe(self) -> str:
        return (
            f"The target is continuous, from {self.values.min():g} to {self.values.max():g}. If its values "
            f"name classes, give {option('target_type', 'classes')}."
        )


class Regressor(Predictor):
    """Its one margin is the predicted value."""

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
        spread = target.values.std() or 1.0
        fitted = SVR(kernel="precomputed").fit(rbf_kernel(inputs), target.design[:, 0])
        weights = np.zeros((1, len(target)))
        weights[0, fitted.support_] = fitted.dual_coef_[0] * spread
        intercepts = fitted.intercept_ * spread + target.values.mean()
        return cls(kind=kind, intercepts=intercepts, **on_support(inputs, weights))

    def outputs(self, margins: np.ndarray, folds: np.ndarray | int = 0) -> np.ndarray:
        return margins.copy()

    def strata(self, margins: np.ndarray) -> np.ndarray:
        cuts = np.quantile(margins, np.arange(1, TARGET_BINS) / TARGET_BINS)
        return np.searchsorted(cuts, margins[:, 0])

    def read_outcomes(self, y: pd.Series, sets: Any = None) -> tuple[np.ndarray, Continuous, list[str]]:
        values = pd.to_numeric(y, errors="coerce").to_numpy(float)
        if not np.isfinite(values).all() or not np.ptp(values):
            raise InputError(f"The panel predicts a number, and these samples' labels are {few(y.unique())}.")
        return np.arange(len(values)), Continuous(values), []

    def add_results(self, formula: Formula, margins: list[str]) -> None:
        formula.add("predicted", margins[0])
        formula.results["predicted"] = "predicted"

    def _predictions(self, outputs: np.ndarray, index: pd.Index, **common: Any) -> Predictions:
        return Predictions(
            pd.Series(outputs[:, 0], index, name="predicted"), pd.DataFrame(index=index), **common
        )


class RegressionScorer(Scorer):
    @property
    def chance(self) -> dict[str, float]:
        return {"r2": 0.0}

    def calibration(self, runs: Sequence[np.ndarray]) -> dict[str, Estimate]:
        """The least-squares slope of the measured values on the predicted ones."""
        predicted = runs[0][:, 0]
        if not np.ptp(predicted):
            return {}
        deviations = self._centred(predicted)
        covariances = (self._weights * deviations * self.target.values).sum(axis=1)
        return {
            "calibration_slope": self._symmetric(covariances / (self._weights * deviations**2).sum(axis=1))
        }

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        truth = self.target.values
        total = (self._weights * self._centred(truth) ** 2).sum(axis=1)
        return 1 - (self._weights * (truth - run[:, 0]) ** 2).sum(axis=1) / total

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        estimate = self._symmetric(drawn)
        return replace(estimate, high=min(1.0, estimate.high))

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Less their mean, under each row of weights."""
        weights = self._weights
        return values - (weights * values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)


def regression_sections(tested: Tested) -> list[Section]:
    step = 1 + len(tested.truth) // _MOST_POINTS_DRAWN
    truth = tested.truth.iloc[::step]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.axline((truth.mean(), truth.mean()), slope=1, color=GREY, linewidth=0.8, linestyle="--")
        axes.scatter(tested.predictions[0].predicted.iloc[::step], truth, 12, alpha=0.5, linewidths=0)
        axes.set(xlabel="predicted", ylabel="measured")

    caption = "Each point is a tested sample. On the dashed line, the prediction is exact."
    picture = Figure("Measured against predicted", caption, draw)
    return [Section("Where it is right and wrong", [picture], is_minor=True)]
