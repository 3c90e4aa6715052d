"""Whether new samples are on the scale that a panel was fitted to.

No rule assumes a mix of classes: a batch of one class, or one sample, must pass.
"""

from dataclasses import dataclass

import numpy as np

from kofn.harmonise.scale import Profile
from kofn.matrices.encoding import Encoding, quantiles

# A new sample passes a feature's training range now and then, and seldom by this many standard deviations.
_OUTSIDE_DEVIATIONS = 0.5
# With one or two features, no other confirms that it did.
_LONE_OUTSIDE_DEVIATIONS = 3.0
# So far beyond the range, in its widths or in logs, lies a slip of the unit and no illness.
_FAR_RANGES = 10.0
_FAR_LOG2 = 5.0
# So near to it lies an ill patient, even where no control says so.
_MILD_RANGES = 1 / 3
# Of the least spread in a training sample. A flatter sample is a blank or a row of zeros.
_FLAT_SHARE = 0.1
# A batch is refused where its quartiles are known, and no mix of classes could move or spread them so.
_FEWEST_IN_BATCH = 10
_SHIFT_DEVIATIONS = 0.75
_SPREAD_RATIO = 3.0
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class ScaleCheck:
    """What the checks found in some samples.

    Attributes:
        is_off: Which are unlike any known sample.
        n_beyond: How many of each one's features lie beyond the known range, where that is worth a remark.
        cause: What shows that the samples as a whole are on another scale, if anything does.
    """

    is_off: np.ndarray
    n_beyond: np.ndarray
    cause: str | None


def check_scale(
    values: np.ndarray,
    profile: Profile,
    encoding: Encoding,
    controls: np.ndarray | None = None,
    is_log: np.ndarray | bool = False,
    known: str = "training",
) -> ScaleCheck:
    """Judge each sample alone, and then all together.

    Args:
        controls: As `Controls.verdicts`. With them, a sample may lie beyond its class as a very ill patient
            does. None is for version 1 panels, which do not allow for that.
        is_log: Which columns kofn has logged.
        known: What to call the samples behind `profile`.
    """
    if not len(values):
        return ScaleCheck(np.zeros(0, bool), np.zeros(0, int), None)
    is_off = _off_scale(values, profile, encoding)
    n_beyond = np.zeros(len(values), int)
    is_severe_batch = False
    if controls is not None:
        outside, widths = _outside(values, profile), profile.high - profile.low
        is_far = outside > np.where(is_log, _FAR_LOG2, _FAR_RANGES * np.where(widths > 0, widths, np.inf))
        n_outside = np.count_nonzero(outside, axis=1)
        # One wild value is a slip of the pen or of the unit. Illness moves the other features too.
        is_slip = is_far.any(axis=1) & (n_outside < min(2, values.shape[1]))
        is_mild = (outside <= _MILD_RANGES * widths).all(axis=1)
        is_severe = (
            _point_away(values, outside > 0, profile, encoding) & ((controls > 0) | is_mild) & ~is_slip
        )
        is_off = ((is_off | is_far.any(axis=1)) & ~is_severe) | (controls < 0)
        is_notable = (outside > _OUTSIDE_DEVIATIONS * encoding.scale).any(axis=1)
        n_beyond = np.where(is_notable | (2 * n_outside > values.shape[1]), n_outside, 0)
        if np.mean(controls > 0) > 0.5:
            middle = quantiles(values, _QUARTILES)[1:2]
            is_moved = abs(_residuals(middle, profile, encoding)[0]) > _SHIFT_DEVIATIONS
            is_shared = is_moved.sum() >= min(2, values.shape[1])
            is_severe_batch = bool(is_shared and _point_away(middle, is_moved, profile, encoding)[0])
    cause = ""
    if 2 * is_off.sum() >= len(values):
        cause = f"{is_off.sum():,} of {len(values):,} are unlike any {known} sample"
    elif not is_severe_batch:
        distinct = np.unique(np.where(np.isnan(values), encoding.fill, values)[~is_off], axis=0)
        cause = _batch_fault(distinct, profile, encoding) if len(distinct) >= _FEWEST_IN_BATCH else ""
    return ScaleCheck(
        is_off, n_beyond, f"{cause}. {_example(values, profile, encoding, known)}" if cause else None
    )


