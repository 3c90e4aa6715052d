"""Cox's proportional hazards model, with a ridge penalty."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from kofn.errors import InputError
from kofn.matrices.encoding import Encoding
from kofn.runtime.parts import Array
from kofn.runtime.sections import Section, Table
from kofn.runtime.wording import option
from kofn.targets.formula import Formula, number, quoted
from kofn.targets.predictor import ModelKind, Predictions, Predictor
from kofn.targets.survival.hazard_ratios import Effect, effects_of, written_ratio
from kofn.targets.survival.risk_sets import fit_cox
from kofn.targets.survival.target import Survival

RISK_GROUPS = ("low", "middle", "high")
# The columns of `Cox.outputs`. The chances of surviving to each of `times` follow them.
RISK, GROUP, FIT = range(3)

# A panel is fitted to the samples that chose it, which flatter it, so its few columns are shrunk harder.
_PANEL_PENALTY = 9
_MOST_PANEL_PENALTY = 200
# It keeps a slope finite where the held-out scores order the events perfectly.
_SLOPE_PENALTY = 0.1
# Days, weeks, months and years are at least this far apart.
_OTHER_UNIT = 4


@dataclass(frozen=True, kw_only=True)
class SurvivalPredictions(Predictions):
    """`predicted` is the risk score: the log of a sample's hazard over the average training sample's.

    Attributes:
        risk_group: "low", "middle" or "high": the third of the training samples whose score it shares.
        survival: Samples x times: the chance of being free of the event at each.
    """

    title: ClassVar[str] = "risk score"

    risk_group: pd.Series
    survival: pd.DataFrame

    @property
    def details(self) -> pd.DataFrame:
        chances = self.survival.rename(columns="survival({:g})".format)
        return pd.concat([self.risk_group, chances], axis=1)


class Cox(Predictor):
    """The chance of surviving to a time is exp(-baseline hazard x exp(risk score)).

    Attributes:
        event_times, baseline_hazard: The cumulative hazard at a risk score of 0, which steps at each time.
        follow_up: The longest time in training.
        cuts: The risk scores between the risk groups.
        times: Those at which `predict` gives the chance of survival.
        hazard_ratios: Of each feature, in the samples that it was fitted to. Scoring does not use them.
    """

    titles: ClassVar[dict[str, str]] = {"cox": "Cox regression"}
    states_probabilities: ClassVar[bool] = True

    target: Literal["survival"] = "survival"
    event_times: Array
    baseline_hazard: Array
    follow_up: float = Field(ge=0)
    cuts: Array
    times: Array
    hazard_ratios: list[Effect] = Field(default_factory=list)

    @classmethod
    def checked_kind(cls, kind: Any, n_samples: int) -> ModelKind:
        if kind not in ("logistic", "cox"):  # The default stands for each target's linear model.
            raise InputError(
                f"Survival has one model, Cox regression. Leave out {option('classifier', kind)}."
            )
        return "cox"

    @classmethod
    def penalty(cls, width: int) -> float:
        return width + min(_PANEL_PENALTY * width, _MOST_PANEL_PENALTY)

    @classmethod
    def fit(cls, kind: ModelKind, inputs: Any, target: Survival) -> Self:
        return cls._with_weights(
            fit_cox(inputs, target.risk_sets, cls.penalty(inputs.shape[1])), inputs, target
        )

    def on_first_inputs(self, inputs: Any, target: Survival) -> Self:
        return self._with_weights(self.weights[0, : inputs.shape[1]], inputs, target)

    def held_out_slope(self, margins: np.ndarray, target: Survival) -> float:
        return float(fit_cox(margins, target.risk_sets, _SLOPE_PENALTY)[0])

    def scaled(self, slope: float, inputs: Any, target: Survival) -> Self:
        return self._with_weights(slope * self.weights[0], inputs, target).model_copy(update={"slope": slope})

    @classmethod
    def _with_weights(cls, weights: np.ndarray, inputs: Any, target: Survival) -> Self:
        risk, risk_sets = inputs @ weights, target.risk_sets
        centre = risk.mean()  # Sparse inputs are not centred.
        return cls(
            kind="cox",
            weights=weights[None],
            intercepts=np.array([-centre]),
            event_times=risk_sets.times,
            baseline_hazard=risk_sets.cumulative_hazard(risk - centre),
            follow_up=float(target.time.max()),
            cuts=_cuts(risk - centre),
            times=np.array(target.horizons),
        )

    def with_effects(
        self,
        encoding: Encoding,
        values: np.ndarray,
        target: Survival,
        groups: np.ndarray | None,
        cohorts: np.ndarray | None,
    ) -> Self:
        effects = effects_of(encoding, values, self.weights[0, : values.shape[1]], target, groups, cohorts)
        return self.model_copy(update={"hazard_ratios": effects})

    def at_times(self, times: Any) -> Self:
        try:
            wanted = pd.unique(np.array(times, float).ravel())
        except (TypeError, ValueError) as error:
            raise InputError(f"{option('times')} takes numbers; got {times!r}.") from error
        if (beyond := ~((wanted >= 0) & (wanted <= self.follow_up))).any():
            raise InputError(
                f"The panel says nothing about the time {wanted[beyond][0]:g}: its samples were followed "
                f"from 0 to {self.follow_up:g}. Give {option('times')} in the unit of the training data."
            )
        return self.model_copy(update={"times": wanted})

    def describe(self) -> list[str]:
        return [
            "A risk score is the log of a sample's hazard over the average training sample's. The model "
            "takes hazards to be proportional, and has a ridge penalty and Efron's handling of tied times."
        ]

    def hazard_at(self, times: np.ndarray) -> np.ndarray:
        return np.append(0, self.baseline_hazard)[np.searchsorted(self.event_times, times, "right")]

    def outputs(self, margins: np.ndarray, folds: np.ndarray | int = 0) -> np.ndarray:
        """A risk score means something only beside others of the same fit, so each row names its fit."""
        risk = margins[:, 0]
        survival = np.exp(-np.outer(np.exp(risk.clip(max=500)), self.hazard_at(self.times)))
        return np.column_stack([risk, self.strata(margins), np.broadcast_to(folds, len(risk)), survival])

    def strata(self, margins: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, margins[:, 0])

    def read_outcomes(self, y: pd.Series, sets: Any = None) -> tuple[np.ndarray, Survival, list[str]]:
        try:
            target = Survival.of(y)
        except InputError as error:
            raise InputError(f"In the samples to test on: {error}") from error
        longest = target.time.max()
        notes = []
        if max(longest, self.follow_up) > _OTHER_UNIT * min(longest, self.follow_up):
            notes.append(
                f"These samples were followed up to {longest:.4g}, and the training ones up to "
                f"{self.follow_up:.4g}. If their units differ, C and the risk groups hold, but the chances "
                "of survival do not."
            )
        return np.arange(len(y)), target, notes

    def add_results(self, formula: Formula, margins: list[str]) -> None:
        risk = formula.add("risk", margins[0], "the log of the hazard over the average training sample's")
        low, high = map(number, self.cuts)
        first, second, third = map(quoted, RISK_GROUPS)
        formula.add("group", f"IF({risk} <= {low}, {first}, IF({risk} <= {high}, {second}, {third}))")
        formula.results |= {"predicted": "risk", "risk_group": "group"}
        for place, (time, hazard) in enumerate(zip(self.times, self.hazard_at(self.times), strict=True), 1):
            chance = f"EXP(-{number(hazard)} * EXP({risk}))"
            formula.add(f"survival_{place}", chance, f"the chance of no event up to {time:g}")
            formula.results[f"survival({time:g})"] = f"survival_{place}"

    def sections(self) -> list[Section]:
        rows = [
            [
                each.feature,
                each.step,
                written_ratio(each.alone),
                written_ratio(each.together),
                f"{each.shrunk:.2f}",
            ]
            for each in self.hazard_ratios
        ]
        caption = (
            "These samples also chose the features. So the ratios alone and with the others lie further "
            "from 1 than new samples will show, and their 95% intervals test nothing: noise that is picked "
            "from many features excludes 1 too. The panel's model shrinks them."
        )
        table = Table(
            ["feature", "for", "alone", "with the others", "in the panel's model"], rows, "<<>>>", caption
        )
        return [Section("Hazard ratios", [table], self.model_dump(include={"hazard_ratios"}), is_minor=True)]

    def require_width(self, width: int) -> None:
        super().require_width(width)
        steps = (self.event_times.size,)
        self.require_shapes(event_times=steps, baseline_hazard=steps, cuts=(2,), times=(self.times.size,))
        rising = (self.event_times, np.append(0, self.baseline_hazard), self.cuts)
        if any((np.diff(values) < 0).any() for values in rising):
            raise ValueError("event_times, baseline_hazard and cuts must not fall")

    def _predictions(self, outputs: np.ndarray, index: pd.Index, **common: Any) -> SurvivalPredictions:
        groups = np.array([*RISK_GROUPS, None])[np.nan_to_num(outputs[:, GROUP], nan=-1).astype(int)]
        return SurvivalPredictions(
            pd.Series(outputs[:, RISK], index, name="predicted"),
            pd.DataFrame(index=index),
            risk_group=pd.Series(groups, index, object, "risk_group"),
            survival=pd.DataFrame(outputs[:, FIT + 1 :], index, self.times),
            **common,
        )


def _cuts(risk: np.ndarray) -> np.ndarray:
    """Between the thirds. Tied scores, as of one mutation's carriers, stay in the third of their middle."""
    distinct, counts = np.unique(risk.round(12), return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(risk)
    gaps = np.concatenate([distinct[:1] - 1, (distinct[:-1] + distinct[1:]) / 2, distinct[-1:] + 1])
    return gaps[np.searchsorted(middles, [1 / 3, 2 / 3])]
