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
_OPTIONAL = ("entry", "competing")
# A horizon comes after this share of the events, and while this share of the samples is still followed.
_LEAST_SHARE = 0.15
# {a follow-up this long or longer: its round times}, as if it were in days, months or years.
_ROUND_TIMES = {240: (90, 180, 365, 730, 1095, 1825, 3650), 18: (6, 12, 24, 36, 60, 120), 0: (1, 2, 3, 5, 10)}


@dataclass(frozen=True, order=True)
class FollowUp:
    """One sample's outcome, as `Dataset.y` holds it: the time of its event, or else of its last contact.

    Attributes:
        entry: When it came under observation, on the scale of `time`.
        competing: Whether another event, which rules out this one, ended it. None if the study has no such.
    """

    event: bool
    time: float
    entry: float = 0.0
    competing: bool | None = None

    def __repr__(self) -> str:
        """A panel's hash of its training table covers this."""
        entry = f", entry={self.entry}" if self.entry else ""
        competing = ", competing=True" if self.competing else ""
        return f"FollowUp(event={self.event}, time={self.time}{entry}{competing})"


@dataclass(frozen=True, eq=False)
class Survival(Target):
    """Right-censored times. Its strata are the early and the late events, and the same of the censored.

    Attributes:
        time: When the event happened, or else when the sample was last known to be free of it.
        event: Whether it happened.
        horizons: Round times within the follow-up, for chances of survival. A subset keeps them.
        entry: When each sample came under observation, if some did after time 0.
        competing: Whether a competing event ended its follow-up, if the study has such.
        cohorts: Each sample's cohort, if there are several. Each has its own baseline hazard.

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
    entry: np.ndarray | None = None
    competing: np.ndarray | None = None
    cohorts: np.ndarray | None = None

    @classmethod
    def of(cls, y: pd.Series, cohorts: pd.Series | None = None) -> Self:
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
        entry = np.array([each.entry for each in y], float)
        if (wrong := (entry != 0) & ~(entry < time)).any():
            raise InputError(
                f"A sample must enter before its time; got {y[wrong].iloc[0]}. Drop such samples."
            )
        is_late = bool((entry > 0).any())
        competing = [each.competing for each in y]
        return cls(
            time.astype(float),
            event,
            _quartiles(time[event]) if is_late else _horizons(time, event),
            entry if is_late else None,
            None if None in competing else np.array(competing),
            None if cohorts is None or cohorts.nunique() == 1 else cohorts.map(str).to_numpy(str),
        )

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        return self.time

    def take(self, rows: np.ndarray) -> Self:
        by_sample = {name: getattr(self, name) for name in ("time", "event", "entry", "competing", "cohorts")}
        return replace(self, **{name: part[rows] for name, part in by_sample.items() if part is not None})

    def pooled(self) -> Self:
        """With one baseline hazard for all cohorts."""
        return self if self.cohorts is None else replace(self, cohorts=None)

    @property
    def causes(self) -> list[Self]:
        """Itself, and then the target of the competing events if there are such. Each censors the other."""
        if self.competing is None:
            return [self]
        return [self, replace(self, event=self.competing, competing=self.event)]

    @property
    def has_ended(self) -> np.ndarray:
        """Which samples had an event of any kind."""
        return self.event if self.competing is None else self.event | self.competing

    @property
    def at_risk_after(self) -> np.ndarray:
        """Each sample's entry, or -1 for one followed from time 0, at which it can have its event."""
        return np.full(len(self), -1.0) if self.entry is None else np.where(self.entry > 0, self.entry, -1.0)

    @functools.cached_property
    def strata(self) -> np.ndarray:
        medians = pd.Series(self.time).groupby(self.event).transform("median").to_numpy()
        return np.unique(2 * ~self.event + (self.time > medians), return_inverse=True)[1]

    @functools.cached_property
    def likelihood(self) -> RiskSets:
        """Cohorts are laid end to end in time, so that no risk set holds two of them."""
        starts = 0.0
        if self.cohorts is not None:
            starts = np.unique(self.cohorts, return_inverse=True)[1] * (self.time.max() + 2)
        return RiskSets(starts + self.time, self.event, starts + self.at_risk_after)

    @functools.cached_property
    def design(self) -> np.ndarray:
        """The null model's martingale residual: each sample's event, less what its time at risk foretold."""
        return self.likelihood.residuals(np.zeros(len(self)))[:, None]

    @property
    def counts(self) -> dict[str, int]:
        counts = {"event": int(self.event.sum())}
        if self.competing is not None:
            counts["competing event"] = int(self.competing.sum())
        return counts | {"censored": int((~self.has_ended).sum())}

    @property
    def outcomes(self) -> np.ndarray:
        columns = {"event": self.event, "time": self.time} | self._optional_columns
        return np.array(
            list(zip(*columns.values(), strict=True)),
            [(name, column.dtype) for name, column in columns.items()],
        )

    @property
    def facets(self) -> list[np.ndarray]:
        ends = [] if self.competing is None else [self.competing.astype(int), self.has_ended.astype(int)]
        return [self.time, *ends, (~self.event).astype(int)]

    def outcome_in_words(self, row: int) -> str:
        what = "competing event" if self.has_ended[row] else "censored"
        return f"{'event' if self.event[row] else what} at {self.time[row]:.4g}"

    def as_series(self, index: pd.Index) -> pd.Series:
        return follow_ups(self.time, self.event, index, **self._optional_columns)

    def as_columns(self) -> dict[str, np.ndarray]:
        columns = {"time": self.time, "event": self.event} | self._optional_columns
        return {name: column * 1 for name, column in columns.items()}

    def describe(self) -> str:
        events = counted(self.event.sum(), "event")
        if self.competing is not None:
            events += f", {counted(self.competing.sum(), 'competing event')}"
        entry = "" if self.entry is None else f" and entry from {self.entry.min():g} to {self.entry.max():g}"
        return (
            f"The target is survival: {events} and {(~self.has_ended).sum():,} censored, with times from "
            f"{self.time.min():g} to {self.time.max():g}{entry}."
        )

    @property
    def _optional_columns(self) -> dict[str, Any]:
        return {name: part for name in _OPTIONAL if (part := getattr(self, name)) is not None}


