"""One-versus-rest logistic regression and SVC."""

import math
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from kofn.errors import InputError
from kofn.runtime.wording import counted, few, option
from kofn.targets.classes.decision import Decision
from kofn.targets.classes.logistic import NEVER, C, fit_intercept, fit_logistic, softmax, steady_slope
from kofn.targets.classes.target import Classes, place_of
from kofn.targets.formula import Formula, number, quoted, signed
from kofn.targets.predictor import ModelKind, OperatingPoint, Predictions, Predictor, on_support, rbf_kernel
from kofn.targets.target import Label

# A sample on an SVC's margin gets 0.88.
_SVC_SHARPNESS = 2.0


class Classifier(Predictor):
    """Its margins are log odds, were all classes equally common. Two classes share one margin."""

    titles: ClassVar[dict[str, str]] = {"logistic": "logistic regression", "svc": "SVC"}
    states_probabilities: ClassVar[bool] = True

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

    @classmethod
    def check_cut_off(cls, point: OperatingPoint, target: Classes, positive: Label | None) -> None:
        Decision.of(target).for_population(target.labels, positive, None).deciding_samples(point, target)

    def with_cut_off(self, point: OperatingPoint, margins: np.ndarray, target: Classes) -> Self:
        decision = self.decision.with_cut_off(point, softmax(self._logits(margins)), target)
        return self.model_copy(update={"decision": decision})

    def held_out_slope(self, margins: np.ndarray, target: Classes) -> float:
        return steady_slope(self._logits(margins), target.values)

    def margins(self, inputs: Any) -> np.ndarray:
        return super().margins(inputs) * (_SVC_SHARPNESS if self.kind == "svc" else 1)

    def margins_for(self, margins: np.ndarray, target: Classes) -> np.ndarray:
        if self.classes == target.labels:
            return margins
        widened = np.full((len(margins), len(target.labels)), NEVER)
        widened[:, [target.labels.index(label) for label in self.classes]] = self._logits(margins)
        return widened

    def outputs(self, margins: np.ndarray, folds: np.ndarray | int = 0) -> np.ndarray:
        """The probability of each class, and then the place of the class that is called."""
        balanced = softmax(self._logits(margins))
        return np.column_stack([self.decision.probabilities(balanced), self.decision.calls(balanced)])

    def strata(self, margins: np.ndarray) -> np.ndarray:
        return self._logits(margins).argmax(axis=1)

    @property
    def positive(self) -> Label | None:
        return None if self.decision.positive is None else self.classes[self.decision.positive]

    def read_outcomes(self, y: pd.Series, sets: Any = None) -> tuple[np.ndarray, Classes, list[str]]:
        rows, places, notes = known_classes(y, self.classes)
        return rows, Classes(places, self.classes), notes

    def describe(self) -> list[str]:
        decision = self.decision
        mix = ", ".join(f"{name} {share:.1%}" for name, share in zip(self.classes, decision.mix, strict=True))
        call = "Calls weigh all classes alike, so a rare class can be called without being the most probable."
        if decision.cut_off is not None:
            call = f"{self.positive} is called from a probability of {decision.cut_off:.3g}."
        return [
            f"Probabilities hold for this mix of classes: {mix}. {option('prevalence')} states another.",
            call,
        ]

    def add_results(self, formula: Formula, margins: list[str]) -> None:
        if self.kind == "svc":
            margins = [f"{number(_SVC_SHARPNESS)} * ({margin})" for margin in margins]
        if len(self.classes) == 2:
            chances, call = self._two_class_steps(formula, margins[0])
        else:
            chances, call = self._many_class_steps(formula, margins)
        formula.results["predicted"] = "predicted"
        for place, (name, chance) in enumerate(zip(self.classes, chances, strict=True), 1):
            formula.add(f"p_{place}", chance, f"the probability of {name}")
            formula.results[f"p({name})"] = f"p_{place}"
        positive = self.decision.positive
        if self.decision.threshold is not None and positive is not None:
            if len(self.classes) == 2:
                call = quoted(self.classes[1 - positive])
            is_called = f"{{p_{positive + 1}}} >= {number(self.decision.cut_off or 0)}"
            call = f"IF({is_called}, {quoted(self.classes[positive])}, {call})"
        formula.add("predicted", call)

    def _two_class_steps(self, formula: Formula, margin: str) -> tuple[list[str], str]:
        first, second = self.classes
        score = formula.add("score", margin, f"the log likelihood ratio for {second}")
        log_odds = score + signed(math.log(self.decision.mix[1] / self.decision.mix[0]))
        chances = [f"1 / (1 + EXP({log_odds}))", f"1 / (1 + EXP(-({log_odds})))"]
        return chances, f"IF({score} > 0, {quoted(second)}, {quoted(first)})"

    def _many_class_steps(self, formula: Formula, margins: list[str]) -> tuple[list[str], str]:
        decision = self.decision
        scores = [
            formula.add(f"score_{place}", margin, f"for {name}")
            for place, (name, margin) in enumerate(zip(self.classes, margins, strict=True), 1)
        ]
        odds = [f"{number(share)} * EXP({score})" for share, score in zip(decision.mix, scores, strict=True)]
        total = formula.add("total", " + ".join(odds))
        rivals = list(scores)
        if decision.threshold is not None and decision.positive is not None:
            del rivals[decision.positive]
        best = f"MATCH(MAX({', '.join(rivals)}), {scores[0]}:{scores[-1]}, 0)"
        return [
            f"{each} / {total}" for each in odds
        ], f"CHOOSE({best}, {', '.join(map(quoted, self.classes))})"

    def _logits(self, margins: np.ndarray) -> np.ndarray:
        if len(self.classes) == 2:
            return np.hstack([np.zeros_like(margins), margins])
        return margins

    def _predictions(self, outputs: np.ndarray, index: pd.Index, **common: Any) -> Predictions:
        called = self._called(np.nan_to_num(outputs[:, -1], nan=-1).astype(int), index)
        return Predictions(called, pd.DataFrame(outputs[:, :-1], index, self.classes), **common)


