"""From risk scores to the chances of survival and of the event."""

from typing import Literal, Self

import numpy as np
from pydantic import Field

from kofn.runtime.parts import Array, Part
from kofn.targets.formula import Formula, number
from kofn.targets.survival.target import Survival

_HIGHEST_RISK = 500  # Its exponential is finite.


class BaselineHazards(Part):
    """Cumulative hazards at a risk score of 0, which step at each time of an event.

    Attributes:
        follow_up: The longest time in training.
        competing_times, competing_hazard: The same for competing events, if the study had such.
    """

    event_times: Array
    baseline_hazard: Array
    follow_up: float = Field(ge=0)
    competing_times: Array | None = None
    competing_hazard: Array | None = None

    @classmethod
    def estimate(cls, risks: np.ndarray, target: Survival) -> Self:
        """`risks` is samples x `target.causes`."""
        own, *others = (cause.likelihood for cause in target.pooled().causes)
        competing = {}
        for other in others:
            competing["competing_times"] = other.times
            competing["competing_hazard"] = other.cumulative_hazard(risks[:, 1])
        return cls(
            event_times=own.times,
            baseline_hazard=own.cumulative_hazard(risks[:, 0]),
            follow_up=float(target.time.max()),
            **competing,
        )

    @property
    def has_competing(self) -> bool:
        return self.competing_times is not None

    def survival_at(self, times: np.ndarray, risks: np.ndarray) -> np.ndarray:
        """Samples x times: the chance of no event of any kind. `risks` has a column for each of the two."""
        hazards = np.array([self._hazard_at(times), self._competing_at(times, "right")])
        return np.exp(-(np.exp(risks.clip(max=_HIGHEST_RISK))[:, :, None] * hazards).sum(axis=1))

    def incidence_at(self, times: np.ndarray, risks: np.ndarray) -> np.ndarray:
        """Samples x times: the chance of the event, before any competing one (Benichou and Gail 1990)."""
        if not self.has_competing:
            return 1 - self.survival_at(times, risks)
        own, other = np.exp(risks.clip(max=_HIGHEST_RISK)).T
        incidence = np.outer(0 * own, times)  # It is NaN for a sample without a score.
        for time, before, competing, step in self._steps(times):
            chance = np.exp(-before * own - competing * other) * -np.expm1(-step * own)
            incidence[:, times >= time] += chance[:, None]
        return incidence

    def add_chances(self, formula: Formula, times: np.ndarray, risk: str, competing_risk: str = "") -> None:
        """Add the steps that `survival_at` and `incidence_at` take."""

        def spared(hazard: float, competing: float) -> str:
            other = f" - {number(competing)} * EXP({competing_risk})" if self.has_competing else ""
            return f"EXP(-{number(hazard)} * EXP({risk}){other})"

        hazards = zip(times, self._hazard_at(times), self._competing_at(times, "right"), strict=True)
        for place, (time, hazard, competing) in enumerate(hazards, 1):
            formula.add(
                f"survival_{place}", spared(hazard, competing), f"the chance of no event up to {time:g}"
            )
            formula.results[f"survival({time:g})"] = f"survival_{place}"
        if not self.has_competing:
            return
        for place, (time, before, competing, step) in enumerate(self._steps(times), 1):
            chance = f"{spared(before, competing)} * (1 - EXP(-{number(step)} * EXP({risk})))"
            formula.add(f"step_{place}", chance, f"the chance of the event at {time:g}", "step")
        for place, time in enumerate(times, 1):
            n_steps = np.searchsorted(self.event_times, time, "right")
            total = f"SUM({{step_1}}:{{step_{n_steps}}})" if n_steps else "0"
            formula.add(f"incidence_{place}", total, f"the chance of the event up to {time:g}")
            formula.results[f"incidence({time:g})"] = f"incidence_{place}"

    def require_sound(self) -> None:
        for times, hazard in (
            (self.event_times, self.baseline_hazard),
            (self.competing_times, self.competing_hazard),
        ):
            if times is None and hazard is None:
                continue
            if times is None or hazard is None or not times.shape == hazard.shape == (times.size,):
                raise ValueError("a baseline hazard must have a value for each of its times")
            if (np.diff(times) < 0).any() or (np.diff(hazard, prepend=0) < 0).any():
                raise ValueError("a baseline hazard and its times must not fall")

    def _steps(self, times: np.ndarray) -> np.ndarray:
        """For each time of an event up to the last of `times`: it, both hazards before it, and the step."""
        step = np.diff(self.baseline_hazard, prepend=0)
        competing = self._competing_at(self.event_times, "left")
        steps = np.column_stack([self.event_times, self.baseline_hazard - step, competing, step])
        return steps[self.event_times <= times.max(initial=0)]

    def _hazard_at(self, times: np.ndarray) -> np.ndarray:
        return np.append(0, self.baseline_hazard)[np.searchsorted(self.event_times, times, "right")]

    def _competing_at(self, times: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        if self.competing_times is None or self.competing_hazard is None:
            return np.zeros(len(times))
        return np.append(0, self.competing_hazard)[np.searchsorted(self.competing_times, times, side)]