def follow_ups(
    time: Any,
    event: Any,
    index: pd.Index | None = None,
    name: Any = None,
    entry: Any = None,
    competing: Any = None,
) -> pd.Series:
    """A `FollowUp` for each sample."""
    columns = [
        np.asarray(event, bool),
        np.asarray(time, float),
        np.zeros(len(time)) if entry is None else np.asarray(entry, float),
        np.full(len(time), None) if competing is None else np.asarray(competing, bool),
    ]
    return pd.Series(list(map(FollowUp, *(column.tolist() for column in columns))), index, object, name)


def holds_follow_ups(y: pd.Series) -> bool:
    return y.dtype == object and len(y) > 0 and all(isinstance(cell, FollowUp) for cell in y)


def from_records(y: Any) -> Any:
    """A record array of a status and a time, or a frame of the two, as follow-ups. Other `y` stay as given.

    The status is the boolean field, as in scikit-survival, or else the one of 0s and 1s. Beside
    those two, fields called `entry` and `competing` are those of a `FollowUp`.
    """
    is_records = isinstance(y, np.ndarray) and y.dtype.names is not None and y.ndim == 1
    if not is_records and not (isinstance(y, pd.DataFrame) and 2 <= y.shape[1] <= 2 + len(_OPTIONAL)):
        return y
    frame = pd.DataFrame(y).infer_objects()
    if missing := frame.isna().any(axis=1).sum():
        raise InputError(f"y is missing (NaN) for {missing} of {len(frame)} samples. Drop those samples.")
    optional = {name: frame.pop(name) for name in _OPTIONAL if name in frame and frame.shape[1] > 2}
    numeric = [column for _, column in frame.items() if column.dtype.kind in "biuf"]
    statuses = [column for column in numeric if column.dtype.kind == "b"]
    statuses = statuses or [column for column in numeric if column.isin([0, 1]).all()]
    times = [column for column in numeric if not any(column is status for status in statuses)]
    if frame.shape[1] != 2 or len(statuses) != 1 or len(times) != 1:
        raise InputError(
            f"y has the columns {few(frame.columns)}. It must hold one label for each sample or, for "
            "survival, a time and a status that is True (or 1) for an event and False (or 0) otherwise."
        )
    read = follow_ups(times[0], statuses[0], frame.index, times[0].name, **optional)
    return read.to_numpy() if is_records else read  # Records have no ids to be paired by.


def _quartiles(event_times: np.ndarray) -> tuple[float, ...]:
    """Rounded, for a scale such as age, on which no time is a usual one."""
    rounded = (float(f"{time:.2g}") for time in np.quantile(event_times, [0.25, 0.5, 0.75]))
    return tuple(sorted({min(time, float(event_times.max())) for time in rounded}))


def _horizons(time: np.ndarray, event: np.ndarray) -> tuple[float, ...]:
    """Up to three round times, from when some events have happened to when few are still followed."""
    first, last = np.quantile(time[event], _LEAST_SHARE), np.quantile(time, 1 - _LEAST_SHARE, method="lower")
    candidates = next(times for least, times in _ROUND_TIMES.items() if last >= least)
    within = [float(each) for each in candidates if first <= each <= last] or [float(last)]
    return tuple(sorted({within[0], within[len(within) // 2], within[-1]}))
