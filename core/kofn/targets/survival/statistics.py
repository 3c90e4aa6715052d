"""Hazard ratios, and what else a report tells of survival."""

from typing import ClassVar

import numpy as np

from kofn.targets.statistics import Association, Statistics
from kofn.targets.survival.hazard_ratios import CoxEstimates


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
