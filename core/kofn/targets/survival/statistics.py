"""Hazard ratios, and what else a report tells of survival."""

from typing import ClassVar

import numpy as np

from kofn.targets.statistics import UNPENALISED, Association, Risks, Statistics
from kofn.targets.survival.hazard_ratios import CoxEstimates
from kofn.targets.survival.kaplan_meier import kaplan_meier
from kofn.targets.survival.predictor import FIT, RISK, Cox


class SurvivalStatistics(Statistics):
    effect: ClassVar[str] = "hazard ratio"
    is_ratio: ClassVar[bool] = True
    model: ClassVar[str] = "Cox regression"

    def association(self, inputs: np.ndarray) -> Association:
        fitted = CoxEstimates(inputs, self.target)
        directions = ("lower in high risk", "higher in high risk")
        return Association(fitted.coefficients[0], fitted.errors[0], fitted.influence[:, 0], directions)

    def outcome_groups(self) -> dict[str, np.ndarray]:
        return {"event": self.target.event, "no event": ~self.target.event}

    def events(self) -> tuple[int, str]:
        return int(self.target.event.sum()), "events"

    def risks(self, predictor: Cox, outputs: np.ndarray, recalibrate: bool = False) -> Risks | None:
        """Of the event by the middle one of the predictor's times that these samples were followed to."""
        reached = np.flatnonzero(predictor.times <= self.target.time.max())
        if not len(reached):
            return None
        place = reached[len(reached) // 2]
        time = predictor.times[place]
        stated = 1 - outputs[:, FIT + 1 + place]
        if recalibrate:
            inputs = UNPENALISED * outputs[:, [RISK]]
            refitted = predictor.fit("cox", inputs, self.target).at_times([time])
            stated = 1 - refitted.outputs(refitted.margins(inputs))[:, FIT + 1]

        def shares(is_treated: np.ndarray) -> tuple[float, float]:
            curve = kaplan_meier(self.target.take(np.flatnonzero(is_treated)))
            survival = curve.survival[curve.step_at(time)]
            return is_treated.mean() * (1 - survival), is_treated.mean() * survival

        return Risks(f"the event by time {time:g}", stated, shares)
