"""Conditional logistic regression, with a ridge penalty."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse

from kofn.runtime.sections import Section
from kofn.runtime.wording import option
from kofn.targets.classes.decision import Decision
from kofn.targets.classes.logistic import fit_intercept
from kofn.targets.classes.predictor import Classifier
from kofn.targets.classes.target import Classes
from kofn.targets.likelihood import fit_ridge
from kofn.targets.matched.target import Matched
from kofn.targets.predictor import ModelKind
from kofn.targets.ratios import Effect, effects_of, ratio_sections

# A column that hardly differs within sets must not swamp the score of a sample on its own.
_LEAST_WITHIN_SHARE = 0.01


class ConditionalClassifier(Classifier):
    """Its weights come from differences within sets. Its intercept and slope are for a sample on its own.

    Attributes:
        match: The column that held the sets.
        odds_ratios: Of each feature for the class `cases`, within the sets that it was fitted to.
    """

    titles: ClassVar[dict[str, str]] = {"logistic": "conditional logistic regression", "svc": "SVC"}

    target: Literal["matched"] = "matched"  # type: ignore[assignment]
    match: str = ""
    cases: str = ""
    odds_ratios: list[Effect] = Field(default_factory=list)

    @classmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Any) -> Self:
        if kind == "svc":
            return super().fit(kind, inputs, target).model_copy(update={"match": target.column})
        weights = fit_ridge(
            inputs, target.likelihood, cls.penalty(inputs.shape[1]) * _within_shares(inputs, target)
        )
        return cls(
            kind=kind,
            classes=target.labels,
            decision=Decision.of(target),
            weights=weights[None],
            intercepts=np.array([fit_intercept(inputs @ weights, target.values == 1)]),
            match=target.column,
        )

    def with_effects(self, encoding: Any, values: np.ndarray, target: Any, groups: Any, cohorts: Any) -> Self:
        if self.kind == "svc":
            return self
        cases = target.with_cases(self.positive)
        weights = self.weights[0, : values.shape[1]] * (1 if cases.labels == self.classes else -1)
        effects = effects_of(encoding, values, weights, cases.likelihood, groups)
        return self.model_copy(update={"odds_ratios": effects, "cases": str(cases.labels[1])})

    def read_outcomes(self, y: pd.Series, sets: Any = None) -> tuple[np.ndarray, Classes, list[str]]:
        rows, classes, notes = super().read_outcomes(y)
        if sets is not None:
            target = Matched.within(classes, sets.iloc[rows])
            if target.n_mixed_sets:
                return rows, target, notes
        unmatched = f"These samples have no matched sets, so the AUC compares all of them. {option('match')}"
        return rows, classes, [*notes, f"{unmatched} names the sets."]

    def describe(self) -> list[str]:
        return [
            "Each sample is scored on its own, with no need of its set. Within a set, the higher "
            "probability marks the likelier case.",
            *super().describe(),
        ]

    def sections(self) -> list[Section]:
        return ratio_sections(f"Odds ratios for {self.cases}, within sets", "odds_ratios", self.odds_ratios)


def _within_shares(inputs: Any, target: Matched) -> np.ndarray | float:
    """Each column's variance within sets over its whole one. The penalty is to weigh only on the first."""
    if sparse.issparse(inputs):
        return 1.0
    within = np.square(target.within_sets(inputs.T)).sum(axis=1) / max(1, target.n_differences)
    return (within / inputs.var(axis=0).clip(min=1e-12)).clip(_LEAST_WITHIN_SHARE, 1)