def _off_scale(values: np.ndarray, profile: Profile, encoding: Encoding) -> np.ndarray:
    outside = _outside(values, profile)
    widths = np.where(profile.high > profile.low, profile.high - profile.low, np.inf)
    is_off = np.count_nonzero(outside > _FAR_RANGES * widths, axis=1) > 0
    coded = np.array(profile.coded)
    is_below_floor = (values < 0) & (profile.low == 0) & (profile.quantiles[:, 0] == 0).any(axis=0)
    for columns in (coded, ~coded):
        measured = (~np.isnan(values[:, columns])).sum(axis=1)
        margins = np.where(measured > 2, _OUTSIDE_DEVIATIONS, _LONE_OUTSIDE_DEVIATIONS)[:, None]
        beyond = ((outside / encoding.scale > margins) | is_below_floor)[:, columns].sum(axis=1)
        is_off |= (beyond > 0) & (2 * beyond >= measured)
    if (~coded).sum() > 2:
        is_off |= np.ptp(values[:, ~coded], axis=1) < _FLAT_SHARE * profile.least_spread
    return is_off


def _residuals(values: np.ndarray, profile: Profile, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's deviations from the middle of its nearest class, and that class's from the others'."""
    middles = np.median(profile.quantiles, axis=1)
    deviations = np.nan_to_num(values[:, None] - middles) / encoding.scale
    nearest = (deviations**2).sum(axis=2).argmin(axis=1)
    return deviations[np.arange(len(values)), nearest], (middles - middles.mean(axis=0))[nearest]


def _point_away(
    values: np.ndarray, is_judged: np.ndarray, profile: Profile, encoding: Encoding
) -> np.ndarray:
    """Which samples go further the way of their own class in all the judged features, and have some."""
    residuals, sides = _residuals(values, profile, encoding)
    is_possible = ~((values < 0) & (profile.low >= 0) & (profile.quantiles[:, 0] == 0).any(axis=0))
    is_further = (residuals * sides > 0) & is_possible & ~np.array(profile.coded)
    return is_judged.any(axis=1) & (is_further | ~is_judged).all(axis=1)


def _example(values: np.ndarray, profile: Profile, encoding: Encoding, known: str) -> str:
    middle = np.where(np.isnan(values).all(axis=0), encoding.fill, quantiles(values, _QUARTILES)[1])
    worst = np.lexsort(
        (abs(middle - encoding.fill) / encoding.scale, _outside(middle, profile) / encoding.scale)
    )[-1]
    return (
        f"For example, {encoding.owners[worst]!r} has the median {middle[worst]:.4g} here; in the {known} "
        f"samples it had {encoding.fill[worst]:.4g}, and ran from {profile.low[worst]:.4g} to "
        f"{profile.high[worst]:.4g}"
    )


def _outside(values: np.ndarray, profile: Profile) -> np.ndarray:
    return np.nan_to_num(np.maximum(profile.low - values, values - profile.high)).clip(min=0)


def _batch_fault(values: np.ndarray, profile: Profile, encoding: Encoding) -> str:
    lower, middle, upper = quantiles(values, _QUARTILES)
    outside = _outside(middle, profile) / encoding.scale
    if outside.max() > _OUTSIDE_DEVIATIONS or np.mean(outside > 0) > 0.5:
        return "most values of a feature lie outside its known range"
    measured = ~np.array(profile.coded)
    if not measured.any():
        return ""
    chance = 1 / np.sqrt(len(values))
    by_class = np.quantile(profile.quantiles, _QUARTILES, axis=1)
    residuals = ((values[:, None] - by_class[1]) / encoding.scale)[..., measured]
    nearest = residuals[np.arange(len(values)), abs(residuals).sum(axis=2).argmin(axis=1)]
    shift = np.median(abs(np.median(nearest, axis=0)))
    if shift > _SHIFT_DEVIATIONS + 2 * chance:
        return f"the typical feature lies {shift:.1f} standard deviations from the nearest class"
    ratio = _SPREAD_RATIO * (1 + 2 * chance)
    spread, class_spreads = (upper - lower)[measured], (by_class[2] - by_class[0])[:, measured]
    widest = np.maximum(class_spreads.max(axis=0), 1.35 * encoding.scale[measured])
    if np.mean(spread > ratio * widest) > 0.5:
        return "most features vary far more than they should"
    if np.mean(ratio * spread < class_spreads.min(axis=0)) > 0.5:
        return "most features vary far less than in any class"
    return ""
