"""Cox's proportional hazards model, with a ridge penalty."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from kofn.errors import InputError
from kofn.matrices.encoding import Encoding
from kofn.runtime.parts import Array
from kofn.runtime.sections import Section
from kofn.runtime.wording import option
from kofn.targets.formula import Formula, number, quoted
from kofn.targets.likelihood import SLOPE_PENALTY, fit_ridge
from kofn.targets.predictor import ModelKind, Predictions, Predictor
from kofn.targets.ratios import Effect, effects_of, ratio_sections
from kofn.targets.survival.baseline_hazards import BaselineHazards
from kofn.targets.survival.target import Survival

RISK_GROUPS = ("low", "middle", "high")
# The columns of `Cox.outputs`. The last is the risk score of the competing events, or 0.
RISK, GROUP, FIT, COMPETING_RISK = range(4)

# A panel is fitted to the samples that chose it, which flatter it, so its few columns are shrunk harder.
_PANEL_PENALTY = 9
_MOST_PANEL_PENALTY = 200
# Days, weeks, months and years are at least this far apart.
_OTHER_UNIT = 4


@dataclass(frozen=True, kw_only=True)
class SurvivalPredictions(Predictions):
    """`predicted` is the risk score: the log of a sample's hazard over the average training sample's.

    Attributes:
        risk_group: "low", "middle" or "high": the third of the training samples whose score it shares.
        survival: Samples x times: the chance of being free of any event at each.
        incidence: Where events compete, the chance of the event itself by each time. Otherwise no columns.
    """

    title: ClassVar[str] = "risk score"

    risk_group: pd.Series
    survival: pd.DataFrame
    incidence: pd.DataFrame

    @property
    def details(self) -> pd.DataFrame:
        survival = self.survival.rename(columns="survival({:g})".format)
        incidence = self.incidence.rename(columns="incidence({:g})".format)
        return pd.concat([self.risk_group, survival, incidence], axis=1)


class Cox(BaselineHazards, Predictor):
    """The chance of surviving to a time is exp(-baseline hazard x exp(risk score)).

    Competing events have a Cox model of their own, in a second margin. The features were not chosen for it,
    so it is shrunk less, and `slope` is not in its weights.

    Attributes:
        cohorts: Each training cohort's own baseline hazards. Those of the predictor itself pool them.
        first_entry: The earliest time at which a training sample was followed, if some entered late.
        cuts: The risk scores between the risk groups.
        times: Those at which `predict` gives the chance of survival.
        hazard_ratios: Of each feature, in the samples that it was fitted to. Scoring does not use them.
    """

    titles: ClassVar[dict[str, str]] = {"cox": "Cox regression"}
    states_probabilities: ClassVar[bool] = True

    target: Literal["survival"] = "survival"
    cohorts: dict[str, BaselineHazards] = Field(default_factory=dict)
    first_entry: float | None = None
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
        width = inputs.shape[1]
        fits = zip(target.causes, [cls.penalty(width), width], strict=False)
        weights = [fit_ridge(inputs, cause.likelihood, penalty) for cause, penalty in fits]
        return cls._with_weights(np.array(weights), inputs, target)

    def on_first_inputs(self, inputs: Any, target: Survival) -> Self:
        return self._with_weights(self.weights[:, : inputs.shape[1]], inputs, target)

    def held_out_slope(self, margins: np.ndarray, target: Survival) -> float:
        return float(fit_ridge(margins[:, :1], target.likelihood, SLOPE_PENALTY)[0])

    def scaled(self, slope: float, inputs: Any, target: Survival) -> Self:
        weights = np.vstack([slope * self.weights[:1], self.weights[1:]])
        return self._with_weights(weights, inputs, target).model_copy(update={"slope": slope})

    @classmethod
    def _with_weights(cls, weights: np.ndarray, inputs: Any, target: Survival) -> Self:
        margins = inputs @ weights.T
        centres = margins.mean(axis=0)  # Sparse inputs are not centred.
        risks = margins - centres
        cohorts = {}
        for name in () if target.cohorts is None else np.unique(target.cohorts).tolist():
            rows = np.flatnonzero(target.cohorts == name)
            cohorts[name] = BaselineHazards.estimate(risks[rows], target.take(rows))
        return cls(
            kind="cox",
            weights=weights,
            intercepts=-centres,
            cohorts=cohorts,
            first_entry=None if target.entry is None else float(target.entry.min()),
            cuts=_cuts(risks[:, 0]),
            times=np.array(target.horizons),
            **dict(BaselineHazards.estimate(risks, target)),
        )

    @property
    def margin_names(self) -> list[str]:
        return ["the event", "competing events"] if self.has_competing else [""]

    def margins(self, inputs: Any) -> np.ndarray:
        """An evaluation multiplies all of a fold's margins by `slope`, so the second one has it here too."""
        margins = super().margins(inputs)
        margins[:, 1:] *= self.slope
        return margins

    def for_cohort(self, name: str | None) -> Self:
        own = self.cohorts.get(str(name))
        if name is None or own is None:
            return self
        times = np.unique(self.times.clip(max=own.follow_up))
        return self.model_copy(update=dict(own) | {"times": times, "cohorts": {}})

    def with_effects(
        self,
        encoding: Encoding,
        values: np.ndarray,
        target: Survival,
        groups: np.ndarray | None,
        cohorts: np.ndarray | None,
    ) -> Self:
        effects = effects_of(encoding, values, self.weights[0, : values.shape[1]], target.likelihood, groups)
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
        words = [
            "A risk score is the log of a sample's hazard over the average training sample's. The model "
            "takes hazards to be proportional, and has a ridge penalty and Efron's handling of tied times."
        ]
        if self.has_competing:
            words.append(
                "The hazard is that of the event among those who have had none. Incidence is the chance of "
                "the event before any competing one, and survival is that of neither."
            )
        if self.first_entry:
            words.append(
                f"Chances are for someone who was free of the event at time {self.first_entry:g}. For "
                "someone still free of it at a later time, divide the chance of survival by that at the "
                "later time."
            )
        if self.cohorts:
            like = option("like", next(iter(self.cohorts)))
            words.append(
                f"Chances are for the cohorts pooled. {like} uses that cohort's own baseline hazard."
            )
        return words

    def outputs(self, margins: np.ndarray, folds: np.ndarray | int = 0) -> np.ndarray:
        """A risk score means something only beside others of the same fit, so each row names its fit."""
        risk = margins[:, 0]
        competing = margins[:, 1] / self.slope if self.has_competing else np.zeros(len(risk))
        return np.column_stack([risk, self.strata(margins), np.broadcast_to(folds, len(risk)), competing])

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
        if self.first_entry is not None and target.entry is None:
            notes.append(
                f"The training samples entered late, and these count from time 0. If they entered late too, "
                f"give {option('entry')}."
            )
        return np.arange(len(y)), target, notes

    def add_results(self, formula: Formula, margins: list[str]) -> None:
        risk = formula.add("risk", margins[0], "the log of the hazard over the average training sample's")
        low, high = map(number, self.cuts)
        first, second, third = map(quoted, RISK_GROUPS)
        formula.add("group", f"IF({risk} <= {low}, {first}, IF({risk} <= {high}, {second}, {third}))")
        formula.results |= {"predicted": "risk", "risk_group": "group"}
        competing = ""
        if self.has_competing:
            competing = formula.add("competing_risk", margins[1], "the same for the competing events")
        self.add_chances(formula, self.times, risk, competing)

    def sections(self) -> list[Section]:
        title = "Cause-specific hazard ratios" if self.has_competing else "Hazard ratios"
        return ratio_sections(title, "hazard_ratios", self.hazard_ratios)

    def require_width(self, width: int) -> None:
        super().require_width(width)
        self.require_shapes(cuts=(2,), times=(self.times.size,))
        if self.cuts[1] < self.cuts[0]:
            raise ValueError("cuts must not fall")
        for hazards in (self, *self.cohorts.values()):
            hazards.require_sound()

    def _predictions(self, outputs: np.ndarray, index: pd.Index, **common: Any) -> SurvivalPredictions:
        groups = np.array([*RISK_GROUPS, None])[np.nan_to_num(outputs[:, GROUP], nan=-1).astype(int)]
        risks = outputs[:, [RISK, COMPETING_RISK]]
        incidence = pd.DataFrame(index=index)
        if self.has_competing:
            incidence = pd.DataFrame(self.incidence_at(self.times, risks), index, self.times)
        return SurvivalPredictions(
            pd.Series(outputs[:, RISK], index, name="predicted"),
            pd.DataFrame(index=index),
            risk_group=pd.Series(groups, index, object, "risk_group"),
            survival=pd.DataFrame(self.survival_at(self.times, risks), index, self.times),
            incidence=incidence,
            **common,
        )


def _cuts(risk: np.ndarray) -> np.ndarray:
    """Between the thirds. Tied scores, as of one mutation's carriers, stay in the third of their middle."""
    distinct, counts = np.unique(risk.round(12), return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(risk)
    gaps = np.concatenate([distinct[:1] - 1, (distinct[:-1] + distinct[1:]) / 2, distinct[-1:] + 1])
    return gaps[np.searchsorted(middles, [1 / 3, 2 / 3])]
