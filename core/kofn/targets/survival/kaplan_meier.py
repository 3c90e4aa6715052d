"""Kaplan and Meier's estimate of survival."""

from dataclasses import dataclass

import numpy as np

from kofn.targets.scorer import Z_95
from kofn.targets.survival.target import Survival


@dataclass(frozen=True)
class SurvivalCurve:
    """Steps from time 0, with a 95% band from Greenwood's variance on the log-log scale."""

    times: np.ndarray
    survival: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def step_at(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.times, times, "right") - 1

    @property
    def median(self) -> float | None:
        """None if over half are still free of the event when follow-up ends."""
        reached = self.times[self.survival <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else None


def kaplan_meier(target: Survival) -> SurvivalCurve:
    times, events = np.unique(target.time[target.event], return_counts=True)
    followed = at_risk(target, times)
    survival = np.cumprod(1 - events / followed)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.sqrt(np.cumsum(events / (followed * (followed - events)))) / -np.log(survival)
        low, high = np.nan_to_num(survival ** np.exp(np.outer([Z_95, -Z_95], errors)))
    return SurvivalCurve(np.append(0, times), *(np.append(1, each) for each in (survival, low, high)))


def at_risk(target: Survival, times: np.ndarray) -> np.ndarray:
    """How many samples are followed to each of these times, or beyond."""
    return len(target) - np.searchsorted(np.sort(target.time), times)
