"""Kaplan and Meier's estimate of survival, and Aalen and Johansen's where events compete."""

import math
from dataclasses import dataclass

import numpy as np

from kofn.targets.scorer import Z_95
from kofn.targets.survival.target import Survival


@dataclass(frozen=True)
class SurvivalCurve:
    """Steps from time 0, with a 95% band on the log-log scale."""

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
    """The share that has not had the event: 1 less its cumulative incidence.

    The variance is the delta method's (Marubini and Valsecchi 1995), which without competing events is
    Greenwood's.
    """
    times, places, ended = np.unique(target.time[target.has_ended], return_inverse=True, return_counts=True)
    events = np.bincount(places, target.event[target.has_ended], len(times))
    followed = at_risk(target, times).astype(float)
    untouched = np.append(1, np.cumprod(1 - ended / followed))
    each = untouched[:-1] / followed  # The share of the population that one sample at risk stands for.
    survival = (untouched[1:] + np.cumsum(each * (ended - events))).clip(max=1)

    def since(weights: np.ndarray, power: int) -> np.ndarray:
        """At each time, the sum over the earlier ones of their weight times the fall since, to a power."""
        terms = (
            math.comb(power, own) * (-survival) ** own * np.cumsum(weights * survival ** (power - own))
            for own in range(power + 1)
        )
        return sum(terms, np.zeros(len(times)))

    variances = (
        since(np.where(ended < followed, ended / (followed * (followed - ended).clip(min=1)), 0), 2)
        - 2 * since(each * events / followed, 1)
        + np.cumsum(each**2 * events * (followed - events) / followed)
    )
    with np.errstate(all="ignore"):
        errors = np.sqrt(variances.clip(min=0)) / (survival * -np.log(survival))
        low, high = survival ** np.exp(np.outer([Z_95, -Z_95], np.nan_to_num(errors)))
    return SurvivalCurve(np.append(0, times), *(np.append(1, part) for part in (survival, low, high)))


def at_risk(target: Survival, times: np.ndarray) -> np.ndarray:
    """How many samples have entered before each of these times, and are followed to it or beyond."""
    return np.searchsorted(np.sort(target.at_risk_after), times) - np.searchsorted(
        np.sort(target.time), times
    )
