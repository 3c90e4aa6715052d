"""Hazard ratios, and what else a report tells of survival."""

from typing import ClassVar

import numpy as np

from kofn.targets.ratios import association_in
from kofn.targets.statistics import UNPENALISED, Association, Risks, Statistics
from kofn.targets.survival.kaplan_meier import kaplan_meier
from kofn.targets.survival.predictor import COMPETING_RISK, RISK, Cox


class SurvivalStatistics(Statistics):
    effect: ClassVar[str] = "hazard ratio"
    is_ratio: ClassVar[bool] = True
    model: ClassVar[str] = "Cox regression"

    def association(self, inputs: np.ndarray) -> Association:
        return association_in(self.target.likelihood, inputs, ("lower in high risk", "higher in high risk"))

    def outcome_groups(self) -> dict[str, np.ndarray]:
        target = self.target
        competing = {} if target.competing is None else {"competing event": target.competing}
        return {"event": target.event, **competing, "no event": ~target.has_ended}

    @property
    def remark(self) -> str:
        return "" if self.target.competing is None else "Hazard ratios are cause-specific."

    def events(self) -> tuple[int, str]:
        return int(self.target.event.sum()), "events"

    def risks(self, predictor: Cox, outputs: np.ndarray, recalibrate: bool = False) -> Risks | None:
        """Of the event by the middle one of the predictor's times that these samples were followed to."""
        reached = np.flatnonzero(predictor.times <= self.target.time.max())
        if not len(reached):
            return None
        time = predictor.times[reached[len(reached) // 2]]
        if recalibrate:
            inputs = UNPENALISED * outputs[:, [RISK, COMPETING_RISK][: len(predictor.margin_names)]]
            predictor = predictor.fit("cox", inputs, self.target.pooled())
            outputs = predictor.outputs(predictor.margins(inputs))
        stated = predictor.incidence_at(np.array([time]), outputs[:, [RISK, COMPETING_RISK]])[:, 0]

        def shares(is_treated: np.ndarray) -> tuple[float, float]:
            curve = kaplan_meier(self.target.take(np.flatnonzero(is_treated)))
            survival = curve.survival[curve.step_at(time)]
            return is_treated.mean() * (1 - survival), is_treated.mean() * survival

        return Risks(f"the event by time {time:g}", stated, shares)
