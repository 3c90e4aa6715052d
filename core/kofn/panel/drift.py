"""How another cohort's scale differs from the training cohort's, once its own mix of patients is allowed for.

A screening cohort, or an older one, differs only along the features that follow the target. That is biology,
and aligning it away would undo the very differences that the panel reads.
"""

from dataclasses import dataclass

import numpy as np

from kofn.panel.encoding import quantiles
from kofn.panel.profile import LEVELS, Profile

# Differences within this many standard deviations cost less than mending them does.
_TOLERANCE = 0.2
_STANDARD_ERRORS = 4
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
    def fit(cls, profile: Profile, n_training: int, values: np.ndarray, is_ordered: bool) -> "Drift | None":
        """None if the features differ each in its own way.

        Args:
            is_ordered: Whether the strata are ranges of a number, beyond which a cohort may lie.
        """
        known, seen = _Moments.of_strata(profile), _Moments.of_cohort(values)
        usable = ~np.array(profile.coded) & (known.spreads > 0) & (seen.spreads > 0)
        drift = cls(profile.shares, n_training)
        if not usable.any():
            return drift
        known, seen = known.take(usable), seen.take(usable)
        error = np.sqrt(1 / n_training + 1 / len(values))
        if usable.sum() >= _FEWEST_FOR_OFFSET:
            slope = float(np.median(seen.spreads / known.spreads))
            drift = drift._fitted(known, seen, slope, is_ordered, has_offset=True)
            moved = np.median(abs(drift.undone(seen.means[0]) - seen.means[0]) / known.spreads)
            is_plain = max(moved, abs(np.log(slope))) < max(_TOLERANCE / 2, 1.5 * error)
        if usable.sum() < _FEWEST_FOR_OFFSET or is_plain:
            drift = cls(profile.shares, n_training)._fitted(known, seen, 1.0, is_ordered, has_offset=False)
        shifts, errors = drift._shifts(known, seen, len(values))
        is_near = np.median(abs(shifts) / np.hypot(errors, _TOLERANCE)) < 1
        is_alike = drift._differ(known, seen, len(values)).mean() <= _MOST_DIFFERING
        return drift if is_near and is_alike else None

    @property
    def is_none(self) -> bool:
        return (self.slope, self.offset) == (1, 0)

    def undone(self, values: np.ndarray) -> np.ndarray:
        return (values - self.offset) / self.slope

    def leaves_different(self, profile: Profile, values: np.ndarray) -> np.ndarray:
        """Which columns differ from training in a way of their own, as after a change of one assay."""
        known, seen = _Moments.of_strata(profile), _Moments.of_cohort(values)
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
        points = quantiles(values, LEVELS)[None]
        return cls(points.mean(axis=1), points.std(axis=1), np.ones(1))

    @property
    def spreads(self) -> np.ndarray:
        variances = self.shares @ (self.within**2 + (self.means - self.shares @ self.means) ** 2)
        return np.sqrt(np.where(variances > (1e-12 * self.means[0]) ** 2, variances, 0))

    def take(self, columns: np.ndarray) -> "_Moments":
        return _Moments(self.means[:, columns], self.within[:, columns], self.shares)
