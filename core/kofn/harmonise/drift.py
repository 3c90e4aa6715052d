"""How another cohort's scale differs from the training cohort's, once its own mix of patients is allowed for.

A screening cohort, or an older one, differs only along the features that follow the target. That is biology,
and aligning it away would undo the very differences that the panel reads.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kofn.harmonise.scale import Profile, TrainingScale, moments

# Differences within this many standard deviations cost less than mending them does.
_TOLERANCE = 0.2
# Chance passes this in one feature of 16,000.
_STANDARD_ERRORS = 4
# Where a larger share of the features differ on their own, the platform has changed.
_MOST_DIFFERING = 0.2
# Fewer features cannot tell an offset that they share from another mix of classes.
_FEWEST_FOR_OFFSET = 15


@dataclass(frozen=True)
class Drift:
    """The cohort's values are `offset` + `slope` x those of training samples mixed in these `shares`."""

    shares: np.ndarray
    n_training: int
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(
        cls, scale: TrainingScale, n_training: int, logs: pd.DataFrame, is_ordered: bool
    ) -> "Drift | None":
        """From the panel's features and its controls. None if they differ each in its own way.

        Args:
            logs: The cohort, preprocessed as the training samples were.
            is_ordered: Whether the strata are ranges of a number, beyond which a cohort may lie.
        """
        known, seen = _compared(scale, logs)
        unchanged = cls(scale.profile.shares, n_training)
        if not len(known.spreads):
            return unchanged
        drift = unchanged._fitted(known, seen, 1.0, is_ordered, has_offset=False)
        if len(known.spreads) >= _FEWEST_FOR_OFFSET:
            slope = float(np.median(seen.spreads / known.spreads))
            linear = unchanged._fitted(known, seen, slope, is_ordered, has_offset=True)
            moved = np.median(abs(linear.undone(seen.means[0]) - seen.means[0]) / known.spreads)
            error = np.sqrt(1 / n_training + 1 / len(logs))
            if max(moved, abs(np.log(slope))) >= max(_TOLERANCE / 2, 1.5 * error):
                drift = linear
        shifts, errors = drift._shifts(known, seen, len(logs))
        is_near = np.median(abs(shifts) / np.hypot(errors, _TOLERANCE)) < 1
        is_alike = drift._differ(known, seen, len(logs)).mean() <= _MOST_DIFFERING
        return drift if is_near and is_alike else None

    @property
    def is_none(self) -> bool:
        return (self.slope, self.offset) == (1, 0)

    def undone(self, values: np.ndarray) -> np.ndarray:
        return (values - self.offset) / self.slope

    def leaves_different(self, profile: Profile, values: np.ndarray) -> np.ndarray:
        """Which columns differ from training in a way of their own, as after a change of one assay."""
        known = _Moments.of_strata(profile)
        seen = _Moments.of_cohort(values)
        usable = ~np.array(profile.coded) & (known.spreads > 0) & (seen.spreads > 0)
        differs = np.zeros(len(usable), bool)
        differs[usable] = self._differ(known.take(usable), seen.take(usable), len(values))
        return differs

    def _fitted(
        self, known: "_Moments", seen: "_Moments", slope: float, is_ordered: bool, has_offset: bool
    ) -> "Drift":
        from scipy.optimize import lsq_linear

        centre = known.shares @ known.means
        effects = (known.means - centre) / known.spreads
        # Thousands of features that differ by chance alone would hold the mix at the training one.
        by_chance = (len(known.shares) + 2 * np.log(effects.shape[1]) + 4) / self.n_training
        effects[:, known.shares @ effects**2 < by_chance] = 0
        count = len(effects)
        columns = [*effects, *([1 / known.spreads] if has_offset else [])]
        # The changes of the shares add up to zero, and are small where nothing speaks for them.
        priors = np.vstack([np.full(count, 100.0), 0.05 * np.eye(count)])
        design = np.vstack([np.column_stack(columns), np.pad(priors, [(0, 0), (0, int(has_offset))])])
        wanted = np.r_[(seen.means[0] / slope - centre) / known.spreads, np.zeros(len(priors))]
        lowest = np.r_[-known.shares - int(is_ordered), [-np.inf] if has_offset else []]
        weights = np.ones(len(wanted))
        for _ in range(4):  # A feature that has changed on its own must not move the fit.
            found = lsq_linear(design * weights[:, None], wanted * weights, (lowest, np.inf), "bvls").x
            weights[: len(centre)] = 1 / np.hypot(1, (design @ found - wanted)[: len(centre)] / _TOLERANCE)
        offset = float(found[-1]) * slope if has_offset else 0.0
        return Drift(known.shares + found[:count], self.n_training, slope, offset)

    def _shifts(self, known: "_Moments", seen: "_Moments", n_seen: int) -> tuple[np.ndarray, float]:
        """Each mean's distance from what the mix explains, and its standard error, in standard deviations."""
        shifts = (self.undone(seen.means[0]) - self.shares @ known.means) / known.spreads
        return shifts, np.sqrt(1 / n_seen + np.sum(self.shares**2 / known.shares) / self.n_training)

    def _differ(self, known: "_Moments", seen: "_Moments", n_seen: int) -> np.ndarray:
        shifts, error = self._shifts(known, seen, n_seen)
        margin = np.exp(_TOLERANCE + _STANDARD_ERRORS * error / np.sqrt(2))
        spreads = seen.spreads / self.slope
        widest = np.hypot(known.within.max(axis=0), np.ptp(known.means, axis=0) / 2)
        is_spread_alike = (spreads < widest * margin) & (spreads * margin > known.within.min(axis=0))
        return (abs(shifts) > np.hypot(_TOLERANCE, _STANDARD_ERRORS * error)) | ~is_spread_alike


@dataclass(frozen=True)
class _Moments:
    """Strata x columns of means and standard deviations, from quantiles so that outliers count little."""

    means: np.ndarray
    within: np.ndarray
    shares: np.ndarray

    @classmethod
    def of_strata(cls, profile: Profile) -> "_Moments":
        return cls(profile.quantiles.mean(axis=1), profile.quantiles.std(axis=1), profile.shares)

    @classmethod
    def of_cohort(cls, values: np.ndarray) -> "_Moments":
        means, spreads, _ = moments(values)
        return cls(means[None], spreads[None], np.ones(1))

    @property
    def spreads(self) -> np.ndarray:
        variances = self.shares @ (self.within**2 + (self.means - self.shares @ self.means) ** 2)
        return np.sqrt(np.where(variances > (1e-12 * self.means[0]) ** 2, variances, 0))

    def take(self, columns: np.ndarray) -> "_Moments":
        return _Moments(self.means[:, columns], self.within[:, columns], self.shares)


def _compared(scale: TrainingScale, logs: pd.DataFrame) -> tuple[_Moments, _Moments]:
    """The training and the cohort's moments, of the measured features and controls that vary in both."""
    known = _Moments.of_strata(scale.profile)
    values = scale.encoding.numbers(logs)
    is_coded = np.array(scale.profile.coded)
    controls = scale.controls
    if controls is not None and controls.moments is not None:
        means, spreads = (np.tile(row, (len(known.shares), 1)) for row in controls.moments[:2])
        known = _Moments(np.hstack([known.means, means]), np.hstack([known.within, spreads]), known.shares)
        values = np.hstack([values, controls.values(logs)])
        is_coded = np.pad(is_coded, (0, len(controls.features)))
    seen = _Moments.of_cohort(values)
    usable = ~is_coded & (known.spreads > 0) & (seen.spreads > 0)
    return known.take(usable), seen.take(usable)