def known_classes(y: pd.Series, classes: list[Label]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows whose label is among a panel's `classes`, the places of those labels, and notes."""
    if y.isna().any():
        raise InputError(f"{y.isna().sum():,} of the samples to test on have no label. Drop them.")
    places = y.map({label: place_of(label, classes) for label in y.unique()}).to_numpy(int)
    rows = np.flatnonzero(places >= 0)
    if len(np.unique(places[rows])) < 2:
        raise InputError(
            f"A test needs two of the panel's classes {few(classes, 10)}, and these samples have "
            f"{few(y.unique(), 10)}. Name the classes alike; to score one class, predict with the panel."
        )
    notes = []
    if len(rows) < len(y):
        notes.append(
            f"The figures leave out {counted(len(y) - len(rows), 'sample')} of classes that the panel "
            f"does not know ({few(y[places < 0].unique())})."
        )
    absent = [label for place, label in enumerate(classes) if place not in places]
    if absent:
        notes.append(f"No sample is {few(absent)}, so the figures average over the other classes.")
    return rows, places[rows], notes


def _fit_linear(inputs: Any, memberships: np.ndarray) -> dict[str, Any]:
    weights, intercepts = fit_logistic(inputs, memberships)
    return {"weights": weights, "intercepts": intercepts}


def _fit_svc(inputs: Any, memberships: np.ndarray) -> dict[str, Any]:
    from sklearn.svm import SVC

    kernel = rbf_kernel(inputs)
    weights, intercepts = np.zeros(memberships.shape), np.full(len(memberships), NEVER)
    for place, members in enumerate(memberships):
        if members.any():
            fitted = SVC(kernel="precomputed", class_weight="balanced", random_state=0).fit(kernel, members)
            weights[place, fitted.support_], intercepts[place] = fitted.dual_coef_[0], fitted.intercept_[0]
    return {"intercepts": intercepts, **on_support(inputs, weights)}
