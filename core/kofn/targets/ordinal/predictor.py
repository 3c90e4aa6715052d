"""The proportional odds model, with a ridge penalty."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from kofn.errors import InputError
from kofn.runtime.parts import Array
from kofn.runtime.sections import Section
from kofn.runtime.wording import option
from kofn.targets.classes.logistic import C
from kofn.targets.classes.predictor import known_classes
from kofn.targets.formula import Formula, quoted, signed
from kofn.targets.likelihood import SLOPE_PENALTY, fit_ridge, logistic
from kofn.targets.ordinal.target import Ordinal
from kofn.targets.predictor import ModelKind, Predictions, Predictor
from kofn.targets.ratios import Effect, effects_of, ratio_sections
from kofn.targets.target import Label


@dataclass(frozen=True, kw_only=True)
class OrdinalPredictions(Predictions):
    """`predicted` is the median level: the highest that the sample is likelier to reach than not.

    Attributes:
        score: The log of the sample's odds of a higher level, over the average training sample's.
        at_least: Samples x levels but the lowest: the chance of that level or a higher one.
    """

    score: pd.Series
    at_least: pd.DataFrame

    @property
    def details(self) -> pd.DataFrame:
        return pd.concat([self.score, self.at_least.rename(columns="p(>={})".format)], axis=1)


def median_levels(outputs: np.ndarray) -> np.ndarray:
    """From `ProportionalOdds.outputs` to the place of each sample's median level."""
    return (outputs[:, 1:] > 0.5).sum(axis=1)


class ProportionalOdds(Predictor):
    """The chance of reaching each level but the lowest is logistic(score - its threshold).

    Attributes:
        cuts: The scores that divide the training samples into the levels' own shares.
        odds_ratios: Of each feature for a higher level, in the samples that it was fitted to.
    """

    titles: ClassVar[dict[str, str]] = {"logistic": "proportional odds regression"}
    states_probabilities: ClassVar[bool] = True

    target: Literal["ordinal"] = "ordinal"
    classes: list[Label] = Field(min_length=2)
    thresholds: Array
    cuts: Array
    odds_ratios: list[Effect] = Field(default_factory=list)

    @classmethod
    def penalty(cls, width: int) -> float:
        return 1 / C

    @classmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Ordinal) -> Self:
        weights = fit_ridge(inputs, target.likelihood, cls.penalty(inputs.shape[1]))
        return cls._with_weights(weights, inputs, target)

    def on_first_inputs(self, inputs: Any, target: Ordinal) -> Self:
        return self._with_weights(self.weights[0, : inputs.shape[1]], inputs, target)

    def held_out_slope(self, margins: np.ndarray, target: Ordinal) -> float:
        return float(fit_ridge(margins, target.likelihood, SLOPE_PENALTY)[0])

    def scaled(self, slope: float, inputs: Any, target: Ordinal) -> Self:
        return self._with_weights(slope * self.weights[0], inputs, target).model_copy(update={"slope": slope})

    @classmethod
    def _with_weights(cls, weights: np.ndarray, inputs: Any, target: Ordinal) -> Self:
        scores = inputs @ weights
        centre = scores.mean()  # Sparse inputs are not centred.
        return cls(
            kind="logistic",
            classes=target.labels,
            weights=weights[None],
            intercepts=np.array([-centre]),
            thresholds=target.likelihood.thresholds(scores - centre),
            cuts=np.quantile(scores - centre, np.bincount(target.values).cumsum()[:-1] / len(target)),
        )

    def with_effects(self, encoding: Any, values: np.ndarray, target: Any, groups: Any, cohorts: Any) -> Self:
        weights = self.weights[0, : values.shape[1]]
        effects = effects_of(encoding, values, weights, target.likelihood, groups, cohorts)
        return self.model_copy(update={"odds_ratios": effects})

    @property
    def margin_names(self) -> list[str]:
        return [""]

    @property
    def positive(self) -> Label | None:
        return self.classes[1] if len(self.classes) == 2 else None

    def for_population(self, positive: Label | None = None, prevalence: float | None = None) -> Self:
        if prevalence is not None or positive not in (None, self.positive):
            raise InputError(f"{option('positive')} and {option('prevalence')} are for unordered classes.")
        return self

    def outputs(self, margins: np.ndarray, folds: np.ndarray | int = 0) -> np.ndarray:
        """The score, and then the chance of reaching each level but the lowest."""
        return np.hstack([margins, logistic(margins - self.thresholds)])

    def strata(self, margins: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, margins[:, 0])

    def read_outcomes(self, y: pd.Series, sets: Any = None) -> tuple[np.ndarray, Ordinal, list[str]]:
        rows, places, notes = known_classes(y, self.classes)
        return rows, Ordinal(places, self.classes), notes

    def describe(self) -> list[str]:
        return [
            "The predicted level is the median: the highest level that a sample has over a 50% chance of "
            "reaching. The model takes a feature's odds ratio to be the same at every step between levels."
        ]

    def add_results(self, formula: Formula, margins: list[str]) -> None:
        score = formula.add("score", margins[0], "the log of the odds of a higher level over the average's")
        reached = []
        for place, (name, threshold) in enumerate(zip(self.classes[1:], self.thresholds, strict=True), 2):
            chance = f"1 / (1 + EXP(-({score}{signed(-threshold)})))"
            reached.append(formula.add(f"at_least_{place}", chance, f"the probability of {name} or higher"))
            formula.results[f"p(>={name})"] = f"at_least_{place}"
        for place, (name, own, above) in enumerate(
            zip(self.classes, [1, *reached], [*reached, 0], strict=True), 1
        ):
            formula.add(f"p_{place}", f"{own} - {above}", f"the probability of {name}")
            formula.results[f"p({name})"] = f"p_{place}"
        median = " + ".join(f"IF({chance} > 0.5, 1, 0)" for chance in reached)
        formula.add("predicted", f"CHOOSE(1 + {median}, {', '.join(map(quoted, self.classes))})")
        formula.results = {"predicted": "predicted", "score": "score"} | formula.results

    def sections(self) -> list[Section]:
        return ratio_sections("Odds ratios for a higher level", "odds_ratios", self.odds_ratios)

    def require_width(self, width: int) -> None:
        super().require_width(width)
        steps = (len(self.classes) - 1,)
        self.require_shapes(thresholds=steps, cuts=steps)
        if (np.diff([self.thresholds, self.cuts]) < 0).any():
            raise ValueError("thresholds and cuts must not fall")

    def _predictions(self, outputs: np.ndarray, index: pd.Index, **common: Any) -> OrdinalPredictions:
        scores, at_least = outputs[:, 0], outputs[:, 1:]
        places = np.where(np.isnan(scores), -1, median_levels(outputs))
        return OrdinalPredictions(
            self._called(places, index),
            pd.DataFrame(abs(np.diff(at_least, prepend=1, append=0)), index, self.classes),
            score=pd.Series(scores, index, name="score"),
            at_least=pd.DataFrame(at_least, index, self.classes[1:]),
            **common,
        )
