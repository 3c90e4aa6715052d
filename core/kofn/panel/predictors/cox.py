"""Cox's proportional hazards model, with a ridge penalty."""

import zlib
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from kofn.errors import InputError
from kofn.panel.encoding import Encoding
from kofn.panel.predictions import Predictions
from kofn.panel.predictors.hazard_ratios import Effect, effects_of
from kofn.panel.predictors.partial_likelihood import fit_cox
from kofn.panel.predictors.predictor import ModelKind, Predictor
from kofn.runtime.parts import Array
from kofn.runtime.wording import option
from kofn.targets.classes import Classes
from kofn.targets.survival import Survival

RISK_GROUPS = ("low", "middle", "high")
# The columns of `Cox.predict`. The chances of surviving to each of `times` follow them.
RISK, GROUP, FIT = range(3)

# A panel is fitted to the samples that chose it, which flatter it, so its few columns are shrunk harder.
_PANEL_PENALTY = 9
_MOST_PANEL_PENALTY = 200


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
        cohorts: np.ndarray | None = None,
    ) -> Self:
        effects = effects_of(encoding, values, self.weights[0], target, groups, cohorts)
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

    def predict(self, inputs: Any) -> np.ndarray:
        """A risk score means something only beside others of the same fit, so each row names its fit."""
        risk = self.margins(inputs)[:, 0]
        fit = zlib.crc32(self.weights.tobytes() + self.baseline_hazard.tobytes())
        survival = np.exp(-np.outer(np.exp(risk.clip(max=500)), self.hazard_at(self.times)))
        return np.column_stack([risk, np.searchsorted(self.cuts, risk), np.full(len(risk), fit), survival])

    def as_target(self, outputs: np.ndarray) -> Classes:
        return Classes(outputs[:, GROUP].astype(int), list(RISK_GROUPS))

    def predictions(
        self, outputs: np.ndarray, index: pd.Index, remarks: Any = "", notes: Any = ()
    ) -> SurvivalPredictions:
        groups = np.array([*RISK_GROUPS, None])[np.nan_to_num(outputs[:, GROUP], nan=-1).astype(int)]
        return SurvivalPredictions(
            **vars(super().predictions(outputs, index, remarks, notes)),
            risk_group=pd.Series(groups, index, object, "risk_group"),
            survival=pd.DataFrame(outputs[:, FIT + 1 :], index, self.times),
        )

    def require_width(self, width: int) -> None:
        super().require_width(width)
        steps = (self.event_times.size,)
        self.require_shapes(event_times=steps, baseline_hazard=steps, cuts=(2,), times=(self.times.size,))
        rising = (self.event_times, np.append(0, self.baseline_hazard), self.cuts)
        if any((np.diff(values) < 0).any() for values in rising):
            raise ValueError("event_times, baseline_hazard and cuts must not fall")

    def _read(self, outputs: np.ndarray, index: pd.Index) -> tuple[pd.Series, pd.DataFrame]:
        return pd.Series(outputs[:, RISK], index), pd.DataFrame(index=index)


def _cuts(risk: np.ndarray) -> np.ndarray:
    """Between the thirds. Tied scores, as of one mutation's carriers, stay in the third of their middle."""
    distinct, counts = np.unique(risk.round(12), return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(risk)
    gaps = np.concatenate([distinct[:1] - 1, (distinct[:-1] + distinct[1:]) / 2, distinct[-1:] + 1])
    return gaps[np.searchsorted(middles, [1 / 3, 2 / 3])]
