"""One-versus-rest logistic regression and SVC."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from kofn.panel.decision import Decision
from kofn.panel.predictors.logistic import NEVER, C, fit_intercept, fit_logistic
from kofn.panel.predictors.predictor import ModelKind, Predictor, on_support, rbf_kernel
from kofn.runtime.wording import option
from kofn.targets.classes import Classes, Label

# A sample on an SVC's margin gets 0.88.
_SVC_SHARPNESS = 2.0


class Classifier(Predictor):
    """Its outputs are the probability of each class, were all equally common."""

    titles: ClassVar[dict[str, str]] = {"logistic": "logistic regression", "svc": "SVC"}

    target: Literal["classes"] = "classes"
    classes: list[Label] = Field(min_length=2)
    decision: Decision

    @model_validator(mode="after")
    def _decision_fits(self) -> Self:
        mix, positive = self.decision.mix, self.decision.positive
        if len(mix) != len(self.classes) or min(mix) < 0 or not np.isclose(sum(mix), 1):
            raise ValueError("mix must hold a share for each class")
        if (positive or 0) >= len(mix) or (positive is None and self.decision.threshold is not None):
            raise ValueError("positive must be the place of a class, and a threshold needs one")
        return self

    @classmethod
    def penalty(cls, width: int) -> float:
        return 1 / C

    @classmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Classes) -> Self:
        fitted = (_fit_svc if kind == "svc" else _fit_linear)(inputs, target.design.T.astype(bool))
        return cls(kind=kind, classes=target.labels, decision=Decision.of(target), **fitted)

    def on_first_inputs(self, inputs: Any, target: Classes) -> Self:
        fewer = super().on_first_inputs(inputs, target)
        pairs = zip(fewer.weights, target.design.T.astype(bool), strict=True)
        intercepts = [fit_intercept(inputs @ weights, members) for weights, members in pairs]
        return fewer.model_copy(update={"intercepts": np.array(intercepts)})

    def for_population(self, positive: Label | None = None, prevalence: float | None = None) -> Self:
        return self.model_copy(
            update={"decision": self.decision.for_population(self.classes, positive, prevalence)}
        )

    def predict(self, inputs: Any) -> np.ndarray:
        margins = self.margins(inputs) * (_SVC_SHARPNESS if self.kind == "svc" else 1)
        if len(self.classes) == 2:
            margins = np.hstack([np.zeros_like(margins), margins])
        odds = np.exp(margins - margins.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def describe(self) -> list[str]:
        decision, shares = self.decision, zip(self.classes, self.decision.mix, strict=True)
        mix = ", ".join(f"{label} {share:.1%}" for label, share in shares)
        call = "Calls weigh all classes alike, so a rare class can be called without being the most probable."
        if decision.positive is not None and decision.cut_off is not None:
            call = (
                f"{self.classes[decision.positive]} is called from a probability of {decision.cut_off:.3g}."
            )
        return [
            f"Probabilities hold for this mix of classes: {mix}. {option('prevalence')} states another.",
            call,
        ]

    def as_target(self, outputs: np.ndarray) -> Classes:
        return Classes(outputs.argmax(axis=1), self.classes)

    def _read(self, outputs: np.ndarray, index: pd.Index) -> tuple[pd.Series, pd.DataFrame]:
        is_scored = ~np.isnan(outputs[:, 0])
        called = pd.Series(np.array(self.classes, object)[self.decision.calls(outputs)], index, object)
        predicted = called.infer_objects() if is_scored.all() else called.where(is_scored, None)
        return predicted, pd.DataFrame(self.decision.probabilities(outputs), index, self.classes)


def _fit_linear(inputs: Any, memberships: np.ndarray) -> dict[str, Any]:
    weights, intercepts = zip(*(fit_logistic(inputs, members) for members in memberships), strict=True)
    return {"weights": np.vstack(weights), "intercepts": np.hstack(intercepts)}


def _fit_svc(inputs: Any, memberships: np.ndarray) -> dict[str, Any]:
    from sklearn.svm import SVC

    kernel = rbf_kernel(inputs)
    weights, intercepts = np.zeros(memberships.shape), np.full(len(memberships), NEVER)
    for place, members in enumerate(memberships):
        if members.any():
            fitted = SVC(kernel="precomputed", class_weight="balanced", random_state=0).fit(kernel, members)
            weights[place, fitted.support_], intercepts[place] = fitted.dual_coef_[0], fitted.intercept_[0]
    return {"intercepts": intercepts, **on_support(inputs, weights)}
