"""A target that is the time to an event, which some samples were not followed long enough to reach."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.wording import counted, few, option
from kofn.targets.survival.risk_sets import RiskSets
from kofn.targets.target import Target

FEWEST_EVENTS = 2
# A horizon comes after this share of the events, and while this share of the samples is still followed.
_LEAST_SHARE = 0.15
# {a follow-up this long or longer: its round times}, as if it were in days, months or years.
_ROUND_TIMES = {240: (90, 180, 365, 730, 1095, 1825, 3650), 18: (6, 12, 24, 36, 60, 120), 0: (1, 2, 3, 5, 10)}


@dataclass(frozen=True, order=True)
class FollowUp:
    """One sample's outcome, as `Dataset.y` holds it: the time of its event, or else of its last contact."""

    event: bool
    time: float


@dataclass(frozen=True, eq=False)
class Survival(Target):
    """Right-censored times. Its strata are the early and the late events, and the same of the censored.

    Attributes:
        time: When the event happened, or else when the sample was last known to be free of it.
        event: Whether it happened.
        horizons: Round times within the follow-up, for chances of survival. A subset keeps them.

    Example:
        >>> target = Survival.of(follow_ups([5, 8, 9], [True, False, True]))
        >>> target.counts, target.design.round(2).ravel().tolist()
        ({'event': 2, 'censored': 1}, [0.67, -0.33, -0.33])
    """

    kind = "survival"
    is_censored = True
    ends = ("low risk", "high risk")

    time: np.ndarray
    event: np.ndarray
    horizons: tuple[float, ...] = ()

    @classmethod
    def of(cls, y: pd.Series) -> Self:
        if not holds_follow_ups(y):
            raise InputError(
                f"Survival needs a time and a status for each sample; got values such as {few(y, 1)}. Name "
                f"the status with {option('event')}, or give a record array of (event, time)."
            )
        time, event = np.array([each.time for each in y]), np.array([each.event for each in y])
        if (wrong := ~np.isfinite(time) | (time < 0)).any():
            raise InputError(
                f"Times must be finite and not negative; got {few(time[wrong], 1)}. Drop such samples."
            )
        if event.sum() < FEWEST_EVENTS or not (time[event].min() < time).any():
            raise InputError(
                f"Survival needs {FEWEST_EVENTS} events or more, in each training set too, and samples that "
                f"were followed beyond one; {len(time):,} samples have {counted(event.sum(), 'event')}."
            )
        return cls(time.astype(float), event, _horizons(time, event))

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        return self.time

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

    @functools.cached_property
    def strata(self) -> np.ndarray:
        medians = pd.Series(self.time).groupby(self.event).transform("median").to_numpy()
        return np.unique(2 * ~self.event + (self.time > medians), return_inverse=True)[1]

    @functools.cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.time, self.event)

    @functools.cached_property
    def design(self) -> np.ndarray:
        """The null model's martingale residual: each sample's event, less what its time at risk foretold."""
        return self.risk_sets.residuals(np.zeros(len(self)))[:, None]

    @property
    def counts(self) -> dict[str, int]:
        return {"event": int(self.event.sum()), "censored": int((~self.event).sum())}

    @property
    def outcomes(self) -> np.ndarray:
        return np.array(list(zip(self.event, self.time, strict=True)), [("event", bool), ("time", float)])

    @property
    def facets(self) -> list[np.ndarray]:
        return [self.time, (~self.event).astype(int)]

    def outcome_in_words(self, row: int) -> str:
        return f"{'event' if self.event[row] else 'censored'} at {self.time[row]:.4g}"

    def as_series(self, index: pd.Index) -> pd.Series:
        return follow_ups(self.time, self.event, index)

    def as_columns(self) -> dict[str, np.ndarray]:
        return {"time": self.time, "event": self.event.astype(int)}

    def describe(self) -> str:
        return (
            f"The target is survival: {counted(self.event.sum(), 'event')} and {(~self.event).sum():,} "
            f"censored, with times from {self.time.min():g} to {self.time.max():g}."
        )


def follow_ups(time: Any, event: Any, index: pd.Index | None = None, name: Any = None) -> pd.Series:
    """A `FollowUp` for each sample."""
    pairs = map(FollowUp, np.asarray(event, bool).tolist(), np.asarray(time, float).tolist())
    return pd.Series(list(pairs), index, object, name)


def holds_follow_ups(y: pd.Series) -> bool:
    return y.dtype == object and len(y) > 0 and all(isinstance(cell, FollowUp) for cell in y)


def from_records(y: Any) -> Any:
    """A record array of a status and a time, or a frame of the two, as follow-ups. Other `y` stay as given.

    The status is the boolean field, as in scikit-survival, or else the one of 0s and 1s.
    """
    is_records = isinstance(y, np.ndarray) and y.dtype.names is not None and y.ndim == 1
    if not is_records and not (isinstance(y, pd.DataFrame) and y.shape[1] == 2):
        return y
    frame = pd.DataFrame(y).infer_objects()
    if missing := frame.isna().any(axis=1).sum():
        raise InputError(f"y is missing (NaN) for {missing} of {len(frame)} samples. Drop those samples.")
    numeric = [column for _, column in frame.items() if column.dtype.kind in "biuf"]
    statuses = [column for column in numeric if column.dtype.kind == "b"]
    statuses = statuses or [column for column in numeric if column.isin([0, 1]).all()]
    times = [column for column in numeric if not any(column is status for status in statuses)]
    if frame.shape[1] != 2 or len(statuses) != 1 or len(times) != 1:
        raise InputError(
            f"y has the columns {few(frame.columns)}. It must hold one label for each sample or, for "
            "survival, a time and a status that is True (or 1) for an event and False (or 0) otherwise."
        )
    read = follow_ups(times[0], statuses[0], frame.index, times[0].name)
    return read.to_numpy() if is_records else read  # Records have no ids to be paired by.


def _horizons(time: np.ndarray, event: np.ndarray) -> tuple[float, ...]:
    """Up to three round times, from when some events have happened to when few are still followed."""
    first, last = np.quantile(time[event], _LEAST_SHARE), np.quantile(time, 1 - _LEAST_SHARE, method="lower")
    candidates = next(times for least, times in _ROUND_TIMES.items() if last >= least)
    within = [float(each) for each in candidates if first <= each <= last] or [float(last)]
    return tuple(sorted({within[0], within[len(within) // 2], within[-1]}))
